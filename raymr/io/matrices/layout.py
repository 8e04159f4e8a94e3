"""Reading what the sniffer found as a matrix's cells or as a grid. Where both fit, it asks."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from raymr.base.errors import InputError
from raymr.base.messages import Flag, Message
from raymr.io.matrices.options import MatrixOptions
from raymr.io.text.head import (
    HEAD_ROWS,
    MAX_TITLE_LINES,
    SHEET_ERROR,
    Head,
    Row,
    describe_delimiter,
    require_column,
)
from raymr.io.text.header import counts_up
from raymr.io.text.layout import Layout
from raymr.io.text.numerals import is_complex, read_index
from raymr.io.text.rows import SPACES, Dialect
from raymr.io.text.sniffer import Sniffed, Sniffer

PAIRED = Dialect(",", SPACES, aliases=(("，", ","),))  # `i,j v`
# `"i,j" v` from a spreadsheet, or `(i, j) v` as scipy and MATLAB print it.
WRAPPED = replace(PAIRED, aliases=(*PAIRED.aliases, ('"', ""), ("(", ""), (")", "")))
PAIRED_FORMS = {
    r"[-+]?\d+\s*,\s*[-+]?\d+\s+[^\s,;|]\S*": PAIRED,
    r'("\d+, ?\d+"|\(\d+, ?\d+\))\s+[^\s,;|()]+': WRAPPED,
}
# No number, but no column name either: a line of these is a bad row, and must not pass as a header.
SPOILT = re.compile(rf"\W*\d[\W\d]*|NA|{SHEET_ERROR}")
CELL_WORDS = ("row rows i r", "col cols column j c", "value values val v x data")
# Up to this many lines, three columns of small whole numbers may well be a typed grid.
SHORT_FILE = 20


@dataclass(frozen=True)
class MatrixLayout:
    """`columns` are a cell's row, column and value. A grid has none, and drops `labels` fields."""

    table: Layout
    description: str
    columns: tuple[int, ...] = (0, 1, 2)
    labels: int = 0


def choose_matrix_layout(head: Head, options: MatrixOptions) -> MatrixLayout:
    sniffed = _sniff_matrix(head, options)
    if options.header is False:
        sniffed = sniffed.without_titles()
    has_header = _has_header(sniffed) if options.header is None else options.header
    table = sniffed.layout(has_header)
    body = sniffed.data(has_header)
    dialect = table.dialect
    names = list(table.names)
    width = max(table.most, len(body[0].filled)) if body else 3
    labels = int(_has_labels(names, body))
    may_have_sizes = head.file.suffix == ".mtx" or _starts_with_sizes(head, body, dialect)
    if not options.layout and body and may_have_sizes:
        raise InputError(
            f"{head.place(body[0])} could be a cell, or the size line of Matrix Market without its "
            "banner. Put '%%MatrixMarket matrix coordinate real general' above it, or pass ",
            Flag("layout", "cells"),
            ".",
        )
    columns = _named_columns(head, names or [str(n + 1) for n in range(width)], options)
    is_paired = dialect.first != dialect.rest
    if not columns and _is_grid(head, body, width, labels, options, is_paired):
        description = f"{describe_delimiter(dialect.first)} grid{table.notes}"
        if labels:
            description += ", row labels"
        table = replace(table.with_width(width), remedy="A grid's rows are equally long.")
        return MatrixLayout(table, description, (), labels)
    if not columns:
        columns = labels, labels + 1, labels + 2
        width = labels + 3
    like = f"i{dialect.first}j{dialect.rest}v"
    table = replace(table.with_width(width), remedy="A cell is a row, a column and a value.")
    return MatrixLayout(table, f"cells like {like!r}{table.notes}", columns)


def _starts_with_sizes(head: Head, body: list[Row], dialect: Dialect) -> bool:
    """The first row has the largest indices, and the number of the others."""
    if dialect.first not in (SPACES, "\t") or len(body) < 3 or len(body[0].fields) != 3:
        return False
    height, width, count = map(read_index, body[0].fields)
    rest = [row.fields for row in body[1:]]
    inside = all(
        0 < read_index(row[0]) <= height and 0 < read_index(row[:2][-1]) <= width for row in rest
    )
    is_all = head.whole and len(body) < HEAD_ROWS - MAX_TITLE_LINES
    return inside and (count == len(rest) if is_all else len(rest) <= count <= height * width)


