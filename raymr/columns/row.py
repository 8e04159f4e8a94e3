"""A table's record: a tuple whose fields also have names."""

from functools import cache
from operator import itemgetter
from typing import Any, Self


class Row(tuple[Any, ...]):
    """It equals and prints as the plain tuple. Its names need not be identifiers."""

    __slots__ = ()
    _fields: tuple[str, ...] = ()

    @classmethod
    def _make(cls, values: Any) -> Self:
        return cls(values)

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def __reduce__(self) -> tuple[Any, ...]:
        return _row, (self._fields, tuple(self))


@cache
def row_type(names: tuple[str, ...]) -> type[Row]:
    fields = {
        name: property(itemgetter(number))
        for number, name in enumerate(names)
        if not (name.startswith("__") or name in vars(Row))
    }
    return type("Row", (Row,), fields | {"__slots__": (), "_fields": names})


def _row(names: tuple[str, ...], values: tuple[Any, ...]) -> Row:
    return row_type(names)(values)


def plain_names(width: int, pairs: bool = True) -> tuple[str, ...]:
    """The columns of tuples that have no names of their own."""
    return (
        ("key", "value") if pairs and width == 2 else tuple(f"column_{n + 1}" for n in range(width))
    )
