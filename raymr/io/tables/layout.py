"""Delimited text with a header row."""

import re
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from raymr.io.storage.files import File
from raymr.io.text import bad_lines
from raymr.io.text.head import MAX_TITLE_LINES, Head, Row, find_column, plain, separated
from raymr.io.text.rows import SPACES, Dialect, Rows

DELIMITERS = ("\t", ",", ";", "|")


@dataclass(frozen=True)
class TableLayout:
    dialect: Dialect
    names: list[str]
    skip: int = 0
    titles: int = 0

    @property
    def description(self) -> str:
        return f"{separated(self.dialect.first)} table{title_note(self.titles)}"


def table_layout(file: File, delimiter: str | None, wanted: str | None = None) -> TableLayout:
    """The header is the first row that is as wide as the table, or that names `wanted`."""
    if file.manifest:
        return TableLayout(result_dialect(file), file.manifest.columns)
    head = Head.of(file)
    delimiter = delimiter or head.delimiter
    usual = "\t" if file.suffix in (".tsv", ".tab") else ","
    spaces = [SPACES] if re.match(rb'"[^"\r\n]*" "', head.block.text) else []  # as R writes them
    candidates = [delimiter] if delimiter else [usual, *DELIMITERS, *spaces]
    return max((_reading(head, plain(d), wanted) for d in candidates), key=itemgetter(0))[1]


def _reading(head: Head, dialect: Dialect, wanted: str | None) -> tuple[list[int], TableLayout]:
    """How well the dialect fits, and the table that it gives."""
    rows = head.rows(dialect)
    start = _header_row(rows, wanted)
    body = rows[start + 1 :]
    names = head.names(rows[start], body) if rows else []
    named = wanted is not None and find_column(wanted, names) is not None
    alike = 2 * sum(len(row.filled) <= len(names) <= len(row.fields) for row in body) >= len(body)
    fit = [named, -start if named else 0, alike and len(names) > 1, len(names)]
    return fit, TableLayout(dialect, names, head.skip_to(body), start)


def _header_row(rows: list[Row], wanted: str | None) -> int:
    top = rows[: MAX_TITLE_LINES + 1]
    if wanted and not wanted.isdecimal():
        return next((n for n, r in enumerate(top) if find_column(wanted, r.fields) is not None), 0)
    wide = [len(row.filled) > 1 for row in rows]
    return wide.index(True) if any(wide[: len(top)]) and 2 * sum(wide) > len(wide) else 0


def result_dialect(file: File) -> Dialect:
    """The dialect of a part that raymr wrote."""
    assert file.manifest
    if file.manifest.format == "csv":
        return plain(",")
    return plain("\t", quotes=file.manifest.quoted, needless_quotes=False)


def title_note(lines: int) -> str:
    return f", {lines} title line{'s' * (lines > 1)} passed over" if lines else ""


def fitting_rows(rows: Rows, least: int, most: int, remedy: str) -> Rows:
    """The rows with an allowed number of fields. Others are bad, unless they are all empty."""
    widths = rows.widths
    if not len(rows) or (least <= widths.min() and widths.max() <= most):
        return rows
    filled = rows.filled_widths()
    fits = (least <= widths) & (filled <= most)
    bad = np.flatnonzero(~fits & (filled > 0))

    def problem(number: int) -> str:
        width = int(widths[bad[number]])
        wanted = least if width < least else most
        return f"has {width} field{'s' * (width != 1)}, not {wanted}. {remedy}"

    bad_lines.reject(rows.block, rows.line_starts[bad], problem)
    return rows.only(fits)
