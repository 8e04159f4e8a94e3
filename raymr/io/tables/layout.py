"""Reading what the sniffer found as a table: its header, its names and its decimal mark."""

import re
from dataclasses import replace
from statistics import mode

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.io.storage.files import File
from raymr.io.tables.numbers import DecimalMark
from raymr.io.tables.schema import Types
from raymr.io.tables.table_file import Header
from raymr.io.text.head import Head
from raymr.io.text.header import Verdict
from raymr.io.text.layout import ANY_WIDTH, Layout
from raymr.io.text.numerals import has_decimal_comma
from raymr.io.text.sniffer import Sniffed

BLANK_LINE = re.compile(rb"(\r\n|\r|\n)[ \t]*\1")


def table_layout(sniffed: Sniffed, header: bool | None) -> Layout:
    """Unless the first row shows that it is data, a table has a header."""
    if not sniffed.rows:
        return sniffed.layout(has_header=False)
    if header is False:
        sniffed = sniffed.without_titles()
    _require_several_columns(sniffed)
    if header is None and sniffed.verdict is Verdict.EITHER:
        sniffed.ask_about_header("a row like the others")
    has_header = sniffed.verdict is not Verdict.DATA if header is None else header
    layout = sniffed.layout(has_header)
    widths = [len(row.fields) for row in (sniffed.top, *sniffed.body)]
    if not has_header:
        return layout.with_width(mode(widths))
    # Columns without a name may follow the last one that has one.
    return layout.with_width(max(layout.least, min(widths)))


def _require_several_columns(sniffed: Sniffed) -> None:
    """A first line of one field may be a title, or show that the delimiter is only text."""
    head = sniffed.head
    first = sniffed.rows[0]
    is_settled = sniffed.options.delimiter or head.delimiter or sniffed.has_wanted_names
    has_lone_title = sniffed.titles == 1 and len(first.fields) == 1
    if is_settled or not has_lone_title or sniffed.verdict is Verdict.HEADER:
        return
    if not BLANK_LINE.search(head.block.text[: sniffed.top.offset - head.block.offset]):
        raise InputError(
            f"{head.place(first)}: {first.fields!r:.100} could be a title, or the header of a "
            f"single column. Pass delimiter={sniffed.dialect.first!r}, or another delimiter for "
            "a single column."
        )


def result_layout(file: File) -> Layout:
    """Its fields are taken as they stand. Plain tuples are as wide as the first of them."""
    layout = Layout.of_result(file)
    if layout.most == ANY_WIDTH:
        rows = Head.of(file).rows(layout.dialect)
        layout = layout.with_width(len(rows[0].fields) if rows else 0)
    return replace(layout, dialect=replace(layout.dialect, trim=False, blank_lines=True))


def header_of(sniffed: Sniffed, layout: Layout) -> Header | None:
    if not sniffed.rows:
        return None
    rows = (row.fields for row in sniffed.body if row.filled != sniffed.names)
    recurs = any(
        name and name == value
        for row in rows
        for name, value in zip(layout.names, row, strict=False)
    )
    return Header(layout.names, layout.is_surely_header, recurs)


def find_decimal_mark(sniffed: Sniffed, layout: Layout, asked: Types) -> DecimalMark:
    """Between semicolons any field may show it, and elsewhere only a column typed as numbers."""
    rows = sniffed.data(bool(layout.names))
    if layout.dialect.first == ";":
        has_commas = any(has_decimal_comma(field) for row in rows for field in row.fields)
        return DecimalMark.COMMA if has_commas else DecimalMark.EITHER
    kinds = enumerate(asked.get(name, pa.null()) for name in column_names(layout))
    columns = [n for n, kind in kinds if pa.types.is_floating(kind) or pa.types.is_decimal(kind)]
    values = (row.fields[number] for row in rows for number in columns if row.fields[number:])
    return DecimalMark.COMMA if any(map(has_decimal_comma, values)) else DecimalMark.POINT


def column_names(layout: Layout) -> list[str]:
    """A third column without a name is `column_3`, and a second `id` is `id_2`."""
    given = layout.names[: layout.least]
    padded = [*given, *[""] * (layout.least - len(given))]
    reserved = set(padded)
    keeps_empty_names = layout.is_exact and bool(layout.names)
    names: dict[str, None] = {}
    for place, name in enumerate(padded, 1):
        stem = name if name or keeps_empty_names else f"column_{place}"
        unique = stem
        number = 1
        while unique in names or (unique != name and unique in reserved):
            number += 1
            unique = f"{stem}_{number}"
        names[unique] = None
    return list(names)
