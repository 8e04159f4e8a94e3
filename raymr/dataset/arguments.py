"""Checking what the steps are given."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from raymr.base.errors import InputError
from raymr.columns.sort_key import SortColumn, SortKey, by
from raymr.options import is_flag
from raymr.records.user_code import UserFunction

Function = Callable[..., Any]
Columns = str | Sequence[str]
Directions = bool | Sequence[bool]
Key = Function | str | Sequence[str | SortColumn]


def is_columns(key: Any) -> bool:
    """Whether a key names columns, as opposed to being a function or left out."""
    return key is not None and not callable(key)


def names_of(columns: Any) -> tuple[str, ...]:
    names = tuple(columns) if isinstance(columns, list | tuple) else (columns,)
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(
            f"Expected a column's name or a list of names, not {columns!r:.80}. "
            "To use an expression, make it a column first, with with_columns."
        )
    return names


def flattened(arguments: Sequence[Any]) -> list[Any]:
    return [
        own for item in arguments for own in (item if isinstance(item, list | tuple) else [item])
    ]


def are_plain_names(arguments: Sequence[Any]) -> bool:
    """Polars takes `*` and `^...$` for patterns."""
    return all(
        isinstance(own, str) and own != "*" and (own[:1], own[-1:]) != ("^", "$")
        for own in arguments
    )


def are_directions(reverse: object) -> bool:
    return bool(ways := flattened([reverse])) and all(map(is_flag, ways))


def sort_key(key: Any, reverse: Directions = False, nulls_last: bool = False) -> SortKey:
    given = key if isinstance(key, list | tuple) and key else [key]
    columns = [c if isinstance(c, SortColumn) else SortColumn(names_of([c])[0]) for c in given]
    ways = reverse if isinstance(reverse, list | tuple) else [reverse] * len(columns)
    if len(ways) != len(columns):
        raise InputError(
            f"reverse has {len(ways)} entries, but the key has {len(columns)} columns."
        )
    pairs = zip(columns, ways, strict=True)
    return by(*(replace(c, descending=bool(way), nulls_last=nulls_last) for c, way in pairs))


def optional(function: Any) -> UserFunction | None:
    return None if function is None else UserFunction(function)


def count_of(**named: Any) -> int:
    ((name, value),) = named.items()
    if is_flag(value) or not isinstance(value, Integral) or value < 0:
        raise InputError(f"{name} must be a whole number, 0 or more, not {value!r}.")
    return int(value)
