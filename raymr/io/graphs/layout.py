"""Reading what the sniffer found as edges or as lists. Where both fit, it asks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from raymr.base.errors import InputError
from raymr.base.messages import Flag, Message
from raymr.io.graphs import lists
from raymr.io.graphs.columns import (
    LIST_WORDS,
    EdgeColumns,
    are_whole_numbers,
    pick_edge_columns,
    word_of,
)
from raymr.io.graphs.first_row import FirstRow, read_first_row
from raymr.io.graphs.foreign import refuse_foreign
from raymr.io.graphs.lists import Separators
from raymr.io.graphs.options import EITHER_LAYOUT, EdgeOptions
from raymr.io.text.head import Head, Row, describe_delimiter, plain_dialect
from raymr.io.text.layout import ANY_WIDTH, Layout
from raymr.io.text.numerals import is_number

REMEDY = Message("Mend the line, or pass ", EITHER_LAYOUT, ".")
KONECT_BANNER = re.compile(r"\s*%\s*(sym|asym|bip)\b")
# NetworkX ends each edge with its attributes: `A B {'weight': 3}`.
ATTRIBUTES = re.compile(r"[^\s,{]+([\s,])[^\s,{]+[\s,]\{.*\}")


@dataclass(frozen=True)
class GraphLayout:
    """A row gives an edge from the first of `columns` to each other, or else is a list."""

    table: Layout
    description: str
    columns: tuple[int, ...] = ()
    foreign: bytes = b""  # bytes that no name held at the file's start, and that hint at a list
    listed: bool = False  # the second column holds a list, with commas
    numbered: bool = False  # its names are whole numbers, so `7.0` is 7
    stranger: FirstRow | None = None  # a first row that could be a header
    weight: int | None = None  # the column of the weights
    has_unused_weights: bool = False


def choose_graph_layout(head: Head, options: EdgeOptions, weights_allowed: bool) -> GraphLayout:
    if not options.layout:
        refuse_foreign(head)
    options = _as_the_file_says(head, options)
    first = read_first_row(head, options)
    if not first.sniffed.rows:
        return GraphLayout(first.table, "no edges")
    printed = lists.are_printed_lists(first.lines_below)
    settled = options.layout or _settled_layout(first, options, printed)
    separators = None if settled == "edges" else _list_separators(first, options, settled)
    if printed and settled == "lists" and not separators:
        separators = Separators(first.table.dialect.first, ",")
    if separators:
        dialect = separators.dialect(first.lines_below)
        if printed:
            dialect = replace(dialect, aliases=lists.PRINTED_MARKS + dialect.aliases)
        first = read_first_row(head, options, dialect)
        if not first.sniffed.rows:  # its lines hold only separators
            return GraphLayout(first.table, "no edges")
        _require_one_reading(first, separators, settled)
    has_one_separator = first.table.dialect.first == first.table.dialect.rest
    if has_one_separator and _are_quoted_lists(first, settled):
        table = first.table.with_width(2)
        layout = GraphLayout(table, "owners and quoted lists", (0, 1), listed=True)
    elif (
        separators
        or settled == "lists"
        or (not settled and _are_lists(first, options, weights_allowed))
    ):
        layout = _as_lists(first, options)
    else:
        layout = _as_edges(first, options)
    stranger = first if options.header is None and first.is_stranger else None
    return replace(layout, table=replace(layout.table, remedy=REMEDY), stranger=stranger)


def _as_the_file_says(head: Head, options: EdgeOptions) -> EdgeOptions:
    matches = [ATTRIBUTES.fullmatch(line.fields[0]) for line in head.lines(options.comments)]
    if matches and matches[0] and all(matches):
        delimiter = options.delimiter or matches[0][1]
        return replace(options, layout=options.layout or "edges", delimiter=delimiter)
    if KONECT_BANNER.match(head.above):
        return replace(options, layout=options.layout or "edges")
    return replace(options, delimiter=options.delimiter or head.delimiter)


def _settled_layout(first: FirstRow, options: EdgeOptions, printed: bool) -> str | None:
    """Edges or lists, if that is clear before the rows are looked at."""
    names = first.table.names
    names_columns = options.wanted_columns or options.weight_column
    if names_columns or first.table.dialect.brackets or len(names) > 2:
        return "edges"
    return "lists" if printed or (len(names) == 2 and word_of(names[1]) in LIST_WORDS) else None


def _list_separators(
    first: FirstRow, options: EdgeOptions, settled: str | None
) -> Separators | None:
    found = lists.list_separators(first.lines_below, first.table.dialect.first, bool(settled))
    if not found or not options.delimiter:
        return found
    given = plain_dialect(options.delimiter).first
    fits = given in (found.first.strip(), found.first) or (settled and given == found.rest)
    return found._replace(rival=None) if fits else None


def _require_one_reading(first: FirstRow, separators: Separators, settled: str | None) -> None:
    names = first.table.names
    names_one_parent = names and word_of(names[-1]) in ("parent", "father", "mother")
    if not settled and first.data and (separators.rival or names_one_parent):
        row = max(first.data, key=lambda row: len(row.filled))
        line = first.sniffed.head.line_of(row)
        _ask_about_layout(first, row, row.filled, line.split(separators.rival or separators.first))


def _as_lists(first: FirstRow, options: EdgeOptions) -> GraphLayout:
    table = replace(first.table, least=1, most=ANY_WIDTH, is_surely_header=False)
    owners = "".join(row.fields[0] for row in first.data)
    names = (name for row in first.data for name in row.fields)
    return GraphLayout(
        table,
        f"lists like {f'A{table.dialect.first}B{table.dialect.rest}C'!r}{table.notes}",
        foreign=bytes(byte for byte in b", \t" if chr(byte) not in owners),
        numbered=are_whole_numbers(names, options.missing),
    )


def _as_edges(first: FirstRow, options: EdgeOptions) -> GraphLayout:
    table = first.table
    head = first.sniffed.head
    picked = EdgeColumns([0, 1], None, has_unused_weights=False)
    description = f"{describe_delimiter(table.dialect.first)} edges{table.notes}"
    if table.names or options.wanted_columns or options.weight_column:
        names = table.names or [str(number + 1) for number in range(max(table.most, 2))]
        picked = pick_edge_columns(head.file.name, names, options)
        description += ", columns " + " and ".join(names[column] for column in picked.ends)
        if picked.weight is not None:
            description += f", weighted by {names[picked.weight]}"
    columns = picked.ends
    has_commas = "," in table.dialect.first or re.search(b',|"', head.block.text)
    ends = (row.fields[number] for row in first.data for number in columns if row.fields[number:])
    most = ANY_WIDTH if options.layout else max(table.most, 2)
    return GraphLayout(
        replace(table, least=max(picked.all) + 1, most=most),
        description,
        tuple(columns),
        foreign=b"" if options.layout or table.names or has_commas else b",",
        numbered=are_whole_numbers(ends, options.missing),
        weight=picked.weight,
        has_unused_weights=picked.has_unused_weights,
    )


def _are_quoted_lists(first: FirstRow, settled: str | None) -> bool:
    """`A,"B,C"`, which is how a spreadsheet saves both a list and a name with a comma."""
    rows = first.data
    quoted = [row for row in rows if "," in "".join(row.fields[1:])]
    if settled == "edges" or not quoted or any(len(row.filled) > 2 for row in rows):
        return False
    split = [[row.fields[0], *map(str.strip, row.fields[1].split(","))] for row in quoted]
    if not settled and lists.look_like_lists(split, [row.fields[0] for row in rows]):
        _ask_about_layout(first, quoted[0], split[0], quoted[0].fields)
    return settled == "lists"


def _are_lists(first: FirstRow, options: EdgeOptions, weights_allowed: bool) -> bool:
    """Decide for rows that have one separator throughout, by their widths."""
    rows = first.data
    head = first.sniffed.head
    widths = [max(len(row.filled), min(len(row.fields), 2)) for row in rows]
    odd = next((row for row, width in zip(rows, widths, strict=True) if width != 2), None)
    if odd is None:
        return False
    if max(widths) == 1:
        raise InputError(
            f"{head.place(odd)}: {odd.fields[0]!r:.60} is one name, but an edge has two. "
            "Name what separates them with ",
            Flag("delimiter"),
            ".",
        )
    if len(set(widths)) == 1:
        are_numbers = all(is_number(field) for row in rows for field in row.filled)
        if re.search(r"^\s*%", head.above, re.MULTILINE) or (weights_allowed and are_numbers):
            return False
    elif not all(len(row.fields) == 3 for row in rows):  # which are edges, some without a weight
        if 2 * widths.count(2) > len(rows):
            if options.allowed_bad_lines:
                return False
        elif _hold_only_nodes([row.filled for row in rows]):
            return True
    _ask_about_layout(first, odd, odd.filled, odd.filled)


def _hold_only_nodes(rows: Sequence[list[str]]) -> bool:
    """An owner has one row, and its list holds names like the owners, with no times or tags."""
    if len({row[0] for row in rows}) < 0.9 * len(rows):
        return False
    ends = {name for row in rows for name in row[:2]}
    further = [name for row in rows for name in row[2:] if name]
    shapes = set(map(_shape, ends))
    if sum(_shape(name) not in shapes for name in further) > 0.1 * len(further):
        return False
    # Among the first rows of a large graph, few numbers come twice.
    is_evident = min(map(len, rows)) == 1 or all(map(is_number, further))
    return is_evident or not ends.isdisjoint(further)


def _shape(name: str) -> str:
    if name.isdecimal():
        return "time" if len(name) >= 10 else "id"
    if is_number(name):
        return "amount"
    return "name" if name[:1].isalnum() else name[:1]


def _ask_about_layout(first: FirstRow, row: Row, names: list[str], ends: list[str]) -> NoReturn:
    owner, *listed = names or [""]
    edge = " -> ".join(end.strip() for end in ends[:2])
    as_edge = f"the edge {edge:.100}" if len(ends) > 1 else "half an edge"
    if len(ends) > 2:
        as_edge += " with more columns"
    raise InputError(
        f"{first.sniffed.head.place(row)} could be {as_edge}, or {owner:.40}'s list of "
        f"{listed!r:.100}. ",
        REMEDY,
    )
