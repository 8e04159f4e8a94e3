"""Rows and tables as batches of edges."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.messages import Flag, Message
from raymr.columns.arrow import from_numpy
from raymr.columns.batch import Batch
from raymr.columns.keys import Keys
from raymr.columns.numbers import parse_integers
from raymr.columns.texts import Texts, count_bytes
from raymr.engine.chunks import concat
from raymr.io.graphs.columns import pick_columns, require_same_ends
from raymr.io.graphs.ends import Ends
from raymr.io.graphs.first_row import FirstRow
from raymr.io.graphs.layout import REMEDY, GraphLayout, choose_graph_layout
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
from raymr.io.text.fields import trim_spaces
from raymr.io.text.head import Head
from raymr.io.text.layout import ANY_WIDTH, Layout
from raymr.io.text.rows import Rows

LIKE_A_LIST = Message("looks like a list. ", REMEDY)
UNMARKED_OWNER = Message("does not set its owner apart as the first lines do. ", REMEDY)


class EdgeFiles(Source):
    """With `weights_allowed`, rows of three or more numbers are edges with further columns."""

    options: EdgeOptions

    def __init__(
        self, paths: Paths, options: EdgeOptions, weights_allowed: bool, ends: Ends
    ) -> None:
        super().__init__(paths, partial(self._choose_reader, weights_allowed, ends), options)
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
            require_same_ends(
                (name, *self._columns[name]) for name in names if name in self._columns
            )

    def _choose_reader(self, weights_allowed: bool, ends: Ends, file: File) -> Reader:
        options = self.options
        if is_parquet(file) or (file.manifest and not file.manifest.is_plain):
            pick = partial(self._pick_ends, file)
            return one_file_reader(file, WholeTableOptions(), pick, partial(table_edges, ends))
        if file.manifest:
            layout = _result_layout(file, options)
        else:
            head = Head.of(file, options.comments)
            if header := market.read_header(head):
                return _market_reader(header, ends)
            layout = choose_graph_layout(head, options, weights_allowed)
        if names := layout.table.names:
            self._columns[file.name] = names, [names[number] for number in layout.columns]
        if layout.stranger:
            self._strangers.append(layout.stranger)
        convert = partial(
            _row_edges if layout.columns else _list_edges, replace(layout, stranger=None), ends
        )
        return layout.table.reader(file, layout.description, convert)

    def _pick_ends(self, file: File, schema: pa.Schema) -> list[str]:
        picked = pick_columns(file.name, schema.names, self.options.wanted_columns)
        ends = [schema.names[number] for number in picked]
        self._columns[file.name] = schema.names, ends
        return ends


def table_edges(ends: Ends, table: pa.Table) -> Batch:
    """Edges from the first column to each of the others, which may hold lists."""
    sources, *others = (column.combine_chunks() for column in table.columns)
    return concat([_arrow_edges(as_names(sources), other, ends) for other in others])


def _arrow_edges(sources: Texts, targets: pa.Array, ends: Ends) -> Batch:
    sources = trim_spaces(sources)
    lone = []
    if pa.types.is_list(targets.type) or pa.types.is_large_list(targets.type):
        sizes = targets.value_lengths().fill_null(0).to_numpy()
        lone = ends.nodes(sources[sizes == 0])
        sources = sources[np.repeat(np.arange(len(sizes)), sizes)]
        targets = targets.flatten()
    return concat([ends.edges(sources, trim_spaces(as_names(targets))), *lone])


def _result_layout(file: File, options: EdgeOptions) -> GraphLayout:
    assert file.manifest
    names = list(file.columns or file.manifest.columns)
    wanted = options.wanted_columns or ["1", "2"]
    if names:
        columns = tuple(pick_columns(file.name, names, options.wanted_columns))
    elif all(map(str.isdecimal, wanted)):
        columns = tuple(max(int(number), 1) - 1 for number in wanted)
    else:
        raise InputError(
            f"{file.name} has no column names. Give ", Flag("columns"), " numbers from 1."
        )
    kinds = file.manifest.schema.types if file.manifest.schema else []
    floats = any(pa.types.is_floating(kind) for n, kind in enumerate(kinds) if n in columns)
    table = replace(Layout.of_result(file), least=max(columns) + 1, most=ANY_WIDTH, remedy=REMEDY)
    is_listed = options.layout == "lists"
    return GraphLayout(
        table, "a raymr result, as edges", columns, listed=is_listed, numbered=floats
    )


def _row_edges(layout: GraphLayout, ends: Ends, rows: Rows) -> Batch:
    if layout.foreign:
        rows = bad_lines.drop_rows(rows, rows.column(1).holds(layout.foreign), LIKE_A_LIST)
    sources, *others = (rows.column(number) for number in layout.columns)
    if layout.listed:
        from pyarrow import compute

        return _arrow_edges(sources, compute.split_pattern(others[0].to_arrow(), ","), ends)
    return concat([_text_edges(layout, sources, targets, ends) for targets in others])


def _text_edges(layout: GraphLayout, sources: Texts, targets: Texts, ends: Ends) -> Batch:
    if layout.numbered:
        sources, targets = _normalize_ids(sources), _normalize_ids(targets)
    return ends.edges(sources, targets)


def _normalize_ids(texts: Texts) -> Texts:
    """`7.0` as `7`, and NaN as nobody."""
    if not count_bytes(texts.data, b".nN"):
        return texts
    rows = np.flatnonzero(~parse_integers(texts)[1])
    rows = rows[texts[rows].packed().holds(b".nN")]
    values, valid = reals(texts[rows])
    is_whole = (np.abs(values) <= 2**53) & (values % 1 == 0)
    kept = valid & (np.isnan(values) | is_whole)
    rows = rows[kept]
    return texts.patched(rows, as_names(from_numpy(values[kept]))) if len(rows) else texts


def _list_edges(layout: GraphLayout, ends: Ends, rows: Rows) -> Batch:
    alone = rows.widths == 1
    if layout.foreign and alone.any():
        unmarked = alone & rows.column(0).holds(layout.foreign)
        rows = bad_lines.drop_rows(rows, unmarked, UNMARKED_OWNER)
    listed = rows.fields.lengths > 0
    listed[rows.offsets[:-1]] = False
    owners = np.repeat(rows.offsets[:-1], rows.widths)[listed]
    edges = _text_edges(layout, rows.fields[owners], rows.fields[np.flatnonzero(listed)], ends)
    if not ends.lone_nodes:
        return edges
    lone = rows.fields[np.setdiff1d(rows.offsets[:-1], owners)]
    return concat([edges, *ends.nodes(_normalize_ids(lone) if layout.numbered else lone)])


def _market_reader(header: market.Header, ends: Ends) -> Reader:
    if header.layout == "array":
        raise InputError(
            f"{header.file.name} lists every cell, so it is no graph. Save it as coordinate."
        )
    return market.reader(header, partial(_market_edges, header, ends))


def _market_edges(header: market.Header, ends: Ends, rows: Rows) -> Batch:
    cells = market.cells(header, rows)
    if not ends.lone_nodes:
        cells = cells[cells.numbers("row") != cells.numbers("col")]
    one = np.int64(1)  # which also widens the indices to 64 bits
    sources, targets = (Keys(cells.numbers(name) + one) for name in ("row", "col"))
    return ends.count_loops(Batch(source=sources, target=targets))
