"""Rows and tables as batches of edges."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.messages import Flag, Message
from raymr.columns.arrow import from_numpy, to_numpy
from raymr.columns.batch import Batch
from raymr.columns.keys import Keys
from raymr.columns.numbers import parse_integers
from raymr.columns.texts import Texts, count_bytes
from raymr.engine.chunks import concat
from raymr.io.graphs.columns import EdgeColumns, pick_edge_columns, require_same_ends
from raymr.io.graphs.ends import Ends
from raymr.io.graphs.first_row import FirstRow
from raymr.io.graphs.ids import TEXT, id_type
from raymr.io.graphs.layout import REMEDY, GraphLayout, choose_graph_layout
from raymr.io.graphs.options import EdgeOptions
from raymr.io.graphs.weights import weights_of_column, weights_of_text
from raymr.io.matrices import market
from raymr.io.matrices.values import reals
from raymr.io.readers import Reader, TextReader
from raymr.io.source import Paths, Source
from raymr.io.storage.files import File
from raymr.io.tables.parquet import is_parquet
from raymr.io.tables.source import one_file_reader
from raymr.io.tables.table_file import WholeTableOptions
from raymr.io.tables.values import are_plain_integers, as_names
from raymr.io.text import bad_lines
from raymr.io.text.fields import trim_spaces
from raymr.io.text.head import Head
from raymr.io.text.layout import ANY_WIDTH, Layout
from raymr.io.text.rows import Rows
from raymr.kernels.compiled import Array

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
        self._end_types: dict[str, list[pa.DataType]] = {}  # of the files that state them
        self.has_unused_weights = False
        self._strangers: list[FirstRow] = []

    @property
    def id_type(self) -> pa.DataType:
        by_file = (self._end_types.get(reader.file.name, [TEXT]) for reader in self.readers)
        return id_type(chain.from_iterable(by_file))

    def look_up(self) -> None:
        self.has_unused_weights = False
        self._end_types.clear()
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
            if names := file.columns or file.manifest.columns:
                kinds = file.manifest.types_by_name
                self._end_types[file.name] = [kinds.get(names[n], TEXT) for n in layout.columns]
        else:
            head = Head.of(file, options.comments)
            if header := market.read_header(head):
                return _market_reader(header, options, ends)
            layout = choose_graph_layout(head, options, weights_allowed)
        if names := layout.table.names:
            used = EdgeColumns(list(layout.columns), layout.weight, False).all
            self._columns[file.name] = names, [names[number] for number in used]
        if layout.stranger:
            self._strangers.append(layout.stranger)
        if layout.has_unused_weights:
            self.has_unused_weights = True
        convert = partial(
            _row_edges if layout.columns else _list_edges, replace(layout, stranger=None), ends
        )
        return layout.table.reader(file, layout.description, convert)

    def _pick_ends(self, file: File, schema: pa.Schema) -> list[str]:
        picked = pick_edge_columns(file.name, schema.names, self.options)
        used = [schema.names[number] for number in picked.all]
        self._columns[file.name] = schema.names, used
        if is_parquet(file) or file.manifest:
            self._end_types[file.name] = [schema.types[number] for number in picked.ends]
        if picked.has_unused_weights:
            self.has_unused_weights = True
        return used


def table_edges(ends: Ends, table: pa.Table) -> Batch:
    """Edges from the first column to the others, which may hold lists. Weights come last."""
    sources, *others = (column.combine_chunks() for column in table.columns)
    weights = weights_of_column(others.pop()) if ends.weighted else None
    return concat([_arrow_edges(sources, other, weights, ends) for other in others])


def _arrow_edges(owners: pa.Array, targets: pa.Array, weights: Array | None, ends: Ends) -> Batch:
    if ends.missing is None and all(map(are_plain_integers, (owners, targets))):
        sources, numbers = (to_numpy(end).astype(np.int64) for end in (owners, targets))
        return ends.between_numbers(sources, numbers, weights)
    return _listed_edges(as_names(owners), targets, weights, ends)


def _listed_edges(sources: Texts, targets: pa.Array, weights: Array | None, ends: Ends) -> Batch:
    sources = trim_spaces(sources)
    lone = []
    if pa.types.is_list(targets.type) or pa.types.is_large_list(targets.type):
        sizes = targets.value_lengths().fill_null(0).to_numpy()
        lone = ends.nodes(sources[sizes == 0])
        sources = sources[np.repeat(np.arange(len(sizes)), sizes)]
        weights = None if weights is None else weights.repeat(sizes)
        targets = targets.flatten()
    return concat([ends.edges(sources, trim_spaces(as_names(targets)), weights), *lone])


def _result_layout(file: File, options: EdgeOptions) -> GraphLayout:
    assert file.manifest
    names = list(file.columns or file.manifest.columns)
    asked = [*options.wanted_columns, *filter(None, [options.weight_column])]
    if not names and not all(map(str.isdecimal, asked)):
        raise InputError(f"{file.name} has no column names. Name its columns by numbers from 1.")
    if not names and asked:
        names = [str(number + 1) for number in range(max(3, *map(int, asked)))]
    picked = EdgeColumns([0, 1], None, has_unused_weights=False)
    if names:
        picked = pick_edge_columns(file.name, names, options)
    columns = tuple(picked.ends)
    kinds = file.manifest.schema.types if file.manifest.schema else []
    floats = any(pa.types.is_floating(kind) for n, kind in enumerate(kinds) if n in columns)
    table = replace(
        Layout.of_result(file), least=max(picked.all) + 1, most=ANY_WIDTH, remedy=REMEDY
    )
    is_listed = options.layout == "lists"
    return GraphLayout(
        table,
        "a raymr result, as edges",
        columns,
        listed=is_listed,
        numbered=floats,
        weight=picked.weight,
        has_unused_weights=picked.has_unused_weights,
    )


def _row_edges(layout: GraphLayout, ends: Ends, rows: Rows) -> Batch:
    if layout.foreign:
        rows = bad_lines.drop_rows(rows, rows.column(1).holds(layout.foreign), LIKE_A_LIST)
    sources, *others = (rows.column(number) for number in layout.columns)
    weights = None if layout.weight is None else weights_of_text(rows.column(layout.weight))
    if layout.listed:
        from pyarrow import compute

        return _listed_edges(sources, compute.split_pattern(others[0].to_arrow(), ","), None, ends)
    return concat([_text_edges(layout, sources, targets, ends, weights) for targets in others])


def _text_edges(
    layout: GraphLayout, sources: Texts, targets: Texts, ends: Ends, weights: Array | None = None
) -> Batch:
    if not layout.numbered:
        return ends.edges(sources, targets, weights)
    (starts, are_starts), (stops, are_stops) = parse_integers(sources), parse_integers(targets)
    if ends.missing is None and are_starts.all() and are_stops.all():
        return ends.between_numbers(starts, stops, weights)
    return ends.edges(_normalize_ids(sources), _normalize_ids(targets), weights)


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


def _market_reader(header: market.Header, options: EdgeOptions, ends: Ends) -> Reader:
    has_weights = header.field not in ("pattern", "complex")
    if ends.weighted and not (has_weights and options.weight_column in ("3", "value", "weight")):
        raise InputError(
            f"{header.file.name} has weights only if its cells have real values, as ",
            Flag("weight", 3),
            ".",
        )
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
    weights = cells.numbers("value").astype(np.float64) if ends.weighted else None
    return ends.between(sources, targets, weights)
