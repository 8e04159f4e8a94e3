"""Checksums of chunks that users' code may have shaped."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.batch import Batch, Column
from raymr.columns.hashing import hash_column
from raymr.engine.task import Checksum
from raymr.io.results.delimited import Encoded
from raymr.kernels.compiled import Array, Out, kernel, scramble
from raymr.records.chunk import Records
from raymr.records.objects import PICKLES, Objects


def checksum(chunk: Any) -> Checksum | None:
    chunk = chunk.to_batch() if hasattr(type(chunk), "to_batch") else chunk
    if isinstance(chunk, Encoded):
        return Checksum(len(chunk), zlib.crc32(chunk.data.data))
    if isinstance(chunk, Records):
        columns = [chunk.column()]
    elif isinstance(chunk, pa.Table):
        columns = [column.combine_chunks() for column in chunk.columns]
    elif isinstance(chunk, Batch):
        columns = list(chunk.columns.values())
    else:
        return None
    plain, whole = np.zeros(len(chunk), np.uint64), np.arange(len(chunk), dtype=np.uint64)
    for column, is_pickles in (leaf for own in columns for leaf in _leaves(own)):
        with suppress(InputError):  # a type that has no hash
            _mix(hash_column(column).astype(np.int64, copy=False), whole if is_pickles else plain)
    _mix(plain.view(np.int64), whole)
    return Checksum(int(plain.sum()), int(whole.sum()))


def _leaves(column: Column) -> Iterator[tuple[Column, bool]]:
    if not isinstance(column, Objects):
        yield column, False
    elif fields := column.fields():
        yield from (leaf for field in fields for leaf in _leaves(field))
    else:
        yield column.array, column.shape == PICKLES


@kernel
def _mix(hashes: Array, rows: Out) -> None:
    for row in range(len(rows)):
        rows[row] = scramble(scramble(rows[row]) + np.uint64(hashes[row]) + np.uint64(1))
