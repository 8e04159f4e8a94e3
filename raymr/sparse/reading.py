"""From files, arrays and datasets to a matrix with a known shape and type, and no cell twice."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.columns.tile import Tile, compact, magnitude
from raymr.dataset.matrix_sources import matrix_source
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.ranges import RangeShuffle
from raymr.engine.shuffle.sampling import label_with_samples
from raymr.engine.task import Labelled, Task, counting_tasks, rows_of, then
from raymr.io.matrices import market
from raymr.io.matrices.options import MatrixOptions
from raymr.io.matrices.readers import MatrixFacts
from raymr.kernels.compiled import Array
from raymr.plan.node import Node, Ready
from raymr.plan.query import look_up_plan
from raymr.sparse.block import rows_and_cols
from raymr.sparse.cells import ROW_MAJOR, Cells, Cut, Shape, matrix_job
from raymr.sparse.panels import row_blocks, tidy_blocks


class Extent(NamedTuple):
    """Labels a chunk with the least shape that holds it, and with the type of its values."""

    height: int
    width: int
    dtype: str


def read_cells(input: object, shape: Shape | None, options: MatrixOptions) -> Node:
    source, find_facts = matrix_source(input, options)

    def checked_facts() -> MatrixFacts:
        facts = find_facts()
        _require_shape(facts.name, facts.shape, shape)
        if shape and not facts.shape:
            return facts._replace(shape=(shape[0], shape[1]))
        return facts

    def find_shape(_: object) -> Shape | None:
        look_up_plan(source)
        return checked_facts().shape

    def build(coordinator: ShuffleCoordinator, chunks: Ready) -> Cells:
        facts = checked_facts()
        read = _read_tiles if facts.tiled else _read_blocks
        cells = read(coordinator, chunks.tasks, facts, options)
        base = facts.base if options.index_base is None else options.index_base
        return replace(cells, stated_base=base)

    return matrix_job(
        ["cut into blocks or tiles"],
        build,
        source,
        shape_from=find_shape,
    )


def _require_shape(name: str, found: Shape | None, asked: Shape | None) -> None:
    if found and asked and tuple(found) != tuple(asked):
        raise InputError(
            f"{name} is {found[0]} by {found[1]}, but ",
            Flag("shape"),
            f" says {asked[0]} by {asked[1]}.",
        )


def conform_matrix(
    shape: Shape | None, options: MatrixOptions, coordinator: ShuffleCoordinator, cells: Cells
) -> Cells:
    _require_shape("The matrix", cells.shape, shape)
    if options.index_base is not None:
        cells = replace(cells, stated_base=options.index_base)
    if options.dtype in (None, cells.dtype):
        return cells
    tasks = then(cells.batches(), partial(map, partial(_cast_cells, "The matrix", options.dtype)))
    return Cells(tasks, cells.shape, options.dtype, stated_base=cells.stated_base)


def _read_tiles(
    coordinator: ShuffleCoordinator, tasks: list[Task], facts: MatrixFacts, options: MatrixOptions
) -> Cells:
    if facts.dtype and facts.shape:  # an array, whose tiles know their place
        dtype = options.dtype or facts.dtype
        tasks = then(tasks, partial(_place_tiles, facts.name, dtype, None))
        return Cells(tasks, facts.shape, dtype, Cut.TILES)
    shards = coordinator.run("read", then(tasks, _measure_tiles))
    widths = sorted({shard.label.width for shard in shards} or {0})
    if len(widths) > 1:
        raise InputError(f"{facts.name} has grids of {widths[0]} and of {widths[1]} columns.")
    shape = rows_of(shards), widths[0]
    _require_shape(facts.name, shape, facts.shape)
    dtype = _common_type([shard.label for shard in shards], facts, options)
    tasks = counting_tasks([[shard] for shard in shards], partial(_place_tiles, facts.name, dtype))
    return Cells(tasks, shape, dtype, Cut.TILES)


def _measure_tiles(tiles: Iterable[Tile]) -> Iterator[Labelled]:
    for tile in filter(len, tiles):
        yield Labelled(Extent(len(tile), tile.values.shape[1], tile.values.dtype.name), tile)


def _place_tiles(name: str, dtype: str, top: int | None, tiles: Iterable[Tile]) -> Iterator[Tile]:
    for tile in tiles:
        yield Tile(tile.top if top is None else top, _cast_values(name, dtype, tile.values))


def _read_blocks(
    coordinator: ShuffleCoordinator, tasks: list[Task], facts: MatrixFacts, options: MatrixOptions
) -> Cells:
    if facts.array:
        pieces = [[shard] for shard in coordinator.run("read", tasks)]
        tasks = counting_tasks(pieces, partial(market.array_cells, facts.array))
    tidy = partial(_tidy_cells, facts.name, facts.is_coo or options.sum_duplicates, options.base)
    if facts.is_coo and facts.shape:
        shape = facts.shape
        dtype = _common_type([], facts, options)
        blocks = row_blocks(coordinator, "read", tasks, shape[0], partial(tidy, dtype))
    else:
        shards = coordinator.run("read", then(tasks, _measure_cells))
        extents = [shard.label for shard in shards if not shard.rows]
        shape = _settle_shape(extents, facts, options)
        dtype = _common_type(extents, facts, options)
        ranges = RangeShuffle(coordinator, by("row")).of_shards([s for s in shards if s.rows])
        blocks = tidy_blocks(coordinator, ranges, partial(tidy, dtype))
    return Cells.of_blocks(coordinator, blocks, shape, dtype)


def _settle_shape(extents: list[Extent], facts: MatrixFacts, options: MatrixOptions) -> Shape:
    height = max((extent.height for extent in extents), default=0)
    width = max((extent.width for extent in extents), default=0)
    shape = facts.shape or (height, width)
    base = options.base
    if height > shape[0] or width > shape[1]:
        raise InputError(
            f"{facts.name} has cells up to row {height - 1 + base} and column {width - 1 + base}, "
            f"outside its shape of {shape[0]} by {shape[1]}. Check ",
            Flag("shape"),
            " and ",
            Flag("index_base"),
            ".",
        )
    return shape


def _measure_cells(chunks: Iterable[Batch]) -> Iterator[Labelled]:
    for item in label_with_samples(chunks):
        yield item
        rows, cols = rows_and_cols(item.chunk)
        dtype = item.chunk.numbers("value").dtype.name
        yield Labelled(Extent(int(rows.max()) + 1, int(cols.max()) + 1, dtype))


def _common_type(extents: list[Extent], facts: MatrixFacts, options: MatrixOptions) -> str:
    return options.dtype or np.result_type(facts.dtype or "int64", *(e.dtype for e in extents)).name


def _cast_values(name: str, dtype: str, values: Array) -> Array:
    if np.can_cast(values.dtype, dtype):
        return values.astype(dtype, copy=False)
    lost = values.imag != 0
    if dtype == "int64":
        lost |= (values.real != np.trunc(values.real)) | ~(np.abs(values) < 2**63)
    if lost.any():
        raise InputError(
            f"{name} holds {values[lost][0]}, which is no {dtype}. Drop ", Flag("dtype"), "."
        )
    return values.real.astype(dtype)


def _cast_cells(name: str, dtype: str, cells: Batch) -> Batch:
    return cells.replace(value=_cast_values(name, dtype, cells.numbers("value")))


def _tidy_cells(name: str, sum_repeats: bool, base: int, dtype: str, cells: Batch) -> Batch:
    """Sort the cells, and add up or refuse those that are given twice."""
    cells = ROW_MAJOR.sort(
        cells.replace(value=compact(_cast_values(name, dtype, cells.numbers("value"))))
    )
    rows, cols = rows_and_cols(cells)
    repeated = (rows[1:] == rows[:-1]) & (cols[1:] == cols[:-1])
    if not repeated.any():
        return cells

    def place(number: np.integer) -> str:
        return f"{name}: cell {int(rows[number]) + base},{int(cols[number]) + base}"

    if not sum_repeats:
        raise InputError(
            f"{place(repeated.argmax())} is given twice. Pass ",
            Flag("sum_duplicates", True),
            " to add them up, or ",
            Flag("layout", "grid"),
            " if each line is a row of the matrix.",
        )
    values = cells.numbers("value")
    firsts = np.flatnonzero(np.append(True, ~repeated))
    may_overflow = dtype == "int64" and magnitude(values) * len(cells) >= 2**63
    sums = np.add.reduceat(values.astype(object if may_overflow else dtype), firsts)
    if may_overflow:
        over = firsts[(sums < -(2**63)) | (sums >= 2**63)]
        if len(over):
            raise InputError(
                f"{place(over[0])} overflows 64 bits. Pass ", Flag("dtype", "float64"), "."
            )
    return cells[firsts].replace(value=sums.astype(dtype))
