"""A matrix while its plan is lowered: its tasks, and what is known of the cells that they yield."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from typing import Any

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.columns.tile import Tile
from raymr.engine.scheduling.lifetimes import hold
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.sorting import sorted_tasks
from raymr.engine.task import Shard, Task, then
from raymr.plan.cache import Cached
from raymr.plan.facts import Facts
from raymr.plan.job import Job
from raymr.plan.node import Node, Ready, Usage, frozen, walk
from raymr.sparse.block import Block, size_as_cells
from raymr.sparse.panels import as_row_block, row_blocks

ROW_MAJOR = by("row", "col")
# The slowest benchmark of sparse matrices, on one core.
SPARSE_SECONDS_PER_GB = 40

Shape = tuple[int, int]


class Cut(Enum):
    """What a matrix's tasks yield. All but the first come in row-major order."""

    CELLS = auto()  # batches of `row`, `col` and `value`
    SORTED_CELLS = auto()
    BLOCKS = auto()
    TILES = auto()


@dataclass(frozen=True)
class Cells:
    """Rows and columns count from 0. Values may be held in a narrower type than `dtype`."""

    tasks: list[Task]
    shape: Shape
    dtype: str
    cut: Cut = Cut.CELLS
    stored: list[Shard] | None = None  # the row blocks that the tasks read, if those are its own
    sorter: Callable[[list[Task]], list[Task]] | None = None  # a cheaper way than a shuffle
    stated_base: int | None = None

    @classmethod
    def of_blocks(
        cls, coordinator: ShuffleCoordinator, blocks: list[Shard], shape: Shape, dtype: str
    ) -> "Cells":
        return cls(coordinator.read(blocks), shape, dtype, Cut.BLOCKS, blocks)

    @property
    def base(self) -> int:
        """The number that users see for the first row and column."""
        return 1 if self.stated_base is None else self.stated_base

    def batches(self) -> list[Task]:
        if self.cut is Cut.TILES:
            return then(self.tasks, partial(_untiled, self.dtype))
        if self.cut is not Cut.BLOCKS:
            return self.tasks
        tasks = then(self.tasks, partial(_unblocked, self.dtype))
        return [replace(own, size=max(own.size, size_as_cells(own.reads()))) for own in tasks]

    def sorted_batches(self, coordinator: ShuffleCoordinator) -> list[Task]:
        if self.cut is not Cut.CELLS:
            return self.batches()
        if self.sorter:
            return self.sorter(self.tasks)
        return sorted_tasks(coordinator, "sort cells", self.tasks, ROW_MAJOR)

    def row_blocks(self, coordinator: ShuffleCoordinator) -> list[Shard]:
        """They are the caller's to release."""
        if self.stored is not None:
            return self.stored
        if self.cut is Cut.BLOCKS:
            copying = then(self.batches(), partial(map, as_row_block))
            return hold(coordinator.run("copy blocks", copying))
        return row_blocks(coordinator, "route cells", self.batches(), self.shape[0], ROW_MAJOR.sort)

    def transposed(self) -> "Cells":
        return Cells(then(self.batches(), _swapped), self.shape[::-1], self.dtype)

    def over(self, tasks: list[Task]) -> "Cells":
        return Cells(tasks, self.shape, self.dtype, self.cut, stated_base=self.stated_base)


def common_base(matrices: Iterable[Cells]) -> int | None:
    if len(bases := {own.stated_base for own in matrices} - {None}) > 1:
        raise InputError(
            "One matrix counts from 0 and the other from 1. Pass --index-base to say which the "
            "result does."
        )
    return bases.pop() if bases else None


def _same_shape(shape: Shape | None) -> Shape | None:
    return shape


@frozen
class MatrixJob(Job):
    """`shape_from` gives its shape from its inputs' shapes, or None if only a run can tell."""

    seconds_per_gb: float = 0  # most steps cost little beside reading the cells
    shape_from: Callable[..., Shape | None] = _same_shape
    user_code: bool = False

    @property
    def usage(self) -> Usage:
        return Usage(user_code=self.user_code, seconds_per_gb=self.seconds_per_gb)


def matrix_job(steps: list[str], build: Callable[..., Cells], *inputs: Node, **fields: Any) -> Node:
    """`build` gets the coordinator, and each input as `Cells`, or as it is if it is no matrix."""

    def ready(coordinator: ShuffleCoordinator, *inputs: Ready) -> Ready:
        cells = build(coordinator, *(own.layout or own for own in inputs))
        if cells.stated_base is None:
            matrices = (own.layout for own in inputs if own.layout)
            cells = replace(cells, stated_base=common_base(matrices))
        return Ready((), cells.tasks, Facts(), cells)

    return MatrixJob(inputs, steps, ready, **fields)


def stated_shape(root: Node) -> Shape | None:
    """Without a run. Other nodes than matrix jobs, such as a checkpoint, pass a shape on."""
    shapes: dict[Node, Shape | None] = {}
    for node in walk(root, lambda own: own.upstream):
        given = [shapes[own] for own in node.upstream]
        if isinstance(node, MatrixJob):
            shapes[node] = node.shape_from(*given)
        elif isinstance(node, Cached) and not given:
            shapes[node] = node.cache.layout and node.cache.layout.shape
        else:
            shapes[node] = next(iter(given), None)
    return shapes[root]


def _untiled(dtype: str, tiles: Iterable[Tile]) -> Iterator[Batch]:
    return (cells for tile in tiles for cells in tile.cells(dtype))


def _unblocked(dtype: str, blocks: Iterable[Block]) -> Iterator[Batch]:
    """Integers stay narrow."""
    for cells in map(Block.to_batch, blocks):
        values = cells.value if dtype == "int64" else cells.value.astype(dtype, copy=False)
        yield cells.replace(value=values)


def _swapped(chunks: Iterable[Batch]) -> Iterator[Batch]:
    return (cells.replace(row=cells.col, col=cells.row) for cells in chunks)
