"""Checksums of chunks that users' code may have shaped."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.column import Column
from raymr.columns.hashing import hash_column
from raymr.engine.task import Checksum
from raymr.io.results.delimited import Encoded
from raymr.kernels.compiled import Array, Out, kernel, scramble
from raymr.records.chunk import Records
from raymr.records.objects import PICKLES, Objects


def checksum(chunk: object) -> Checksum | None:
    """Equal values may have different pickles, so only the checksum of the whole covers those."""
    if hasattr(chunk, "to_batch"):
        chunk = chunk.to_batch()
    if isinstance(chunk, Encoded):
        return Checksum(len(chunk), zlib.crc32(chunk.data.data))
    columns: list[Column]
    if isinstance(chunk, Records):
        columns = [chunk.column()]
    elif isinstance(chunk, pa.Table):
        columns = [column.combine_chunks() for column in chunk.columns]
    elif isinstance(chunk, Batch):
        columns = list(chunk.columns.values())
    else:
        return None
    plain = np.zeros(len(chunk), np.uint64)
    whole = np.arange(len(chunk), dtype=np.uint64)  # starting from the row numbers, order counts
    for leaf, is_pickles in _leaves(columns):
        with suppress(InputError):  # some types have no hash
            _mix(hash_column(leaf).astype(np.int64, copy=False), whole if is_pickles else plain)
    _mix(plain.view(np.int64), whole)
    return Checksum(int(plain.sum()), int(whole.sum()))


def _leaves(columns: Iterable[Column]) -> Iterator[tuple[Column, bool]]:
    """Each column or field of a tuple, and whether it holds pickles."""
    for column in columns:
        if not isinstance(column, Objects):
            yield column, False
        elif column.shape.fields:
            yield from _leaves(column.fields())
        else:
            yield column.array, column.shape == PICKLES


@kernel
def _mix(hashes: Array, rows: Out) -> None:
    for row in range(len(rows)):
        rows[row] = scramble(scramble(rows[row]) + np.uint64(hashes[row]) + np.uint64(1))
