"""A table's record: a tuple whose fields also have names."""

from collections.abc import Iterable
from functools import cache
from operator import itemgetter
from typing import Any, Self


class Row(tuple[Any, ...]):
    """It equals and prints as the plain tuple. Its names need not be identifiers."""

    __slots__ = ()
    _fields: tuple[str, ...] = ()

    @classmethod
    def _make(cls, values: Iterable[object]) -> Self:
        return cls(values)

    def _asdict(self) -> dict[str, object]:
        return dict(zip(self._fields, self, strict=True))

    def __reduce__(self) -> tuple[object, ...]:
        return _row, (self._fields, tuple(self))


@cache
def row_type(names: tuple[str, ...]) -> type[Row]:
    fields = {
        name: property(itemgetter(number))
        for number, name in enumerate(names)
        if not (name.startswith("__") or name in vars(Row))
    }
    return type("Row", (Row,), fields | {"__slots__": (), "_fields": names})


def _row(names: tuple[str, ...], values: tuple[object, ...]) -> Row:
    return row_type(names)(values)


def plain_names(width: int, pairs: bool = True) -> tuple[str, ...]:
    """The columns of tuples that have no names of their own."""
    if pairs and width == 2:
        return "key", "value"
    return tuple(f"column_{n + 1}" for n in range(width))
