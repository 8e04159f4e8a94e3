"""The tasks of a breadth-first search. Between them, its state is two bits for each node."""

from collections.abc import Iterable, Iterator

import numpy as np

from raymr.columns.batch import Batch
from raymr.engine.context import current, memory
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled
from raymr.graph.vertices import output
from raymr.kernels.compiled import Array, Out, helper, kernel
from raymr.sparse.block import Block, stack_blocks
from raymr.sparse.panels import Panel

U = np.uint64
BYTES_PER_QUEUED_NODE = 64
# Where the edges are in several panels, a round is quicker than a walk for a wider frontier.
WIDE_FRONTIER = 2**18
NO_EDGES = np.zeros(1, np.int32)

# A panel's offsets, targets and first row, and the start and stop of the nodes that it answers for.
PanelEdges = tuple[Array, Array, int, int, int]


def as_panel(nodes: range, blocks: Iterable[Block]) -> Iterator[Labelled]:
    parts = list(blocks)
    if parts:
        csr = stack_blocks(parts, nodes)
        yield output("edges", Panel(nodes.start, None, csr, range(csr.shape[1]), 1))


def start(starts: Array, nodes: int, source: int, panels: Fetched) -> Iterator[Labelled]:
    frontier = np.zeros(nodes // 8 + 1, np.uint8)
    frontier[source >> 3] = 1 << (source & 7)
    return Walk(starts, panels, frontier.copy()).onward(frontier, hops=0)


def resume(
    starts: Array, hops: int, panels: Fetched, state: Fetched, reached: Iterable[Array]
) -> Iterator[Labelled]:
    """Walk on from the nodes that a round has reached."""
    seen = state[0].numbers("seen")
    frontier = np.zeros_like(seen)
    for bits in reached:
        frontier |= bits
    return Walk(starts, panels, seen | frontier).onward(frontier & ~seen, hops)


def spread(nodes: range, edges: Iterable[Panel], state: Fetched) -> Iterator[Labelled]:
    """The nodes that the frontier reaches from one range."""
    frontier = state[0].numbers("frontier")
    reached = np.zeros_like(frontier)
    for panel in edges:
        _mark_targets(panel.csr.indptr, panel.csr.indices, nodes.start, frontier, reached)
    yield output("reached", reached)


class HeldPanels:
    """Fetches a panel when it is asked for, and keeps those that fit half of the actor's memory."""

    def __init__(self, panels: Fetched) -> None:
        self._panels = panels
        self._held: dict[int, Panel] = {}
        self._held_bytes = 0

    def __len__(self) -> int:
        return len(self._panels)

    def __getitem__(self, number: int) -> Panel:
        panel = self._held.get(number)
        if panel is None:
            panel = self._panels[number]
            if self._held_bytes + panel.nbytes <= memory() // 2:
                self._held[number] = panel
                self._held_bytes += panel.nbytes
        return panel


class Walk:
    """Follows the edges level by level through a queue, fetching panels as it comes to them."""

    def __init__(self, starts: Array, panels: Fetched, seen: Array) -> None:
        self.starts = starts  # each panel's first node
        self.panels = HeldPanels(panels)
        self.seen = seen
        room = min(memory() // BYTES_PER_QUEUED_NODE, 8 * len(seen)) + 1
        if len(panels) != 1:
            room = min(room, WIDE_FRONTIER)
        self.nodes, self.hops = np.empty((2, room), np.int32)

    def onward(self, frontier: Array, hops: int) -> Iterator[Labelled]:
        """What is found from the frontier on, and the state if that becomes too wide."""
        count = int(np.bitwise_count(frontier).sum())
        if count > len(self.nodes):
            for nodes in _set_bits(frontier, len(self.nodes)):
                yield output("found", Batch(node=nodes, hops=np.full(len(nodes), hops)))
            yield output("state", Batch(seen=self.seen, frontier=frontier), hops)
            return
        self.nodes[:count] = np.concatenate(list(_set_bits(frontier, len(self.nodes))))
        self.hops[:count] = hops
        head, tail = self._advance(0, count)
        while head < tail:
            # The queue is full. Its finished levels are handed over to make room.
            level = self._level_start(head, tail)
            if not level:
                break
            yield self._found(level)
            for column in (self.nodes, self.hops):
                column[: tail - level] = column[level:tail]
            head, tail = self._advance(head - level, tail - level)
        if head == tail:
            yield self._found(tail)
            return
        # The queue is full with one level and a part of the next, which a round has to finish.
        level = self._level_end(head, tail)
        yield self._found(level)
        self.seen ^= self._bits(self.nodes[level:tail])
        state = Batch(seen=self.seen, frontier=self._bits(self.nodes[:level]))
        yield output("state", state, int(self.hops[0]))

    def _advance(self, head: int, tail: int) -> tuple[int, int]:
        """Follow edges until the queue is empty or full.

        Each level is sorted first, so that it needs each panel only once.
        """
        sorted_end = head
        is_full = False
        while head < tail and not is_full:
            current().stop_if_cancelled()
            if head >= sorted_end:
                sorted_end = self._level_end(head, tail)
                self.nodes[head:sorted_end].sort()
            queue = self.seen, self.nodes, self.hops
            head, tail, is_full = _follow(self._edges_at(self.nodes[head]), *queue, head, tail)
        return head, tail

    def _edges_at(self, node: np.int32) -> PanelEdges:
        """The only panel that can have edges from this node."""
        number = max(0, int(self.starts.searchsorted(node, "right")) - 1)
        low = int(self.starts[number]) if number else 0
        high = int(self.starts[number + 1]) if number + 1 < len(self.starts) else 2**31
        if not self.panels:
            return NO_EDGES, NO_EDGES, 0, low, high
        panel = self.panels[number]
        return panel.csr.indptr, panel.csr.indices, panel.first_row, low, high

    def _level_start(self, at: int, tail: int) -> int:
        return int(self.hops[:tail].searchsorted(self.hops[at]))

    def _level_end(self, at: int, tail: int) -> int:
        return int(self.hops[:tail].searchsorted(self.hops[at], "right"))

    def _found(self, count: int) -> Labelled:
        found = Batch(node=self.nodes[:count].copy(), hops=self.hops[:count].astype(np.int64))
        return output("found", found)

    def _bits(self, nodes: Array) -> Array:
        bits = np.zeros_like(self.seen)
        np.bitwise_or.at(bits, nodes >> 3, (1 << (nodes & 7)).astype(np.uint8))
        return bits


def _set_bits(bits: Array, most: int) -> Iterator[Array]:
    """The positions of the set bits, in arrays of at most about `most`."""
    step = most // 8 + 1
    for first in range(0, len(bits), step):
        places = np.flatnonzero(np.unpackbits(bits[first : first + step], bitorder="little"))
        yield (places + 8 * first).astype(np.int32)


@helper
def _has_bit(bits: Array, node: int) -> bool:
    return bits[U(node >> 3)] >> (node & 7) & 1 != 0


@kernel
def _follow(
    edges: PanelEdges, seen: Out, nodes: Out, hops: Out, head: int, tail: int
) -> tuple[int, int, bool]:
    """Goes through the queue while its nodes belong to this panel. Says whether it became full."""
    offsets, targets, first, low, high = edges
    while head < tail and low <= nodes[head] < high:
        row = nodes[head] - first
        if 0 <= row < len(offsets) - 1:
            for target in targets[offsets[row] : offsets[row + 1]]:
                if not _has_bit(seen, target):
                    if tail == len(nodes):
                        return head, tail, True
                    seen[U(target >> 3)] |= 1 << (target & 7)
                    nodes[tail], hops[tail] = target, hops[head] + 1
                    tail += 1
        head += 1
    return head, tail, False


@kernel
def _mark_targets(
    offsets: Array, targets: Array, first: int, frontier: Array, reached: Out
) -> None:
    for row in range(len(offsets) - 1):
        if _has_bit(frontier, first + row):
            for target in targets[offsets[row] : offsets[row + 1]]:
                reached[U(target >> 3)] |= 1 << (target & 7)
