"""Quotes in a table that may not be CSV's own."""

from collections.abc import Sequence

import numpy as np

from raymr.base.errors import InputError
from raymr.base.messages import Flag, Message
from raymr.io.text import bad_lines
from raymr.io.text.blocks import LINE_END, line_number
from raymr.io.text.fields import QUOTE, were_quoted
from raymr.io.text.numerals import Kind, kind_of
from raymr.io.text.rows import Dialect, Rows

REMEDY = Message("Close it, or see ", Flag("quote", None), " and ", Flag("escape"), ".")


def without_backslashes(rows: Rows, dialect: Dialect) -> Rows:
    """A field such as `"say \\"hi\\""` is no CSV, and would be read with all its marks."""
    raw, fields = rows.block.raw, rows.fields
    if dialect.backslashes or b"\\" not in raw or b'\\"' not in raw:
        return rows
    opened = np.flatnonzero((fields.data[fields.starts] == QUOTE) & ~were_quoted(fields))
    odd = [n for n in opened.tolist() if b'\\"' in raw[fields.starts[n] : fields.ends[n]]]
    is_bad = np.isin(np.arange(len(rows)), np.searchsorted(rows.offsets, odd, "right") - 1)
    problem = "has a backslash before a quote. If that escapes it, pass escape='\\\\'."
    return bad_lines.drop_rows(rows, is_bad, problem)


def refuse_stray(rows: Rows, delimiter: str, width: int, numeric: Sequence[int]) -> None:
    """Two stray quotes make one row of the lines between them, each of which is a whole row."""
    least = 2 if numeric or delimiter == "\t" else 3  # two lines of prose often have a comma each
    if width == 1 or not len(rows):
        return
    block, starts = rows.block, rows.line_starts
    marks = np.flatnonzero(block.data[: block.size] == delimiter.encode()[0])
    counts = np.diff(np.searchsorted(marks, np.append(starts, rows.used)))
    for row in np.flatnonzero(counts >= least * (width - 1)).tolist():
        end = rows.fields.ends[rows.offsets[row + 1] - 1]
        lines = LINE_END.split(block.raw[starts[row] : end])
        cut = [line.decode(errors="replace").split(delimiter) for line in lines if line]
        if len(cut) > 1 and all(_is_row(fields, width, numeric) for fields in cut):
            number = line_number(block.file, block.offset + int(starts[row]))
            raise InputError(
                f"{block.file.name} line {number} "
                f"could be one row with line ends inside quotes, or {len(cut)} rows with stray "
                """quotes. Pass quote='"' for the first, or """,
                Flag("quote", None),
                ".",
            )


def _is_row(fields: list[str], width: int, numeric: Sequence[int]) -> bool:
    values = (fields[number].strip() for number in numeric if number < width)
    return len(fields) == width and all(kind_of(value) is not Kind.WORD for value in values)
