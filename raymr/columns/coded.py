"""A column of text that repeats, as places in a list of its values.

Parquet stores most text that way. A filter, a group or a join then looks at each value only once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.gathering import gather
from raymr.kernels.compiled import Array, Out, kernel

LATEST_LISTS = 8
# Each row has an offset. A test against that often saves measuring the text.
LEAST_ROW_BYTES = 4


@dataclass(frozen=True, eq=False)
class Coded:
    """Row i holds `values[codes[i]]`, which may be null. A value may be listed twice, or unused.

    Its size is that of its Arrow form, so that a step which decodes it keeps within the memory.
    """

    values: pa.Array
    codes: Array

    @classmethod
    def of_dictionary(cls, array: pa.DictionaryArray) -> "Coded":
        values = array.dictionary
        codes = arrow.to_numpy(array.indices).astype(np.int32, copy=False)
        if array.null_count:
            codes = np.where(arrow.nulls(array), np.int32(len(values)), codes)
            values = pa.concat_arrays([values, pa.nulls(1, values.type)])
        return cls(values, codes)

    @classmethod
    def of_each(cls, values: pa.Array) -> "Coded":
        return cls(values, np.arange(len(values), dtype=np.int32))

    @classmethod
    def concat(cls, columns: Sequence["Coded"]) -> "Coded | pa.Array":
        """Equal lists of values are shared. A shuffle joins slices of a few batches, in turn."""
        lists: list[pa.Array] = []
        places = [_place_among(lists, column.values) for column in columns]
        sizes = list(map(len, columns))
        held = sum(values.nbytes for values in lists)
        if held > LEAST_ROW_BYTES * sum(sizes) and held > sum(column.nbytes for column in columns):
            return arrow.concat([column.to_arrow() for column in columns])
        firsts = [0, *accumulate(map(len, lists))]
        codes = np.empty(sum(sizes), np.int32)
        for column, place, stop in zip(columns, places, accumulate(sizes), strict=True):
            np.add(column.codes, firsts[place], out=codes[stop - len(column) : stop])
        return cls(arrow.concat(lists), codes)

    @property
    def type(self) -> pa.DataType:
        return self.values.type

    @cached_property
    def null_count(self) -> int:
        return int(np.count_nonzero(self.nulls())) if self.values.null_count else 0

    def nulls(self) -> Array:
        return self.spread(arrow.nulls(self.values))

    def spread(self, of_values: Array) -> Array:
        """For each row, what is given for its value."""
        return gather(of_values, self.codes)

    @cached_property
    def nbytes(self) -> int:
        offsets = arrow.text_offsets(self.values)
        bitmap = (len(self) + 7) // 8 if self.null_count else 0
        return _text_bytes(offsets, self.codes) + len(self) * offsets.itemsize + bitmap

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array | slice) -> "Coded":
        if isinstance(rows, np.ndarray) and rows.dtype != bool:
            return Coded(self.values, self.codes.take(rows))
        return Coded(self.values, self.codes[rows])

    def packed(self) -> "Coded | pa.Array":
        """The rows should not keep alive more text than they hold."""
        held = self.values.nbytes
        is_wasteful = held > LEAST_ROW_BYTES * len(self) and held > self.nbytes
        return self.to_arrow() if is_wasteful else self

    def without_unused_values(self) -> "Coded":
        is_used = np.zeros(len(self.values), bool)
        _mark(self.codes, is_used)
        if is_used.all():
            return self
        codes = self.spread(np.cumsum(is_used, dtype=np.int32) - 1)
        return Coded(arrow.take(self.values, np.flatnonzero(is_used)), codes)

    def to_arrow(self) -> pa.Array:
        return arrow.take(self.values, self.codes)

    def to_dictionary(self) -> pa.DictionaryArray:
        """With each value listed once, and nulls in the indices, as Parquet needs it."""
        distinct = self.values.dictionary_encode()
        return pa.DictionaryArray.from_arrays(
            arrow.take(distinct.indices, self.codes), distinct.dictionary, safe=False
        )

    def tolist(self) -> list[object]:
        return self.to_arrow().to_pylist()


def _place_among(lists: list[pa.Array], values: pa.Array) -> int:
    """The values are added, unless they equal one of the latest lists."""
    for place in reversed(range(len(lists))[-LATEST_LISTS:]):
        if lists[place] is values or lists[place].equals(values):
            return place
    lists.append(values)
    return len(lists) - 1


@kernel
def _text_bytes(offsets: Array, codes: Array) -> int:
    total = 0
    for row in range(len(codes)):
        code = np.uint64(codes[row])
        total += offsets[code + np.uint64(1)] - offsets[code]
    return total


@kernel
def _mark(places: Array, marks: Out) -> None:
    for row in range(len(places)):
        marks[np.uint64(places[row])] = True
