"""Closing wedges, 64 at a time.

A panel's columns are renumbered with the most common first, and its rows are stored as words of
bits. Most wedges end in a hub, and the hubs fill few words. So marking x's targets in a bit array
and testing y's row against it takes several times fewer steps than there are wedges.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import by, descending
from raymr.graph.hubs import count_nodes
from raymr.kernels.compiled import (
    CACHE_LINE,
    Array,
    Out,
    count_ones,
    helper,
    kernel,
    prefetch,
    trailing_zeros,
)
from raymr.sparse.block import Block, csr_of, rows_and_cols
from raymr.sparse.panels import Panel

U = np.uint64
NOTHING = np.empty(0, np.int64)
ALL_BITS = -1
# A row of more words is kept sorted, so that a few targets can be searched for in a hub's row.
LONG_ROW = 1024
# One search takes as long as testing this many words.
SEARCH_WORK = 32
AHEAD = 8  # edges to prefetch

# For each edge x→y: x, y's bit, and the start and end of y's row. Then the rows' words and bits.
WedgeArrays = tuple[Array, Array, Array, Array, Array, Array]


@dataclass(frozen=True)
class BitPanel:
    """In the panel `words`, a column is the number of a word, and a value is that word's bits."""

    words: Panel
    bit_of: Array  # for each node of the column range
    nodes: Array  # for each bit

    def __len__(self) -> int:
        return len(self.words)

    @property
    def nbytes(self) -> int:
        return self.words.nbytes + self.bit_of.nbytes + self.nodes.nbytes

    def spans(self, rows: Array) -> tuple[Array, Array]:
        return self.words.spans(rows)


