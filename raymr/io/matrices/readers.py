"""A reader for each kind of matrix file."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.messages import Flag, Message, Part
from raymr.columns.arrow import is_text
from raymr.columns.batch import Batch
from raymr.columns.keys import narrow_integers
from raymr.columns.texts import Texts
from raymr.columns.tile import Tile
from raymr.engine.context import current
from raymr.io.matrices import arrays, market, values
from raymr.io.matrices.layout import MatrixLayout, cell_columns, choose_matrix_layout
from raymr.io.matrices.options import MatrixOptions
from raymr.io.readers import Reader
from raymr.io.storage.files import File
from raymr.io.tables import json_lines
from raymr.io.tables.parquet import is_parquet
from raymr.io.tables.source import one_file_reader, table_file
from raymr.io.tables.table_file import WholeTableOptions
from raymr.io.text import bad_lines
from raymr.io.text.head import Head, require_column
from raymr.io.text.layout import Layout
from raymr.io.text.rows import Rows
from raymr.kernels.compiled import Array

# Leaves room to step one cell past the last.
MAX_INDEX = 2**62
ZERO_INDEX = Message(
    "has index 0, but they count from 1. Pass ",
    Flag("index_base", 0),
    " if this file counts from 0.",
)
NO_NUMBER = Message(
    "holds a value that is no number, or a whole one past 64 bits (see ",
    Flag("dtype", "float64"),
    ").",
)


class MatrixFacts(NamedTuple):
    """What is known of a matrix before it is read.

    Its chunks are batches of cells counted from 0, or else tiles. A grid's have no `top` yet.
    """

    name: str
    shape: tuple[int, int] | None = None
    dtype: str | None = None
    tiled: bool = False
    is_coo: bool = False  # cells are sure to lie inside the shape, and repeats are summed
    array: market.Header | None = None  # if set, the chunks hold values without their places
    base: int | None = None  # the index base, if raymr wrote the file


def matrix_reader(options: MatrixOptions, file: File) -> tuple[Reader, MatrixFacts]:
    name = file.name
    as_float = options.dtype == "float64"
    if (
        is_parquet(file)
        or file.suffix in json_lines.SUFFIXES
        or (file.manifest and not file.manifest.is_plain)
    ):
        return _table_reader(options, file)
    if result := file.manifest:
        layout = MatrixLayout(Layout.of_result(file).with_width(3), "a raymr result, as cells")
        base = options.base if result.index_base is None else result.index_base
        reader = layout.table.reader(
            file, layout.description, partial(_read_cells, layout, base, as_float)
        )
        return reader, MatrixFacts(name, result.shape, result.dtype, base=result.index_base)
    if file.suffix == ".npy" or file.starts_with(b"\x93NUMPY"):
        npy = arrays.NpyReader.of(file)
        return npy, MatrixFacts(
            name, npy.shape, arrays.value_type(npy.dtype, name), not npy.by_column
        )
    if file.suffix == ".npz":
        npz = arrays.NpzReader.of(file)
        return npz, MatrixFacts(name, npz.shape, npz.dtype, is_coo=True)
    head = Head.of(file, options.comments)
    if header := market.read_header(head):
        header = replace(header, field="real") if as_float and header.field == "integer" else header
        array = header if header.layout == "array" else None
        reader = market.reader(
            header, partial(market.array_values if array else market.cells, header)
        )
        return reader, MatrixFacts(name, header.shape, header.dtype, is_coo=True, array=array)
    layout = choose_matrix_layout(head, options)
    cells = partial(_read_cells, layout, options.base, as_float)
    grid = partial(_read_grid, layout, as_float)
    reader = layout.table.reader(file, layout.description, cells if layout.columns else grid)
    return reader, MatrixFacts(name, tiled=not layout.columns)


def _read_cells(layout: MatrixLayout, base: int, as_float: bool, rows: Rows) -> Batch:
    row, col = (values.indices(rows.column(number)) for number in layout.columns[:2])
    value = values.numbers(rows.column(layout.columns[2]), as_float)
    low, high = np.minimum(row.values, col.values), np.maximum(row.values, col.values)
    placed = row.valid & col.valid & (low >= base) & (high < MAX_INDEX)
    cells = Batch(row=row.values - base, col=col.values - base, value=value.values)
    good = placed & value.valid
    if not good.all():
        zero = ~placed & row.valid & col.valid & (low == 0) & (base == 1)
        problems: list[tuple[Array, Part]] = [
            (zero, ZERO_INDEX),
            (~placed & ~zero, f"does not start with two whole numbers from {base} up to 2^62."),
            (placed & ~value.valid, NO_NUMBER),
        ]
        for bad, problem in problems:
            bad_lines.reject(rows.block, rows.line_starts[bad], problem)
        cells = cells[good]
    return arrays.narrow_indices(cells)


def _read_grid(layout: MatrixLayout, as_float: bool, rows: Rows) -> Tile:
    fields = rows.offsets[:-1, None] + np.arange(layout.labels, layout.table.most)
    numbers, valid = values.numbers(rows.fields[fields.ravel()], as_float)
    good = valid.reshape(fields.shape).all(axis=1)
    bad_lines.reject(rows.block, rows.line_starts[~good], NO_NUMBER)
    return Tile(0, numbers.reshape(fields.shape)[good])


def _table_reader(options: MatrixOptions, file: File) -> tuple[Reader, MatrixFacts]:
    def pick(schema: pa.Schema) -> list[str]:
        picked = [require_column(file.name, name, schema.names) for name in options.wanted_columns]
        names = [schema.names[number] for number in picked or cell_columns(schema.names)]
        if not names:
            raise InputError(
                f"{file.name} has the columns {schema.names!r:.300}. "
                "Name a cell's row, column and value with ",
                Flag("columns", "A,B,C"),
                ".",
            )
        return names

    if result := file.manifest:
        shape, dtype, base = result.shape, result.dtype, result.index_base
    else:
        schema = table_file(WholeTableOptions(), file).schema
        stored = json.loads(((schema and schema.metadata) or {}).get(b"raymr", "{}"))
        shape, dtype, base = map(stored.get, ("shape", "dtype", "index_base"))
    convert = partial(table_cells, options.base if base is None else base)
    reader = one_file_reader(file, WholeTableOptions(), pick, convert)
    return reader, MatrixFacts(file.name, shape and (shape[0], shape[1]), dtype, base=base)


def table_cells(base: int, table: pa.Table) -> Batch:
    """From three columns: row, column and value."""
    if any(column.null_count for column in table.columns):
        raise InputError(f"A cell lacks one of {table.column_names}. Drop or fill such rows first.")
    row, col, value = (column.combine_chunks() for column in table.columns)
    row, col = (
        _parse_strictly(values.indices, index)
        if is_text(index.type)
        else index.cast(pa.int64()).to_numpy()
        for index in (row, col)
    )
    for index in (row, col):
        if len(index) and not base <= index.min() <= index.max() < MAX_INDEX:
            raise InputError(
                f"Indices must go from {base} up to 2^62. Check ", Flag("index_base"), "."
            )
    if is_text(value.type):
        numbers = _parse_strictly(values.numbers, value)
    elif pa.types.is_struct(value.type):
        numbers = value.field("real").to_numpy().astype(complex)
        numbers.imag = value.field("imag").to_numpy()
    else:
        numbers = arrays.widen_values(value.to_numpy(zero_copy_only=False), "The value column")
    return Batch(row=narrow_integers(row - base), col=narrow_integers(col - base), value=numbers)


def _parse_strictly(parse: Callable[[Texts], values.Parsed], column: pa.Array) -> Array:
    numbers, valid = parse(Texts.from_arrow(column))
    if not valid.all():
        odd = column[int(valid.argmin())].as_py()
        raise InputError(f"{current().place}: {odd!r:.60} cannot be a cell's index or value.")
    return numbers
