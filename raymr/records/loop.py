"""Steps in a row as one loop, whose source is put together from a template for each verb.

For `.map(str.split).filter(is_long)` it is, in short:

    for record0 in records:
        for record1 in function0(record0):
            if not function1(record1 if type(record1) in ATOMS else copy(record1)):
                continue
            yield record1

A function may change and keep what it gets, and so may the one that made it. So it gets a copy,
unless nobody else holds the record, or the record is immutable, or `reads.py` shows that the
function sees only immutable parts of it.
"""

import inspect
import os
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from functools import lru_cache, partial
from textwrap import indent
from types import CodeType
from typing import Any, NamedTuple

from raymr.base.errors import InputError, RaymrError
from raymr.engine.context import current
from raymr.records.blaming import blame, show
from raymr.records.copies import Copier
from raymr.records.frozen import ATOMS
from raymr.records.held import to_the_end
from raymr.records.reads import HarmlessOn, Path, paths_read
from raymr.records.stand_ins import itself
from raymr.records.user_code import Shipped, records_in

# Python compiles at most 20 nested blocks.
MAX_STEPS = 16
# As a name in raymr's folder, it is left out of users' tracebacks.
FILENAME = os.path.join(os.path.dirname(__file__), "<loop>")
INDENT = "    "


class Verb(Enum):
    """A step on each record. The value is how `explain` words it."""

    MAP = "map"
    APPLY = "apply"
    FILTER = "filter by"
    KEY_BY = "key by"
    MAP_VALUES = "map values by"
    WITH_ONE = "count by"
    SORT_BY = "sort by"


class Step(NamedTuple):
    verb: Verb
    function: Shipped


# After these, the record goes on as it came, whatever the function has done to it.
PASS_RECORD_ON = Verb.FILTER, Verb.SORT_BY
# Each makes `{result}` of `{record}`. The function gets `given`, which is set just before.
TEMPLATES = {
    Verb.MAP: """
results = {function}(given)
for {result} in results if type(results) is list else records_in(results, {name!r}):""",
    Verb.APPLY: """
{result} = {function}(given)""",
    Verb.FILTER: """
if not {function}(given):
    continue
{result} = {record}""",
    Verb.KEY_BY: """
{result} = {function}(given), given""",
    Verb.MAP_VALUES: """
{result} = key, {function}(given)""",
    Verb.WITH_ONE: """
{result} = {function}(given), 1""",
    Verb.SORT_BY: """
{result} = {function}(given), {record}""",
}
MAP_BY_GENERATOR = """
for {result} in {function}(given):"""
# These take their place where failures are passed over. Each adds a loop, or none, as those do.
GUARDED = {
    Verb.MAP: """
try:
    results = {function}(given)
    if type(results) is not list:
        results = to_the_end(records_in(results, {name!r}))
except Exception as failure:
    {guard}.pass_over("record", {record}, failure)
    continue
for {result} in results:""",
    **{
        verb: f"""
try:{indent(TEMPLATES[verb], INDENT)}
except Exception as failure:
    {{guard}}.pass_over("record", {{record}}, failure)
    continue"""
        for verb in (Verb.APPLY, Verb.MAP_VALUES)
    },
}
TAKE_RECORD = """
given = {record}"""
TAKE_VALUE = """
if type({record}) is not tuple or len({record}) != 2:
    require_pair({record})
key, given = {record}"""
COPY = """
if type(given) is not str and type(given) not in ATOMS:
    given = copy(given)[0]"""
COPY_UNLESS_ONLY_READ = """
try:
    if not ({condition}) and type(given) not in ATOMS:
        given = copy(given)[0]
except (LookupError, AttributeError, TypeError):
    given = copy(given)[0]"""
HEAD = """\
def loop(records):
    try:
        for record0 in records:"""
TAIL = """
    except (Exception, SystemExit) as error:
        on_error(error, locals())
        raise"""

Loop = Callable[[Iterable[object]], Iterable[object]]


def compile_loop(steps: Sequence[Step], are_shared: bool) -> Loop:
    """A function from records to what the steps make of them. Those may change once it goes on.

    The records `are_shared` if whoever gives them may still hold them.
    """
    if not steps:
        return iter
    copier = Copier()
    names: dict[str, Any] = {
        "ATOMS": ATOMS,
        "copy": copier.copy,
        "to_the_end": partial(to_the_end, copier),
        "records_in": records_in,
        "require_pair": require_pair,
    }
    source = HEAD
    depth = 3
    lines = []  # of each step
    for number, step in enumerate(steps):
        start = source.count("\n") + 2
        source += indent(_source_of(step, number, are_shared, names), INDENT * depth)
        lines.append(range(start, source.count("\n") + 2))
        depth += step.verb is Verb.MAP
        are_shared = are_shared or step.verb is not Verb.FILTER
    source += f"\n{INDENT * depth}yield record{len(steps)}{TAIL}"
    names["on_error"] = partial(_blame_step, steps, lines)
    exec(_compile(source), names)
    return names.pop("loop")


@lru_cache(256)
def _compile(source: str) -> CodeType:
    return compile(source, FILENAME, "exec")


def _source_of(step: Step, number: int, is_shared: bool, names: dict[str, Any]) -> str:
    """It adds to `names` what the source refers to."""
    function = names[f"function{number}"] = step.function.value
    take = TAKE_VALUE if step.verb is Verb.MAP_VALUES else TAKE_RECORD
    is_generator = step.verb is Verb.MAP and inspect.isgeneratorfunction(function)
    call = MAP_BY_GENERATOR if is_generator else TEMPLATES[step.verb]
    if step.function.guard:
        names[f"guard{number}"] = step.function.guard
        call = GUARDED[step.verb]
    copy = condition = ""
    if (is_shared or step.verb in PASS_RECORD_ON) and function is not itself:
        paths = paths_read(function)
        copy = COPY if paths is None else COPY_UNLESS_ONLY_READ
        condition = _reads_only_atoms("given", paths or (), names)
    return (take + copy + call).format(
        record=f"record{number}",
        result=f"record{number + 1}",
        function=f"function{number}",
        guard=f"guard{number}",
        name=step.function.name,
        condition=condition,
    )


def _reads_only_atoms(owner: str, paths: Sequence[Path], names: dict[str, Any]) -> str:
    """The condition under which these lookups only read, and give nothing that can be changed."""
    firsts = list(dict.fromkeys(path[0] for path in paths))
    number = len(names)
    harmless = names[f"is_harmless{number}"] = HarmlessOn(firsts)
    names[f"harmless{number}"] = harmless.types
    terms = [f"type({owner}) in harmless{number} or is_harmless{number}(type({owner}))"]
    for lookup in firsts:
        part = lookup.source(owner)
        rests = [path[1:] for path in paths if path[0] == lookup]
        further = f" or {_reads_only_atoms(part, rests, names)}" if all(rests) else ""
        terms.append(f"(kind := type({part})) is str or kind in ATOMS{further}")
    return " and ".join(f"({term})" for term in terms)


def require_pair(record: object) -> None:
    if not isinstance(record, tuple | list) or len(record) != 2:
        raise InputError(f"map_values takes (key, value) pairs, not {show(record)}.")


def _blame_step(
    steps: Sequence[Step], lines: list[range], error: BaseException, variables: dict[str, object]
) -> None:
    """The loop's line tells the step, and its variables the record, so it keeps no account."""
    assert error.__traceback__
    for number, step in enumerate(steps):
        if error.__traceback__.tb_lineno in lines[number] and not isinstance(error, RaymrError):
            record = show(variables[f"record{number}"])
            blame(step.function.name, f"on the record {record} of {current().place}", error)