def _has_labels(names: list[str], body: list[Row]) -> bool:
    """The first column holds row labels, or is a sheet's empty margin."""
    firsts = [row.fields[0] for row in body]
    if names and body:
        return not names[0] or (len(names) > 1 and not any(map(is_complex, firsts)))
    return len(body) > 1 and not any(firsts)


def _sniff_matrix(head: Head, options: MatrixOptions) -> Sniffed:
    sniffer = Sniffer(head, options, by_hand=True, comments=options.comments)
    lines = [line.replace("，", ",") for line in sniffer.lines if re.match(r'[\s"(]*[-+]?\d', line)]
    if options.layout != "grid":
        for pattern, dialect in PAIRED_FORMS.items():
            if 2 * sum(bool(re.fullmatch(pattern, line)) for line in lines) > len(lines):
                return sniffer.read(dialect)
    sniffed = sniffer.sniff()
    if sniffed.dialect.first != ";":
        return sniffed
    if any("," in line for line in lines) and any(re.search(r"\.\d{3}\b", line) for line in lines):
        raise InputError(
            f"{head.file.name} has numbers with commas and with points, so 1.234 could be "
            "a thousand or one. Save it without thousands separators."
        )
    return sniffer.read(replace(sniffed.dialect, aliases=((",", "."),)))


def _has_header(sniffed: Sniffed) -> bool:
    """A row with numbers may be a header too, such as pandas writes."""
    if not sniffed.rows:
        return False
    top = sniffed.top.filled
    corner, *names = top
    if not any(is_complex(field) or SPOILT.fullmatch(field) for field in top):
        return True
    labels = [row.fields[0] for row in sniffed.body]
    if not corner and (any(labels) or not labels):
        is_numbered = counts_up(names, 0) or counts_up(names, 1) or counts_up(labels, 0)
        if is_numbered or not any(map(is_complex, labels)):
            return True
    elif corner[:1].isalpha() and not is_complex(corner):
        if corner in labels or not labels:
            return False
    elif not (labels and counts_up(top, 0) and all("." in text for text in sniffed.body[0].filled)):
        return False
    sniffed.ask_about_header("the matrix's first row")


def _named_columns(head: Head, names: list[str], options: MatrixOptions) -> tuple[int, ...]:
    if options.wanted_columns:
        return tuple(require_column(head.file.name, name, names) for name in options.wanted_columns)
    return () if options.layout == "grid" else cell_columns(names)


def cell_columns(names: list[str]) -> tuple[int, ...]:
    """The row, column and value among these names, if they are known ones."""
    words = [re.sub(r"[\s_.]*(index|idx|id)$", "", name.lower()) for name in names]
    found = [[n for n, word in enumerate(words) if word in w.split()] for w in CELL_WORDS]
    if any(len(candidates) != 1 for candidates in found):
        return ()
    return tuple(candidates[0] for candidates in found)


def _is_grid(
    head: Head, body: list[Row], width: int, labels: int, options: MatrixOptions, paired: bool
) -> bool:
    if options.layout or paired or not body:
        return options.layout == "grid"
    full = [row for row in body if len(row.filled) == width]
    pairs = [tuple(row.fields[labels : labels + 2]) for row in full]
    widths = [len(row.filled) - labels for row in body]
    cells = [(read_index(pair[0]), read_index(pair[-1])) for pair in pairs if pair]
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
        remedy = Message(
            Flag("layout", "grid"),
            ", or ",
            Flag("layout", "cells"),
            " with ",
            Flag("index_base", 0),
        )
    elif beyond or as_reals:
        remedy = Message(Flag("layout", "grid"), " or ", Flag("layout", "cells"))
    else:
        return False
    row, col, *value = full[0].fields[labels:]
    raise InputError(
        f"{head.place(full[0])} could be the cell {row:.30},{col:.30} with the value "
        f"{''.join(value):.30}, or a row of a grid with 3 columns. Pass ",
        remedy,
        ".",
    )


def _mostly_indices(pairs: list[tuple[str, ...]]) -> bool:
    """A long list of cells with a slip in it is still not a grid."""
    good = sum(all(map(str.isdecimal, pair)) for pair in pairs)
    return (len(pairs) > SHORT_FILE and good >= 0.95 * len(pairs)) or good == len(pairs)
