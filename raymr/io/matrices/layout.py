"""Deciding how a matrix's text is laid out. Where two readings fit, it asks."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise

from raymr.engine.errors import InputError
from raymr.io.matrices.options import MatrixOptions
from raymr.io.matrices.values import COMPLEX
from raymr.io.tables.layout import title_note
from raymr.io.text.head import (
    HEAD_ROWS,
    MAX_TITLE_LINES,
    SHEET_ERROR,
    Head,
    Row,
    plain,
    require_column,
    separated,
)
from raymr.io.text.rows import SPACES, Dialect

PAIRED = Dialect(",", SPACES, aliases=(("，", ","),))  # `i,j v`
# `"i,j" v` from a spreadsheet, or `(i, j) v` as scipy and MATLAB print it.
WRAPPED = replace(PAIRED, aliases=(*PAIRED.aliases, ('"', ""), ("(", ""), (")", "")))
# No number, but no column name either: a line of these is a bad row, and must not pass as a header.
SPOILT = re.compile(rf"\W*\d[\W\d]*|NA|{SHEET_ERROR}")
CELL_WORDS = ("row rows i r", "col cols column j c", "value values val v x data")
# Up to this many lines, three columns of small whole numbers may well be a typed grid.
SHORT_FILE = 20


@dataclass(frozen=True)
class Layout:
    """`columns` are a cell's row, column and value. A grid has none, and drops `labels` fields."""

    description: str
    dialect: Dialect
    skip: int = 0
    columns: tuple[int, ...] = (0, 1, 2)
    width: int = 3
    labels: int = 0


def choose_layout(head: Head, options: MatrixOptions) -> Layout:
    dialect = replace(_dialect(head, options), comments=options.comments)
    rows = head.rows(dialect)
    titles, names = _header(head, rows, options.header)
    body = rows[titles + bool(names) :]
    width = max(len(names), len(body[0].filled)) if body else 3
    note = ", header" * bool(names) + title_note(titles)
    layout = Layout("", dialect, head.skip_to(body), width=width)
    labels = int(_has_labels(names, body))
    if (
        not options.layout
        and (head.file.suffix == ".mtx" or _starts_with_sizes(head, body, dialect))
        and body
    ):
        raise InputError(
            f"{head.place(body[0])} could be a cell, or the size line of Matrix Market without its "
            "banner. Put '%%MatrixMarket matrix coordinate real general' above it, or pass "
            "--layout cells."
        )

    if columns := _named_columns(head, names or [str(n + 1) for n in range(width)], options):
        layout = replace(layout, columns=columns)
    elif _is_grid(head, body, width, labels, options, paired=dialect.first != dialect.rest):
        description = f"{separated(dialect.first)} grid{note}{', row labels' * labels}"
        return replace(layout, description=description, columns=(), labels=labels)
    else:
        layout = replace(layout, columns=(labels, labels + 1, labels + 2), width=labels + 3)
    like = f"i{dialect.first}j{dialect.rest}v"
    return replace(layout, description=f"cells like {like!r}{note}")


def _starts_with_sizes(head: Head, body: list[Row], dialect: Dialect) -> bool:
    """The first row has the largest indices, and the number of the others."""
    if dialect.first not in (SPACES, "\t") or len(body) < 3 or len(body[0].fields) != 3:
        return False
    (height, width, count), rest = map(_index, body[0].fields), [row.fields for row in body[1:]]
    inside = all(0 < _index(row[0]) <= height and 0 < _index(row[:2][-1]) <= width for row in rest)
    is_all = head.whole and len(body) < HEAD_ROWS - MAX_TITLE_LINES
    return inside and (count == len(rest) if is_all else len(rest) <= count <= height * width)


def _is_value(text: str) -> bool:
    return bool(COMPLEX.fullmatch(text.replace("\u2212", "-")))


def _has_labels(names: list[str], body: list[Row]) -> bool:
    """The first column holds row labels, or is a sheet's empty margin."""
    firsts = [row.fields[0] for row in body]
    if names and body:
        return not names[0] or (len(names) > 1 and not any(map(_is_value, firsts)))
    return len(body) > 1 and not any(firsts)


def _dialect(head: Head, options: MatrixOptions) -> Dialect:
    lines = [line.fields[0].replace("，", ",") for line in head.lines(options.comments)]
    lines = [line for line in lines if re.match(r'[\s"(]*[-+\u2212.]*\d', line)] or lines

    def most(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in lines) > len(lines)

    if options.layout != "grid" and most(r"^[-+]?\d+\s*,\s*[-+]?\d+\s+[^\s,;|]\S*$"):
        return PAIRED
    if options.layout != "grid" and most(r'^("\d+, ?\d+"|\(\d+, ?\d+\))\s+[^\s,;|()]+$'):
        return WRAPPED
    found = next((s for s in ";|," if most(re.escape(s))), None)
    gaps = any(re.search(r"\S +\S|\t\t|^\t", line) for line in lines)
    tabs = "\t" if most("\t") and not gaps else SPACES
    found = tabs if found == "," and most(r"\d\t") else found or tabs
    dialect = plain(options.delimiter or head.delimiter or found)
    if dialect.first == ";":
        if any("," in line for line in lines) and any(re.search(r"\.\d{3}\b", x) for x in lines):
            raise InputError(
                f"{head.file.name} has numbers with commas and with points, so 1.234 could be "
                "a thousand or one. Save it without thousands separators."
            )
        return replace(dialect, aliases=((",", "."),))
    return replace(dialect, aliases=PAIRED.aliases) if dialect.first == "," else dialect


