"""The chunk of Python records."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.columns.row import Row
from raymr.engine import cluster
from raymr.engine.compiled import Array
from raymr.engine.errors import InputError
from raymr.engine.settings import KB

# A Python object takes this much more memory than its pickle, roughly.
OVERHEAD_BYTES, OVERHEAD_FACTOR = 48, 2
# Records that are made, used and freed this few at a time stay in the CPU's cache.
BATCH_BYTES = 256 * KB
SEGMENT_BYTES = 64 * KB
SAMPLE = 16


class Records:
    """`sizes` estimates the memory that each record takes, or that any one does."""

    schema = "records"

    def __init__(self, items: list[Any], sizes: Array | int) -> None:
        self.items = items
        self.sizes = np.full(len(items), sizes) if isinstance(sizes, int) else sizes

    @classmethod
    def of(cls, items: list[Any]) -> "Records":
        return Records(items, typical_size(items))

    @classmethod
    def concat(cls, chunks: Sequence["Records"]) -> "Records":
        items = list(chain.from_iterable(chunk.items for chunk in chunks))
        return Records(items, np.concatenate([chunk.sizes for chunk in chunks]))

    @property
    def nbytes(self) -> int:
        return int(self.sizes.sum())

    @property
    def names(self) -> tuple[str, ...]:
        return self.items[0]._fields if isinstance(self.items[0], Row) else ()

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, rows: slice) -> "Records":
        return Records(self.items[rows], self.sizes[rows])

    def __reduce__(self) -> tuple[Any, ...]:
        step = max(1, SEGMENT_BYTES * len(self) // max(self.nbytes, 1))
        segments = [_pickled(self.items[at : at + step]) for at in range(0, len(self), step)]
        data = np.frombuffer(b"".join(segments), np.uint8)
        return Pickled, (data, np.cumsum([0, *map(len, segments)]), step, self.sizes)

    def take(self, rows: Array) -> "Records":
        return Records(list(map(self.items.__getitem__, rows.tolist())), self.sizes[rows])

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


def _pickled(items: list[Any]) -> bytes:
    try:
        return cluster.dumps(items)
    except (pickle.PicklingError, TypeError) as error:
        if len(items) > 1:  # find the record to blame
            for item in items:
                _pickled([item])
        raise InputError(
            f"The record {items[0]!r:.80} cannot be pickled: {error}. "
            "If it holds an iterator, yield list(...) of that instead."
        ) from None


class Pickled(Records):
    """Records as they travel: in segments, so that a reducer unpickles only its part."""

    def __init__(self, data: Array, offsets: Array, step: int, sizes: Array) -> None:
        self.data, self.offsets, self.step, self.sizes = data, offsets, step, sizes

    def __reduce__(self) -> tuple[Any, ...]:
        return Pickled, (self.data, self.offsets, self.step, self.sizes)

    @cached_property
    def items(self) -> list[Any]:  # type: ignore[override]
        return self[:].items

    def __getitem__(self, rows: slice) -> Records:
        start, stop, _ = rows.indices(len(self))
        first, last = start // self.step, -(-stop // self.step)
        items: list[Any] = []
        for begin, end in pairwise(self.offsets[first : last + 1]):
            items += pickle.loads(self.data[begin:end].data)
        return Records(
            items[start - first * self.step : stop - first * self.step], self.sizes[rows]
        )


def as_table(data: Any) -> pa.Table:
    """A data frame's index becomes a column only if it has a name."""
    if hasattr(data, "index") and hasattr(data, "reset_index"):
        return pa.Table.from_pandas(data, preserve_index=any(data.index.names))
    return data if isinstance(data, pa.Table) else pa.table(data)


def typical_size(items: Sequence[Any], part: Callable[[Any], Any] | None = None) -> int:
    if not items:
        return 0
    sample = items[:: len(items) // SAMPLE + 1]
    sample = list(map(part, sample)) if part else sample
    try:
        pickled = len(pickle.dumps(sample, pickle.HIGHEST_PROTOCOL))
    except (pickle.PicklingError, AttributeError, TypeError):  # Ray's own pickler may yet manage
        pickled = len(repr(sample))
    return OVERHEAD_BYTES + OVERHEAD_FACTOR * pickled // len(sample)


def batched(records: Iterable[Any]) -> Iterator[Records]:
    """Batches start small and grow, so that large records never pile up."""
    iterator, count = iter(records), 1
    while items := list(islice(iterator, count)):
        batch = Records.of(items)
        yield batch
        count = max(1, min(8 * count, BATCH_BYTES * len(items) // batch.nbytes))
