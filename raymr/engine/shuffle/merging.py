"""Merging sorted runs from disk, with only a piece of each in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, NamedTuple

import numpy as np

from raymr.base.units import MB
from raymr.engine.chunks import concat, resized
from raymr.engine.context import current, memory
from raymr.engine.stores.spill import Spilled, SpillFiles
from raymr.engine.task import C, Chunk
from raymr.kernels.compiled import Array

Argsort = Callable[[C], Array]

# A merge may hold this much even with less memory, to save passes over rows of ordinary size.
MIN_MERGE_BYTES = 1 * MB


class SortedRun(NamedTuple):
    pieces: deque[Spilled]
    largest_piece: int  # in bytes


def merge_runs(argsort: Argsort[C], runs: Iterable[Iterable[C]], piece_bytes: int) -> Iterator[C]:
    """The runs' rows in stable order. Many runs, or very large rows, take several passes."""
    files = SpillFiles()

    def as_one_run(group: list[SortedRun]) -> SortedRun:
        if len(group) == 1:
            return group[0]
        return _spill_run(files, resized(_merge_once(argsort, group, piece_bytes), piece_bytes))

    waiting = [_spill_run(files, run) for run in runs]
    groups = _group_to_fit(waiting)
    while len(groups) > 1:
        waiting = list(map(as_one_run, groups))
        groups = _group_to_fit(waiting)
    yield from _merge_once(argsort, waiting, piece_bytes)


def _spill_run(files: SpillFiles, chunks: Iterable[Chunk]) -> SortedRun:
    pieces = deque[Spilled]()
    largest = 0
    for chunk in chunks:
        pieces.append(files.add(current().settings, chunk))
        largest = max(largest, chunk.nbytes)
        del chunk
    return SortedRun(pieces, largest)


def _group_to_fit(runs: list[SortedRun]) -> list[list[SortedRun]]:
    """Neighbouring runs, two at least, of which a piece each fits in memory at once."""
    limit = max(memory() // 4, MIN_MERGE_BYTES)
    groups: list[list[SortedRun]] = [[]]
    held = 0
    for run in runs:
        if len(groups[-1]) >= 2 and held + run.largest_piece > limit:
            groups.append([])
            held = 0
        groups[-1].append(run)
        held += run.largest_piece
    return groups


def _merge_once(argsort: Argsort[C], runs: list[SortedRun], piece_bytes: int) -> Iterator[C]:
    cursors = [Cursor[C](run, piece_bytes) for run in runs]
    while cursors := [cursor for cursor in cursors if cursor.fill()]:
        yield _next_rows(argsort, cursors)


class Cursor(Generic[C]):
    """The rows of a run that a merge has read and not yet passed on. It uses the run up."""

    # Both are set only while it has rows.
    rows: C
    ends: C  # the first and the last of them, which may be one row

    def __init__(self, run: SortedRun, piece_bytes: int) -> None:
        self._unread = run.pieces
        self._piece_bytes = piece_bytes
        self._has_rows = False
        self._is_low = True

    def fill(self) -> bool:
        """Read another piece if few rows are held. Returns whether any are left."""
        if self._is_low and self._unread:
            more = self._unread.popleft().load()
            self._hold(concat([self.rows, more]) if self._has_rows else more)
            self._is_low = False
        return self._has_rows

    def advance(self, count: int) -> None:
        if count == len(self.rows):
            del self.rows, self.ends
            self._has_rows = False
        else:
            self._hold(self.rows[count:])
        self._is_low = not self._has_rows or 2 * self.rows.nbytes < self._piece_bytes

    def _hold(self, rows: C) -> None:
        self._has_rows = True
        self.rows = rows
        self.ends = rows if len(rows) <= 2 else rows.take(np.array([0, len(rows) - 1]))


def _next_rows(argsort: Argsort[C], cursors: list[Cursor[C]]) -> C:
    """Rows up to the earliest end of what a cursor holds are safe to pass on."""
    counts = np.array([len(cursor.ends) for cursor in cursors])
    ranked = argsort(concat(cursor.ends for cursor in cursors))
    owners = np.repeat(np.arange(len(cursors)), counts)[ranked]
    stop = int(np.argmax(np.isin(ranked, np.cumsum(counts) - 1)))
    begun = np.unique(owners[: stop + 1]).tolist()
    rows = concat(cursors[number].rows for number in begun)
    if len(begun) == 1:
        cursors[begun[0]].advance(len(rows))
        return rows
    stops = np.cumsum([len(cursors[number].rows) for number in begun])
    order = argsort(rows)
    last = stops[begun.index(owners[stop])] - 1
    order = order[: int(np.argmax(order == last)) + 1]
    used = np.bincount(np.searchsorted(stops, order, "right"), minlength=len(begun))
    for number, count in zip(begun, used.tolist(), strict=True):
        cursors[number].advance(count)
    return rows.take(order)
