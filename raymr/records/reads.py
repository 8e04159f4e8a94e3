"""Proving that a function cannot change or keep its record, so that it needs no copy.

Many functions use their argument only as `record[3]`, `record["user"]["name"]` or `record.time`.
If such a lookup runs none of the user's code and ends at an immutable value, the function never
gets hold of anything that it could change, whatever else it does.
"""

import dis
import inspect
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import lru_cache
from types import CodeType, FunctionType, MemberDescriptorType
from typing import NamedTuple

# With these, a function reaches its argument without naming it.
INTROSPECTION = {"super", "locals", "vars", "eval", "exec", "_getframe", "currentframe"}
LOADS = "LOAD_FAST", "LOAD_FAST_BORROW", "LOAD_FAST_CHECK"
CONSTANTS = "LOAD_CONST", "LOAD_SMALL_INT"
# They do nothing to the values in hand.
PADDING = "EXTENDED_ARG", "PRECALL", "NOP"
# To check more lookups than this takes longer than to copy a flat record.
MAX_PATHS = 8


class Form(Enum):
    """How a lookup is written."""

    ITEM = "{owner}[{key!r}]"
    GET = "{owner}.get({key!r})"
    ATTRIBUTE = "{owner}.{key}"


class Lookup(NamedTuple):
    form: Form
    key: int | str

    def source(self, owner: str) -> str:
        return self.form.value.format(owner=owner, key=self.key)

    def is_harmless(self, kind: type) -> bool:
        """Whether it only reads an instance of this type. On a `defaultdict`, `[key]` writes."""
        if self.form is Form.GET:
            return kind is dict
        if self.form is Form.ITEM:
            is_tuple = issubclass(kind, tuple) and kind.__getitem__ is tuple.__getitem__
            return is_tuple or kind is dict or kind is list
        base = tuple if issubclass(kind, tuple) else object
        if kind.__getattribute__ is not base.__getattribute__ or hasattr(kind, "__getattr__"):
            return False
        member = type(inspect.getattr_static(kind, str(self.key), None))
        return member in (MemberDescriptorType, TUPLE_FIELD) or not hasattr(member, "__get__")


TUPLE_FIELD = type(vars(Lookup)["key"])
Path = tuple[Lookup, ...]


class HarmlessOn:
    """Whether these lookups only read a type. A loop looks in `types` first, to save the call."""

    def __init__(self, lookups: Sequence[Lookup]) -> None:
        self.types: set[type] = set()
        self._others: set[type] = set()
        self._lookups = lookups

    def __call__(self, kind: type) -> bool:
        if kind not in self._others:
            is_harmless = all(lookup.is_harmless(kind) for lookup in self._lookups)
            (self.types if is_harmless else self._others).add(kind)
        return kind in self.types


def paths_read(function: object) -> tuple[Path, ...] | None:
    """The lookups through which it uses its argument. None if it may use it in another way."""
    return _paths_in(function.__code__) if type(function) is FunctionType else None


@lru_cache(256)
def _paths_in(code: CodeType) -> tuple[Path, ...] | None:
    if not code.co_argcount or INTROSPECTION.intersection(code.co_names):
        return None
    name = code.co_varnames[0]
    if name in code.co_cellvars:
        return None
    instructions = [each for each in dis.get_instructions(code) if each.opname not in PADDING]
    paths = []
    for place, instruction in enumerate(instructions):
        if instruction.opcode not in dis.haslocal:
            continue
        # From Python 3.13 on, one instruction may load two variables.
        *earlier, last = _variables(instruction)
        is_load = instruction.opname.endswith(LOADS)
        if name in earlier or (name == last and not is_load):
            return None
        if name == last:
            paths.append(tuple(_lookups(instructions[place + 1 :])))
    distinct = tuple(dict.fromkeys(paths))
    return distinct if all(distinct) and len(distinct) <= MAX_PATHS else None


def _variables(instruction: dis.Instruction) -> tuple[str, ...]:
    names = instruction.argval
    return names if isinstance(names, tuple) else (names,)


def _lookups(rest: Sequence[dis.Instruction]) -> Iterator[Lookup]:
    """Those that these instructions begin with."""
    while True:
        first, *following = rest
        if _is_key(first) and _is_subscript(following[0]):
            yield Lookup(Form.ITEM, first.argval)
            rest = following[1:]
        elif first.argval == "get" and _is_method(first) and (used := _plain_call(following)):
            yield Lookup(Form.GET, following[0].argval)
            rest = following[used:]
        elif first.opname == "LOAD_ATTR" and not _is_method(first):
            yield Lookup(Form.ATTRIBUTE, first.argval)
            rest = following
        else:
            return


def _plain_call(rest: Sequence[dis.Instruction]) -> int:
    """The number of instructions in `(key)` or `(key, constant)`, or 0 for anything else."""
    if not _is_key(rest[0]):
        return 0
    count = 2 if rest[1].opname in CONSTANTS else 1
    return count + 1 if rest[count].opname == "CALL" and rest[count].arg == count else 0


def _is_key(instruction: dis.Instruction) -> bool:
    return instruction.opname in CONSTANTS and type(instruction.argval) in (int, str)


def _is_subscript(instruction: dis.Instruction) -> bool:
    is_operator = instruction.opname == "BINARY_OP" and instruction.argrepr == "[]"
    return is_operator or instruction.opname == "BINARY_SUBSCR"


def _is_method(instruction: dis.Instruction) -> bool:
    is_flagged = instruction.opname == "LOAD_ATTR" and "NULL|self" in instruction.argrepr
    return is_flagged or instruction.opname == "LOAD_METHOD"
