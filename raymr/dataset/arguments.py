"""Checking what the steps are given."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, TypeAlias, TypeGuard, cast

from raymr.base.errors import InputError
from raymr.columns.sort_key import SortColumn, SortKey, by
from raymr.io.storage.place import PathLike
from raymr.io.storage.uris import plain_path
from raymr.options import is_flag
from raymr.records.failures import Tolerance
from raymr.records.user_code import UserFunction

if TYPE_CHECKING:
    import polars as pl

PANDAS_WAYS = "ignore", "raise", "coerce", "skip"

Function = Callable[..., object]
Columns = str | Sequence[str]
Directions = bool | Sequence[bool]
Key = Function | str | Sequence[str | SortColumn]
ColumnKeys: TypeAlias = "str | pl.Expr | Sequence[str | pl.Expr | SortColumn]"


def is_columns(key: object) -> bool:
    """Whether a key names columns, as opposed to being a function or left out."""
    return key is not None and not callable(key)


def names_of(columns: object) -> tuple[str, ...]:
    given = flatten_lists([columns])
    names = tuple(name for name in given if isinstance(name, str))
    if not names or len(names) < len(given):
        raise InputError(
            f"Expected a column's name or a list of names, not {columns!r:.80}. "
            "To use an expression, make it a column first, with with_columns."
        )
    return names


def optional_names(columns: object) -> tuple[str, ...]:
    """Like `names_of`, but None and an empty list name no column."""
    return names_of(columns) if columns is not None and flatten_lists([columns]) else ()


def flatten_lists(arguments: Sequence[object]) -> list[object]:
    """The arguments, with the items of each list or tuple in its place."""
    flat: list[object] = []
    for argument in arguments:
        flat += argument if isinstance(argument, list | tuple) else [argument]
    return flat


def are_plain_names(arguments: Sequence[object]) -> TypeGuard[Sequence[str]]:
    """Polars takes `*` and `^...$` for patterns."""
    return all(
        isinstance(name, str) and name != "*" and not (name.startswith("^") and name.endswith("$"))
        for name in arguments
    )


def are_directions(reverse: object) -> TypeGuard[Directions]:
    ways = flatten_lists([reverse])
    return bool(ways) and all(map(is_flag, ways))


def sort_key(key: object, reverse: Directions = False, nulls_last: bool = False) -> SortKey:
    given = key if isinstance(key, list | tuple) and key else [key]
    columns = [c if isinstance(c, SortColumn) else SortColumn(names_of([c])[0]) for c in given]
    ways = reverse if isinstance(reverse, list | tuple) else [reverse] * len(columns)
    if len(ways) != len(columns):
        raise InputError(
            f"reverse has {len(ways)} entries, but the key has {len(columns)} columns."
        )
    pairs = zip(columns, ways, strict=True)
    return by(*(replace(c, descending=bool(way), nulls_last=nulls_last) for c, way in pairs))


def optional_function(function: object) -> UserFunction | None:
    """`UserFunction` refuses what cannot be called."""
    return None if function is None else UserFunction(cast(Callable[..., object], function))


def step_function(
    function: Function,
    max_errors: int | None,
    errors: PathLike | None,
    concurrency: int | None = None,
) -> UserFunction:
    """An `async def` has one call in flight, unless more are asked for."""
    checked = UserFunction(function)
    if not isinstance(errors, str | os.PathLike | None) or errors == "":
        raise InputError(f"errors is the path of a file to list failures in, not {errors!r:.80}.")
    if errors in PANDAS_WAYS:
        raise InputError(
            f"errors={errors!r} would name a file. To pass over failures, give max_errors=N, or a "
            "path such as errors='failed.jsonl'."
        )
    if max_errors is not None or errors is not None:
        most = math.inf if max_errors is None else count_of(max_errors=max_errors)
        path = None if errors is None else plain_path(os.fspath(errors))
        checked = replace(checked, tolerance=Tolerance(most, path))
    if concurrency is None:
        return replace(checked, concurrency=int(checked.is_async))
    return replace(checked, concurrency=count_of(1, concurrency=concurrency))


def count_of(least: int = 0, /, **named: object) -> int:
    ((name, value),) = named.items()
    if is_flag(value) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)
