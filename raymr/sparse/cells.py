"""A matrix while its plan is lowered: its tasks, and what is known of the cells that they yield."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.columns.tile import Tile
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
    stored: list[Shard] | None = None  # the row blocks that the tasks read, if no other step does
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
            return then(self.tasks, partial(_cells_of_tiles, self.dtype))
        if self.cut is not Cut.BLOCKS:
            return self.tasks
        tasks = then(self.tasks, partial(_cells_of_blocks, self.dtype))
        return [replace(task, size=max(task.size, size_as_cells(task.reads()))) for task in tasks]

    def sorted_batches(self, coordinator: ShuffleCoordinator) -> list[Task]:
        if self.cut is not Cut.CELLS:
            return self.batches()
        if self.sorter:
            return self.sorter(self.tasks)
        return sorted_tasks(coordinator, "sort cells", self.tasks, ROW_MAJOR)

    def row_blocks(self, coordinator: ShuffleCoordinator) -> list[Shard]:
        if self.stored is not None:
            return self.stored
        if self.cut is Cut.BLOCKS:
            copying = then(self.batches(), partial(map, as_row_block))
            return coordinator.run("copy blocks", copying)
        return row_blocks(coordinator, "route cells", self.batches(), self.shape[0], ROW_MAJOR.sort)

    def transposed(self) -> "Cells":
        return Cells(then(self.batches(), _transpose_cells), self.shape[::-1], self.dtype)

    def over(self, tasks: list[Task]) -> "Cells":
        return Cells(tasks, self.shape, self.dtype, self.cut, stated_base=self.stated_base)


def common_base(matrices: Iterable[Cells]) -> int | None:
    bases = {matrix.stated_base for matrix in matrices} - {None}
    if len(bases) > 1:
        raise InputError(
            "One matrix counts from 0 and the other from 1. Pass ",
            Flag("index_base"),
            " to say which the result does.",
        )
    return bases.pop() if bases else None


def _same_shape(shape: Shape | None) -> Shape | None:
    return shape


@frozen
class MatrixJob(Job):
    """`shape_from` gives its shape from its inputs' shapes, or None if only a run can tell."""

    shape_from: Callable[..., Shape | None] = _same_shape
    user_code: bool = False

    @property
    def usage(self) -> Usage:
        return Usage(user_code=self.user_code)


def matrix_job(
    steps: list[str],
    build: Callable[..., Cells],
    *inputs: Node,
    shape_from: Callable[..., Shape | None] = _same_shape,
    user_code: bool = False,
) -> Node:
    """`build` gets the coordinator, and each input as `Cells`, or as it is if it is no matrix."""

    def ready(coordinator: ShuffleCoordinator, *sources: Ready) -> Ready:
        cells = build(coordinator, *(source.layout or source for source in sources))
        if cells.stated_base is None:
            matrices = (source.layout for source in sources if source.layout)
            cells = replace(cells, stated_base=common_base(matrices))
        return Ready((), cells.tasks, Facts(), cells)

    return MatrixJob(
        inputs,
        steps,
        ready,
        shape_from=shape_from,
        user_code=user_code,
    )


def stated_shape(root: Node) -> Shape | None:
    """The shape, if it is known without a run. A node such as a checkpoint passes it on."""
    shapes: dict[Node, Shape | None] = {}
    for node in walk(root, lambda node: node.upstream):
        given = [shapes[source] for source in node.upstream]
        if isinstance(node, MatrixJob):
            shapes[node] = node.shape_from(*given)
        elif isinstance(node, Cached) and not given:
            shapes[node] = node.cache.layout and node.cache.layout.shape
        else:
            shapes[node] = next(iter(given), None)
    return shapes[root]


def _cells_of_tiles(dtype: str, tiles: Iterable[Tile]) -> Iterator[Batch]:
    return (cells for tile in tiles for cells in tile.cells(dtype))


def _cells_of_blocks(dtype: str, blocks: Iterable[Block]) -> Iterator[Batch]:
    """Integers keep the narrow type in which they were stored."""
    for cells in map(Block.to_batch, blocks):
        if dtype == "int64":
            yield cells
        else:
            yield cells.replace(value=cells.numbers("value").astype(dtype, copy=False))


def _transpose_cells(chunks: Iterable[Batch]) -> Iterator[Batch]:
    return (cells.replace(row=cells.numbers("col"), col=cells.numbers("row")) for cells in chunks)
