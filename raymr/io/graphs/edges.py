"""Rows and tables as batches of edges."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.arrow import from_numpy
from raymr.columns.batch import Batch
from raymr.columns.keys import Keys
from raymr.columns.numbers import parse_integers
from raymr.columns.texts import Texts, count_bytes
from raymr.engine.chunks import concat
from raymr.io.graphs.columns import pick_columns, require_same_ends
from raymr.io.graphs.ends import Ends
from raymr.io.graphs.first_row import FirstRow
from raymr.io.graphs.layout import REMEDY, GraphLayout, choose_layout
from raymr.io.graphs.options import EdgeOptions
from raymr.io.matrices import market
from raymr.io.matrices.values import reals
from raymr.io.readers import Reader, TextReader
from raymr.io.source import Paths, Source
from raymr.io.storage.files import File
from raymr.io.tables.parquet import is_parquet
from raymr.io.tables.source import one_file_reader
from raymr.io.tables.table_file import WholeTableOptions
from raymr.io.tables.values import as_names
from raymr.io.text import bad_lines
from raymr.io.text.fields import trimmed
from raymr.io.text.head import Head
from raymr.io.text.layout import ANY_WIDTH, Layout
from raymr.io.text.rows import Rows


class EdgeFiles(Source):
    """With `weights_allowed`, rows of three or more numbers are edges with further columns."""

    options: EdgeOptions

    def __init__(
        self, paths: Paths, options: EdgeOptions, weights_allowed: bool, ends: Ends
    ) -> None:
        super().__init__(paths, partial(self._reader, weights_allowed, ends), options)
        self._columns: dict[str, tuple[Sequence[str], Sequence[str]]] = {}
        self._strangers: list[FirstRow] = []

    def look_up(self) -> None:
        super().look_up()
        strangers, self._strangers = self._strangers, []
        files = [reader.file for reader in self.readers if isinstance(reader, TextReader)]
        for stranger in {row.lines_below[0]: row for row in strangers}.values():
            stranger.require_elsewhere(files)
        names = (reader.file.name for reader in self.readers)
        if not self.options.wanted_columns:
            require_same_ends((own, *self._columns[own]) for own in names if own in self._columns)

    def _reader(self, weights_allowed: bool, ends: Ends, file: File) -> Reader:
        options = self.options
        if is_parquet(file) or (file.manifest and not file.manifest.is_plain):
            pick, project = partial(self._ends, file), partial(table_edges, ends)
            return one_file_reader(file, WholeTableOptions(), pick, project)
        if file.manifest:
            layout = _result_layout(file, options)
        elif header := market.read_header(head := Head.of(file, options.comments)):
            if header.layout == "array":
                raise InputError(
                    f"{file.name} lists every cell, so it is no graph. Save it as coordinate."
                )
            return market.reader(header, partial(_market_edges, header, ends))
        else:
            layout = choose_layout(head, options, weights_allowed)
        if names := layout.table.names:
            self._columns[file.name] = names, [names[number] for number in layout.columns]
        if layout.stranger:
            self._strangers.append(layout.stranger)
        convert = partial(
            _edges if layout.columns else _lists, replace(layout, stranger=None), ends
        )
        return layout.table.reader(file, layout.description, convert)

    def _ends(self, file: File, schema: pa.Schema) -> list[str]:
        picked = pick_columns(file.name, schema.names, self.options.wanted_columns)
        self._columns[file.name] = schema.names, (ends := [schema.names[n] for n in picked])
        return ends


def table_edges(ends: Ends, table: pa.Table) -> Batch:
    """Edges from the first column to each of the others, which may hold lists."""
    sources, *others = (column.combine_chunks() for column in table.columns)
    return concat([_arrow_edges(as_names(sources), other, ends) for other in others])


def _arrow_edges(sources: Texts, targets: pa.Array, ends: Ends) -> Batch:
    sources, lone = trimmed(sources), []
    if pa.types.is_list(targets.type) or pa.types.is_large_list(targets.type):
        sizes = targets.value_lengths().fill_null(0).to_numpy()
        lone = ends.nodes(sources[sizes == 0])
        sources, targets = sources[np.repeat(np.arange(len(sizes)), sizes)], targets.flatten()
    return concat([ends.edges(sources, trimmed(as_names(targets))), *lone])


def _result_layout(file: File, options: EdgeOptions) -> GraphLayout:
    assert file.manifest
    names = file.manifest.columns
    if names:
        columns = tuple(pick_columns(file.name, names, options.wanted_columns))
    elif all(map(str.isdecimal, wanted := options.wanted_columns or ["1", "2"])):
        columns = tuple(max(int(number), 1) - 1 for number in wanted)
    else:
        raise InputError(f"{file.name} has no column names. Give --columns numbers from 1.")
    kinds = schema.types if (schema := file.manifest.schema) else []
    floats = any(pa.types.is_floating(kind) for n, kind in enumerate(kinds) if n in columns)
    table = replace(Layout.of_result(file), least=max(columns) + 1, most=ANY_WIDTH, remedy=REMEDY)
    is_listed = options.layout == "lists"
    return GraphLayout(
        table, "a raymr result, as edges", columns, listed=is_listed, numbered=floats
    )


def _edges(layout: GraphLayout, ends: Ends, rows: Rows) -> Batch:
    if layout.foreign:
        rows = _without(rows, rows.column(1).holds(layout.foreign), "looks like a list.")
    sources, *others = (rows.column(number) for number in layout.columns)
    if layout.listed:
        from pyarrow import compute

        return _arrow_edges(sources, compute.split_pattern(others[0].to_arrow(), ","), ends)
    return concat([_text_edges(layout, sources, targets, ends) for targets in others])


def _text_edges(layout: GraphLayout, sources: Texts, targets: Texts, ends: Ends) -> Batch:
    if layout.numbered:
        sources, targets = _ids(sources), _ids(targets)
    return ends.edges(sources, targets)


def _ids(texts: Texts) -> Texts:
    """`7.0` as `7`, and NaN as nobody."""
    if not count_bytes(texts.data, b".nN"):
        return texts
    rows = np.flatnonzero(~parse_integers(texts)[1])
    rows = rows[texts[rows].packed().holds(b".nN")]
    values, valid = reals(texts[rows])
    rows = rows[kept := valid & (np.isnan(values) | (np.abs(values) <= 2**53) & (values % 1 == 0))]
    return texts.patched(rows, as_names(from_numpy(values[kept]))) if len(rows) else texts


def _lists(layout: GraphLayout, ends: Ends, rows: Rows) -> Batch:
    if layout.foreign and (alone := rows.widths == 1).any():
        unmarked = alone & rows.column(0).holds(layout.foreign)
        rows = _without(rows, unmarked, "does not set its owner apart as the first lines do.")
    listed = rows.fields.lengths > 0
    listed[rows.offsets[:-1]] = False
    owners = np.repeat(rows.offsets[:-1], rows.widths)[listed]
    edges = _text_edges(layout, rows.fields[owners], rows.fields[np.flatnonzero(listed)], ends)
    if not ends.lone_nodes:
        return edges
    lone = rows.fields[np.setdiff1d(rows.offsets[:-1], owners)]
    return concat([edges, *ends.nodes(_ids(lone) if layout.numbered else lone)])


def _without(rows: Rows, bad: np.ndarray, problem: str) -> Rows:
    if not bad.any():
        return rows
    bad_lines.reject(rows.block, rows.line_starts[bad], f"{problem} {REMEDY}")
    return rows.only(~bad)


def _market_edges(header: market.Header, ends: Ends, rows: Rows) -> Batch:
    cells = market.cells(header, rows)
    cells, one = cells if ends.lone_nodes else cells[cells.row != cells.col], np.int64(1)
    return ends.counted(Batch(source=Keys(cells.row + one), target=Keys(cells.col + one)))
