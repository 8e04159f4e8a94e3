"""A column of text that repeats, as places in a list of its values.

Parquet stores most text that way. A filter, a group or a join then looks at each value only once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.kernels.compiled import Array, Out, kernel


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
        lists = {id(column.values): column.values for column in columns}
        firsts = dict(zip(lists, np.cumsum([0, *map(len, lists.values())]).tolist(), strict=False))
        sizes = list(map(len, columns))
        if sum(map(len, lists.values())) > 4 * sum(sizes):
            return arrow.concat([column.to_arrow() for column in columns])
        codes = np.concatenate([column.codes for column in columns])
        if len(lists) > 1:
            shifts = np.array([firsts[id(column.values)] for column in columns], np.int32)
            codes += np.repeat(shifts, sizes)
        return cls(arrow.concat(list(lists.values())), codes).packed()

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
        of_rows = np.empty(len(self), of_values.dtype)
        _gather(of_values, self.codes, of_rows)
        return of_rows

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
        """A few rows should not keep many values alive."""
        return self if len(self.values) <= len(self) else self.to_arrow()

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


@kernel
def _text_bytes(offsets: Array, codes: Array) -> int:
    total = 0
    for row in range(len(codes)):
        code = np.uint64(codes[row])
        total += offsets[code + np.uint64(1)] - offsets[code]
    return total


@kernel
def _gather(values: Array, places: Array, out: Out) -> None:
    """`np.take` would first copy the places as 64 bits."""
    for row in range(len(places)):
        out[row] = values[np.uint64(places[row])]
