"""Blocks as users get them: of the matrix's own width and type, with their empty rows."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise, starmap

import numpy as np
from scipy.sparse import coo_array, csr_array, issparse, sparray, spmatrix

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.keys import narrow_integers
from raymr.columns.tile import compact
from raymr.engine.context import current, doing
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Labelled, Shard, Task, size_of
from raymr.io.matrices.arrays import value_type, widen_values
from raymr.records.blaming import show
from raymr.records.user_code import Shipped, UserFunction
from raymr.sparse.block import Block, stack_blocks
from raymr.sparse.cells import Cells
from raymr.sparse.panels import as_row_block, first_row

# An empty row costs a block four or eight bytes.
MAX_BLOCK_ROWS = 2**20
# A taller matrix could take days to hand over its empty rows, so its blocks may have gaps between.
MAX_GAPLESS_HEIGHT = 2**31
EMPTY = Block.of(Batch(row=np.empty(0, np.int32), col=np.empty(0, np.int32)))


def row_ranges(coordinator: ShuffleCoordinator, cells: Cells) -> list[tuple[range, list[Shard]]]:
    """Ranges that cover the matrix's rows, each with its row block, if there is any."""
    blocks = cells.row_blocks(coordinator)
    ranges = starmap(range, pairwise([0, *map(first_row, blocks[1:]), cells.shape[0]]))
    return list(zip(ranges, [[block] for block in blocks] or [[]], strict=True))


def whole_blocks(
    shape: tuple[int, int], dtype: str, rows: range, blocks: Iterable[Block]
) -> Iterator[tuple[int, csr_array]]:
    """Each block with its first row. They are copies, so the receiver may change them."""
    block = next(iter(blocks), EMPTY)
    starts: Iterable[int] = rows[::MAX_BLOCK_ROWS]
    if shape[0] > MAX_GAPLESS_HEIGHT:
        windows = np.unique((block.rows - np.int64(rows.start)) // MAX_BLOCK_ROWS)
        starts = (rows.start + MAX_BLOCK_ROWS * windows).tolist()
    for start in starts:
        stop = min(start + MAX_BLOCK_ROWS, rows.stop)
        part = block.between(start, stop)
        if shape[0] > MAX_GAPLESS_HEIGHT:
            start, stop = int(part.rows[0]), int(part.rows[-1]) + 1
        csr = stack_blocks([part], range(start, stop), shape[1])
        csr.data = csr.data.astype(dtype, copy=False)
        yield start, csr


def map_blocks(function: UserFunction, coordinator: ShuffleCoordinator, cells: Cells) -> Cells:
    """The function runs now, since only its results tell the matrix's type."""
    step = partial(_map_range, function.shipped(coordinator), cells.shape, cells.dtype)
    tasks = [
        Task(f"rows from {rows.start}", partial(step, rows), [shards], size_of(shards))
        for rows, shards in row_ranges(coordinator, cells)
    ]
    made = coordinator.run(f"map blocks by {function.name}", tasks)
    dtypes = {shard.label for shard in made if not shard.rows} or {cells.dtype}
    blocks = [shard for shard in made if shard.rows]
    return Cells.of_blocks(coordinator, blocks, cells.shape, np.result_type(*dtypes).name)


def _map_range(
    function: Shipped, shape: tuple[int, int], dtype: str, rows: range, blocks: Iterable[Block]
) -> Iterator[Labelled]:
    call = function.start()
    for first, block in whole_blocks(shape, dtype, rows, blocks):
        current().stop_if_cancelled()
        asked = block.shape  # before the call, which may resize the block
        with (
            function.blamed(partial("on the block from row {}".format, first)),
            doing(function.activity),
        ):
            result = call(block)
        cells = _cells_of_result(function.name, result, asked, first)
        yield Labelled(value_type(cells.numbers("value").dtype, function.name))
        if len(cells):
            yield as_row_block(cells)
    function.flush_nothing()


def _cells_of_result(name: str, result: object, shape: tuple[int, int], first: int) -> Batch:
    if not isinstance(result, sparray | spmatrix | np.ndarray):
        raise InputError(
            f"{name} returned {show(result)}. It has to return a scipy or numpy array."
        )
    if result.shape != shape:
        raise InputError(
            f"{name} got a block of the shape {shape}, and returned one of {result.shape}. "
            "map_blocks keeps the shape."
        )
    whose = f"The result of {name}"
    cells = coo_array(result if issparse(result) else widen_values(np.ma.filled(result, 0), whose))
    csr = csr_array((widen_values(cells.data, whose), cells.coords), shape)
    rows = narrow_integers(np.arange(first, first + shape[0])).repeat(np.diff(csr.indptr))
    return Batch(row=rows, col=narrow_integers(csr.indices), value=compact(csr.data))