def as_bits(panels: Iterable[Panel]) -> Iterator[BitPanel]:
    for panel in panels:
        low = panel.col_range.start
        uses = np.zeros(len(panel.col_range), np.uint16)
        count_nodes(panel.csr.indices, low, ALL_BITS, uses)
        used = np.flatnonzero(uses)
        used = used[by(descending("uses")).argsort(Batch(uses=uses[used]))]
        bit_of = np.full(len(uses), -1, np.int32)
        bit_of[used] = np.arange(len(used))
        offsets = np.zeros_like(panel.csr.indptr)
        words, bits = np.empty(len(panel) + 1, np.int32), np.empty(len(panel), U)
        scratch = np.zeros(len(used) // 64 + 1, U)
        _pack_rows(panel.csr.indptr, panel.csr.indices, low, bit_of, scratch, offsets, words, bits)
        for row in np.flatnonzero(np.diff(offsets) > LONG_ROW):
            span = slice(offsets[row], offsets[row + 1])
            order = words[span].argsort()
            words[span], bits[span] = words[span][order], bits[span][order]
        packed = replace(panel, csr=csr_of(bits[: offsets[-1]], words[: offsets[-1]], offsets))
        yield BitPanel(packed, bit_of, (used + low).astype(np.int32))


def most_work(edges: Block) -> Array:
    """A bound on the work for each edge x→y, which holds however long y's row is."""
    targets = edges.lengths.astype(np.int64)
    return np.maximum(LONG_ROW, SEARCH_WORK * targets).repeat(targets)


class Wedges:
    """The paths x→y→z that start with these edges and end in the panel.

    Masks over the edges may say which of them count as x→y, and which as the x→z that closes it.
    """

    def __init__(
        self,
        edges: Batch,
        panel: BitPanel,
        opened_by: Array | None = None,
        closed_by: Array | None = None,
    ) -> None:
        sources, targets = rows_and_cols(edges)
        self.nodes = panel.nodes
        self.edges = len(edges)
        target_bits = np.empty(len(edges), np.int32)
        _find_bits(targets, panel.words.col_range.start, panel.bit_of, target_bits)
        starts, ends = panel.spans(targets)
        if opened_by is not None:
            ends = np.where(opened_by, ends, starts)
        if closed_by is not None:
            target_bits[~closed_by] = -1
        self._meeting = np.flatnonzero(starts != ends)  # the edges whose y has a row here
        words = panel.words.csr
        self._state = sources, target_bits, starts, ends, words.indices, words.data
        self._marks = np.zeros(len(panel.nodes) // 64 + 1, U)

    def count(self, by_z: Array = NOTHING) -> Array:
        """The number of triangles on each edge. `by_z` counts how often each of `nodes` is z."""
        closed = np.empty(self.edges, np.int64)
        _close_wedges(self._state, self._meeting, self._marks, 0, closed, by_z, NOTHING)
        return closed

    def closers(self, first: int, last: int, count: int) -> Array:
        """The z of each of the `count` triangles on these edges."""
        closed, bits = np.empty(last - first, np.int64), np.empty(count, np.int64)
        meeting = self._meeting[self._meeting.searchsorted(first) :]
        _close_wedges(self._state, meeting, self._marks, first, closed, NOTHING, bits)
        return self.nodes[bits]


@kernel
def _pack_rows(
    offsets: Array,
    cols: Array,
    low: int,
    bit_of: Array,
    scratch: Out,
    new_offsets: Out,
    words: Out,
    bits: Out,
) -> None:
    count = 0
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            prefetch(bit_of, cols[min(at + 24, len(cols) - 1)] - low)
            bit = U(bit_of[U(cols[at] - low)])
            words[count] = bit >> U(6)
            count += scratch[bit >> U(6)] == 0
            scratch[bit >> U(6)] |= U(1) << (bit & U(63))
        for at in range(new_offsets[row], count):
            bits[at], scratch[words[at]] = scratch[words[at]], 0
        new_offsets[row + 1] = count


@kernel
def _find_bits(cols: Array, low: int, bit_of: Array, bits: Out) -> None:
    for at in range(len(cols)):
        prefetch(bit_of, cols[min(at + 32, len(cols) - 1)] - low)
        place = U(cols[at] - low)
        bits[at] = bit_of[place] if place < U(len(bit_of)) else -1


@helper
def _toggle(target_bits: Array, marks: Array) -> None:
    for bit in target_bits:
        if bit >= 0:
            marks[bit >> 6] ^= U(1) << U(bit & 63)


@helper
def _holds(words: Array, bits: Array, start: int, end: int, bit: int) -> bool:
    while end - start > 1:
        middle = (start + end) >> 1
        start, end = (start, middle) if words[middle] > bit >> 6 else (middle, end)
    return words[start] == bit >> 6 and (bits[start] >> U(bit & 63)) & U(1) != 0


@helper
def _note(z: int, by_z: Array, closers: Array, found: int) -> int:
    if len(by_z):
        by_z[z] += 1
    elif len(closers):
        closers[found] = z
    return found + 1


@kernel
def _close_wedges(  # noqa: C901
    state: WedgeArrays, meeting: Array, marks: Out, first: int, closed: Out, by_z: Out, closers: Out
) -> None:
    # For each x: mark its targets' bits, count the marked bits in the row of each y, and clear the
    # marks.
    rows, target_bits, starts, ends, words, bits = state
    edge, last, found, met = first, first + len(closed), 0, 0
    while edge < last:
        begin = end = edge
        while begin > 0 and rows[begin - 1] == rows[edge]:
            begin -= 1
        while end < len(rows) and rows[end] == rows[edge]:
            end += 1
        _toggle(target_bits[begin:end], marks)
        for at in range(edge, min(end, last)):
            if starts[at] == ends[at]:
                closed[at - first] = 0
                continue
            ahead = U(meeting[min(met + AHEAD, len(meeting) - 1)])
            met += 1
            prefetch(words, starts[ahead]), prefetch(words, ends[ahead] - 1)
            prefetch(bits, starts[ahead]), prefetch(bits, starts[ahead] + CACHE_LINE // 8)
            prefetch(bits, ends[ahead] - 1)
            count, span = 0, range(U(starts[at]), U(ends[at]))
            if ends[at] - starts[at] > max(LONG_ROW, SEARCH_WORK * (end - begin)):
                for z in target_bits[begin:end]:
                    if _holds(words, bits, starts[at], ends[at], z):
                        found = _note(z, by_z, closers, found)
                        count += 1
                closed[at - first] = count
                continue
            for n in span:
                count += count_ones(marks[U(words[n])] & bits[n])
            closed[at - first] = count
            if count and (len(by_z) or len(closers)):
                for n in span:
                    common = marks[U(words[n])] & bits[n]
                    while common:
                        z = 64 * words[n] + trailing_zeros(common)
                        found = _note(z, by_z, closers, found)
                        common &= common - U(1)
        _toggle(target_bits[begin:end], marks)
        edge = end
