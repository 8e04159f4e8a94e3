"""From files, arrays and datasets to a matrix with a known shape and type, and no cell twice."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.columns.tile import Tile, compact, magnitude
from raymr.dataset.matrix_sources import matrix_source
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.ranges import RangeShuffle
from raymr.engine.shuffle.sampling import sampled
from raymr.engine.task import Labelled, Task, counting_tasks, then
from raymr.io.matrices import market
from raymr.io.matrices.options import MatrixOptions
from raymr.io.matrices.readers import MatrixFacts
from raymr.io.source import is_paths
from raymr.kernels.compiled import Array
from raymr.plan.node import Node, Ready
from raymr.plan.query import looked_up
from raymr.sparse.cells import ROW_MAJOR, SPARSE_SECONDS_PER_GB, Cells, Cut, Shape, matrix_job
from raymr.sparse.panels import row_blocks, tidy_blocks


class Extent(NamedTuple):
    height: int
    width: int
    dtype: str


def read_cells(input: Any, shape: Shape | None, options: MatrixOptions) -> Node:
    source, find_facts = matrix_source(input, options)

    def known() -> MatrixFacts:
        facts = find_facts()
        _require_shape(facts.name, facts.shape, shape)
        return facts._replace(shape=facts.shape or (shape and (shape[0], shape[1])))

    def stated_shape(_: object) -> Shape | None:
        looked_up(source)
        return known().shape

    def cells(coordinator: ShuffleCoordinator, chunks: Ready) -> Cells:
        facts = known()
        read = (_tiles if facts.tiled else _cells)(coordinator, chunks.tasks, facts, options)
        base = facts.base if options.index_base is None else options.index_base
        return replace(read, stated_base=base)

    is_array = is_paths(input) and str(input).endswith(".npy")  # which needs no parsing or sorting
    fields = {"shape_from": stated_shape, "seconds_per_gb": SPARSE_SECONDS_PER_GB * (not is_array)}
    return matrix_job(["cut into blocks or tiles"], cells, source, **fields)


def _require_shape(name: str, own: Shape | None, asked: Shape | None) -> None:
    if own and asked and tuple(own) != tuple(asked):
        raise InputError(
            f"{name} is {own[0]} by {own[1]}, but --shape says {asked[0]} by {asked[1]}."
        )


def conformed(
    shape: Shape | None, options: MatrixOptions, coordinator: ShuffleCoordinator, cells: Cells
) -> Cells:
    _require_shape("The matrix", cells.shape, shape)
    if options.index_base is not None:
        cells = replace(cells, stated_base=options.index_base)
    if options.dtype in (None, cells.dtype):
        return cells
    tasks = then(cells.batches(), partial(map, partial(_typed_cells, "The matrix", options.dtype)))
    return Cells(tasks, cells.shape, options.dtype, stated_base=cells.stated_base)


def _tiles(
    coordinator: ShuffleCoordinator, tasks: list[Task], facts: MatrixFacts, options: MatrixOptions
) -> Cells:
    if facts.dtype and facts.shape:  # an array, whose tiles know their place
        dtype = options.dtype or facts.dtype
        tasks = then(tasks, partial(_placed, facts.name, dtype, None))
        return Cells(tasks, facts.shape, dtype, Cut.TILES)
    shards = coordinator.run("read", then(tasks, _labelled_tiles))
    widths = sorted({shard.label.width for shard in shards} or {0})
    if len(widths) > 1:
        raise InputError(f"{facts.name} has grids of {widths[0]} and of {widths[1]} columns.")
    shape = sum(shard.rows for shard in shards), widths[0]
    _require_shape(facts.name, shape, facts.shape)
    dtype = _common_type([shard.label for shard in shards], facts, options)
    tasks = counting_tasks([[shard] for shard in shards], partial(_placed, facts.name, dtype))
    return Cells(tasks, shape, dtype, Cut.TILES)


def _labelled_tiles(tiles: Iterable[Tile]) -> Iterator[Labelled]:
    for tile in filter(len, tiles):
        yield Labelled(Extent(len(tile), tile.values.shape[1], tile.values.dtype.name), tile)


def _placed(name: str, dtype: str, top: int | None, tiles: Iterable[Tile]) -> Iterator[Tile]:
    for tile in tiles:
        yield Tile(tile.top if top is None else top, _typed(name, dtype, tile.values))


def _cells(
    coordinator: ShuffleCoordinator, tasks: list[Task], facts: MatrixFacts, options: MatrixOptions
) -> Cells:
    if facts.array:
        pieces = [[shard] for shard in coordinator.run("read", tasks)]
        tasks = counting_tasks(pieces, partial(market.array_cells, facts.array))
    tidy = partial(_tidy, facts.name, facts.is_coo or options.sum_duplicates, options.base)
    if facts.is_coo and facts.shape:
        shape, dtype = facts.shape, _common_type([], facts, options)
        blocks = row_blocks(coordinator, "read", tasks, shape[0], partial(tidy, dtype))
    else:
        shards = coordinator.run("read", then(tasks, _measured))
        extents = [shard.label for shard in shards if not shard.rows]
        shape, dtype = _shape(extents, facts, options), _common_type(extents, facts, options)
        ranges = RangeShuffle(coordinator, by("row")).of_shards([s for s in shards if s.rows])
        blocks = tidy_blocks(coordinator, ranges, partial(tidy, dtype))
    return Cells.of_blocks(coordinator, blocks, shape, dtype)


def _shape(extents: list[Extent], facts: MatrixFacts, options: MatrixOptions) -> Shape:
    height = max((extent.height for extent in extents), default=0)
    width = max((extent.width for extent in extents), default=0)
    shape, base = facts.shape or (height, width), options.base
    if height > shape[0] or width > shape[1]:
        raise InputError(
            f"{facts.name} has cells up to row {height - 1 + base} and column {width - 1 + base}, "
            f"outside its shape of {shape[0]} by {shape[1]}. Check --shape and --index-base."
        )
    return shape


def _measured(chunks: Iterable[Batch]) -> Iterator[Labelled]:
    for item in sampled(chunks):
        cells = item.chunk
        yield item
        yield Labelled(
            Extent(int(cells.row.max()) + 1, int(cells.col.max()) + 1, cells.value.dtype.name)
        )


def _common_type(extents: list[Extent], facts: MatrixFacts, options: MatrixOptions) -> str:
    return options.dtype or np.result_type(facts.dtype or "int64", *(e.dtype for e in extents)).name


def _typed(name: str, dtype: str, values: Array) -> Array:
    if np.can_cast(values.dtype, dtype):
        return values.astype(dtype, copy=False)
    lost = values.imag != 0
    if dtype == "int64":
        lost |= (values.real != np.trunc(values.real)) | ~(np.abs(values) < 2**63)
    if lost.any():
        raise InputError(f"{name} holds {values[lost][0]}, which is no {dtype}. Drop --dtype.")
    return values.real.astype(dtype)


def _typed_cells(name: str, dtype: str, cells: Batch) -> Batch:
    return cells.replace(value=_typed(name, dtype, cells.value))


def _tidy(name: str, sum_repeats: bool, base: int, dtype: str, cells: Batch) -> Batch:
    cells = ROW_MAJOR.sort(cells.replace(value=compact(_typed(name, dtype, cells.value))))
    repeated = (cells.row[1:] == cells.row[:-1]) & (cells.col[1:] == cells.col[:-1])
    if not repeated.any():
        return cells

    def place(number: Any) -> str:
        return f"{name}: cell {int(cells.row[number]) + base},{int(cells.col[number]) + base}"

    if not sum_repeats:
        raise InputError(
            f"{place(repeated.argmax())} is given twice. Pass --sum-duplicates to add them up, "
            "or --layout grid if each line is a row of the matrix."
        )
    firsts = np.flatnonzero(np.append(True, ~repeated))
    may_overflow = dtype == "int64" and magnitude(cells.value) * len(cells) >= 2**63
    sums = np.add.reduceat(cells.value.astype(object if may_overflow else dtype), firsts)
    if may_overflow and (over := (sums < -(2**63)) | (sums >= 2**63)).any():
        raise InputError(f"{place(firsts[over][0])} overflows 64 bits. Pass --dtype float64.")
    return cells[firsts].replace(value=sums.astype(dtype))