def _header(head: Head, rows: list[Row], header: bool | None) -> tuple[int, list[str]]:
    """The number of title lines, and the column names if there are any."""
    if header is False or not rows:
        return 0, []
    numeric = [
        any(_is_value(field) or SPOILT.fullmatch(field) for field in row.fields)
        for row in rows[: MAX_TITLE_LINES + 2]
    ]
    first = numeric.index(True) if any(numeric) else 1
    body = rows[first:]
    names = head.names(rows[first - 1], body) if first else []
    if not body:
        return first - 1, names
    named_above = bool(names) and len(body[0].filled) <= len(names) <= len(body[0].fields)
    if (header and not first) or (not named_above and _numbers_are_names(head, body, header)):
        return first, head.names(body[0], body[1:])
    return (first - 1, names) if named_above else (first, [])


def _numbers_are_names(head: Head, rows: list[Row], header: bool | None) -> bool:
    """Whether the first row that holds numbers is a header, such as pandas writes."""
    corner, *names = top = rows[0].filled
    labels = [row.fields[0] for row in rows[1:]]
    if not corner and (any(labels) or not labels):
        numbered = _count_up(names, 0) or _count_up(names, 1) or _count_up(labels, 0)
        if numbered or not any(map(_is_value, labels)):
            return True
    elif corner[:1].isalpha() and not _is_value(corner):
        if corner in labels or not labels:
            return False
    elif not (labels and _count_up(top, 0) and all("." in field for field in rows[1].filled)):
        return False
    if not header:
        raise InputError(
            f"{head.place(rows[0])} could be a header with the names {top!r:.100}, or the "
            "matrix's first row. Pass --header or --no-header."
        )
    return True


def _count_up(names: list[str], start: int) -> bool:
    return len(names) > 1 and names == [str(start + n) for n in range(len(names))]


def _named_columns(head: Head, names: list[str], options: MatrixOptions) -> tuple[int, ...]:
    if options.wanted_columns:
        return tuple(require_column(head.file.name, name, names) for name in options.wanted_columns)
    return () if options.layout == "grid" else cell_columns(names)


def cell_columns(names: list[str]) -> tuple[int, ...]:
    """The row, column and value among these names, if they are known ones."""
    words = [re.sub(r"[\s_.]*(index|idx|id)$", "", name.lower()) for name in names]
    found = [[n for n, word in enumerate(words) if word in w.split()] for w in CELL_WORDS]
    return tuple(own[0] for own in found) if all(len(own) == 1 for own in found) else ()


def _is_grid(
    head: Head, body: list[Row], width: int, labels: int, options: MatrixOptions, paired: bool
) -> bool:
    if options.layout or paired or not body:
        return options.layout == "grid"
    pairs = [tuple(row.fields[labels : labels + 2]) for row in body if len(row.filled) == width]
    widths = [len(row.filled) - labels for row in body]
    cells = [(_index(pair[0]), _index(pair[-1])) for pair in pairs if pair]
    if width - labels != 3 or any(min(cell) < 0 for cell in cells):
        return 2 * widths.count(3) <= len(body) or not _mostly_indices(pairs)
    short = head.whole and len(body) <= SHORT_FILE
    repeated = len(set(cells)) < len(cells)
    beyond = short and max(map(max, cells), default=0) >= len(body) + options.base
    as_reals = any("." in index for pair in pairs for index in pair)
    if as_reals and (repeated or beyond):
        return True
    if any(min(cell) < options.base for cell in cells):
        ordered = any(all(a[::way] < b[::way] for a, b in pairwise(cells)) for way in (1, -1))
        if repeated or (short and not ordered):
            return True
        remedy = "--layout grid, or --layout cells with --index-base 0"
    elif beyond or as_reals:
        remedy = "--layout grid or --layout cells"
    else:
        return False
    row, col, *value = body[0].fields[labels:]
    raise InputError(
        f"{head.place(body[0])} could be the cell {row:.30},{col:.30} with the value "
        f"{''.join(value):.30}, or a row of a grid with 3 columns. Pass {remedy}."
    )


def _index(text: str) -> int:
    """-1 if the text cannot be an index."""
    if not re.fullmatch(r"\+?\d{1,30}(\.\d*(e\+?[01]?\d)?)?", text, re.IGNORECASE):
        return -1
    return int(number) if (number := Decimal(text)) == int(number) else -1


def _mostly_indices(pairs: list[tuple[str, ...]]) -> bool:
    """A long list of cells with a slip in it is still not a grid."""
    good = sum(all(map(str.isdecimal, pair)) for pair in pairs)
    return (len(pairs) > SHORT_FILE and good >= 0.95 * len(pairs)) or good == len(pairs)
