"""The chunks that user code sees: lists of Python records, and Arrow tables."""

import pickle
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import pyarrow as pa

from raymr.columns.numbers import to_arrow
from raymr.engine.compiled import Array
from raymr.engine.errors import InputError
from raymr.engine.settings import MB

# A Python object takes this much more memory than its pickle, roughly.
OVERHEAD_BYTES, OVERHEAD_FACTOR = 64, 2
BATCH_BYTES = 1 * MB
SAMPLE = 16


@dataclass(frozen=True)
class Records:
    """They travel as one pickle. `nbytes` estimates the memory that they take."""

    items: list[Any]
    nbytes: int

    schema = "records"
    names = ()

    @classmethod
    def of(cls, items: list[Any]) -> "Records":
        return cls(items, estimate_size(items))

    @classmethod
    def concat(cls, chunks: Sequence["Records"]) -> "Records":
        items = list(chain.from_iterable(chunk.items for chunk in chunks))
        return cls(items, sum(chunk.nbytes for chunk in chunks))

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, rows: slice) -> "Records":
        return self._with(self.items[rows])

    def take(self, rows: Array) -> "Records":
        return self._with(list(map(self.items.__getitem__, rows.tolist())))

    def records(self) -> list[Any]:
        return self.items

    def to_arrow(self) -> pa.Table:
        """Dicts name their columns. Pairs are `key` and `value`; other tuples are numbered."""
        kinds = set(map(type, self.items))
        try:
            if kinds == {dict}:
                return pa.Table.from_struct_array(pa.array(self.items))
            if not all(issubclass(kind, tuple) for kind in kinds):
                return pa.table({"value": self.items})
            columns = list(zip(*self.items, strict=True))
            numbered = [f"column_{number}" for number in range(1, len(columns) + 1)]
            names = getattr(
                self.items[0], "_fields", ["key", "value"] if len(columns) == 2 else numbered
            )
            return pa.table(dict(zip(names, columns, strict=True)))
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise InputError(f"Records like {self.items[0]!r:.80} make no table: {error}") from None

    def _with(self, items: list[Any]) -> "Records":
        return Records(items, self.nbytes * len(items) // max(len(self), 1))


class Groups(Records):
    """(key, values) pairs. They differ too much in size to be measured by their number."""

    @classmethod
    def of_values(cls, items: list[Any], value_bytes: float) -> "Groups":
        return cls(items, int(value_bytes * _weight(items)))

    def _with(self, items: list[Any]) -> "Records":
        return Groups.of_values(items, self._value_bytes)

    @cached_property
    def _value_bytes(self) -> float:
        return self.nbytes / max(_weight(self.items), 1)


def _weight(groups: list[Any]) -> int:
    return len(groups) + sum(map(len, map(itemgetter(1), groups)))


@dataclass(frozen=True)
class Table:
    table: pa.Table

    @classmethod
    def concat(cls, chunks: Sequence["Table"]) -> "Table":
        return cls(pa.concat_tables([chunk.table for chunk in chunks]).combine_chunks())

    @property
    def nbytes(self) -> int:
        return self.table.nbytes

    @property
    def schema(self) -> Hashable:
        return self.table.schema.remove_metadata()

    @property
    def names(self) -> list[str]:
        return self.table.column_names

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: slice) -> "Table":
        return Table(self.table[rows])

    def take(self, rows: Array) -> "Table":
        return Table(self.table.take(to_arrow(rows)))

    def records(self) -> list[tuple[Any, ...]]:
        return list(zip(*(column.to_pylist() for column in self.table.columns), strict=True))

    def to_arrow(self) -> pa.Table:
        return self.table


def estimate_size(items: Sequence[Any]) -> int:
    if not items:
        return 0
    sample = items[:: len(items) // SAMPLE + 1]
    try:
        pickled = len(pickle.dumps(sample, pickle.HIGHEST_PROTOCOL))
    except (pickle.PicklingError, AttributeError, TypeError):  # Ray's own pickler may yet manage
        pickled = len(repr(sample))
    return len(items) * (OVERHEAD_BYTES + OVERHEAD_FACTOR * pickled // len(sample))


def batched(records: Iterable[Any]) -> Iterator[Records]:
    """Batches start small and grow, so that large records never pile up."""
    iterator, count = iter(records), 1
    while items := list(islice(iterator, count)):
        batch = Records.of(items)
        yield batch
        count = max(1, min(8 * count, BATCH_BYTES * len(items) // batch.nbytes))
