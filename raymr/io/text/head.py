"""The start of a text file, from which its layout is decided."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from raymr.base.errors import InputError
from raymr.base.messages import Flag, Message
from raymr.base.units import KB, MB
from raymr.columns.texts import SLACK
from raymr.io.storage.files import File
from raymr.io.text.blocks import LINE_END, TextBlock, first_blocks, line_number
from raymr.io.text.fields import split_fields, were_quoted
from raymr.io.text.numerals import SHEET_ERRORS
from raymr.io.text.rows import SPACES, Dialect

HEAD_ROWS = 500
# The head grows in steps of the first size. Once it has the second, a few lines are enough.
MIN_HEAD_BYTES, MAX_HEAD_BYTES, MIN_HEAD_LINES = 64 * KB, 1 * MB, 12
# In a very wide file, fewer rows are looked at one by one.
MAX_HEAD_FIELDS = 50_000
# A header further down than this is more likely a row that happens to hold the same words.
MAX_TITLE_LINES = 10

DELIMITER_NAMES = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "pipe", SPACES: "space"}
SEPARATOR_HINT = r'"?sep=([^\w"\r\n])"?\1*(?![^\r\n])'  # Excel's first line
SHEET_ERROR = "|".join(map(re.escape, SHEET_ERRORS))  # a value, and no comment
COMMENT = rf'"?(?!{SHEET_ERROR})[#%][^\r\n]*'
BLANKS = re.compile(rf"(?:{SEPARATOR_HINT})?(?:[ \t]*[\r\n])*".encode())
BLANKS_AND_COMMENTS = re.compile(
    rf"(?:{SEPARATOR_HINT})?(?:[ \t]*(?:{COMMENT})?(?:[\r\n]|\Z))*".encode()
)


class Row(NamedTuple):
    offset: int
    fields: list[str]
    quoted: Sequence[bool] = ()

    @property
    def filled(self) -> list[str]:
        """Without the empty fields at the end that spreadsheets pad rows with."""
        if self.fields[-1]:
            return self.fields
        fields = list(self.fields)
        marked = () if all(self.quoted) else self.quoted  # `""` among bare fields is a value
        while fields and not fields[-1] and not any(marked[len(fields) - 1 : len(fields)]):
            fields.pop()
        return fields


@dataclass(frozen=True)
class Head:
    """`block` starts at the first line that is not blank or a comment. `above` holds those."""

    block: TextBlock
    above: str
    whole: bool  # the file ends here
    _rows: dict[Dialect, list[Row]] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, file: File, comments: bool = False) -> "Head":
        head = TextBlock(file, 0, bytearray(SLACK), 0)
        above = b""
        for block in first_blocks(file, MIN_HEAD_BYTES):
            lines = max(head.raw.count(b"\n"), head.raw.count(b"\r"))
            needed = MIN_HEAD_LINES if head.size >= MAX_HEAD_BYTES else HEAD_ROWS
            if head.size >= MIN_HEAD_BYTES // 2 and lines > needed:
                return cls(head, above.decode(errors="replace"), whole=False)
            if head.size:
                head += block
            elif start := (BLANKS_AND_COMMENTS if comments else BLANKS).match(block.text):
                head = block.after(start.end())
                above += start[0]
        return cls(head, above.decode(errors="replace"), whole=True)

    @property
    def file(self) -> File:
        return self.block.file

    @property
    def end(self) -> int:
        return self.block.offset + self.block.size

    @property
    def delimiter(self) -> str | None:
        """The one that the file names itself."""
        hint = re.match(SEPARATOR_HINT, self.above)
        return hint[1] if hint else None

    def rows(self, dialect: Dialect) -> list[Row]:
        """The first rows that hold anything, cut by the parser that will read the rest."""
        if dialect not in self._rows:
            self._rows[dialect] = self._cut_rows(dialect) if self.block.size else []
        return list(self._rows[dialect])

    def _cut_rows(self, dialect: Dialect) -> list[Row]:
        rows = split_fields(self.block, dialect, last=self.whole)
        affordable = max(MIN_HEAD_LINES, int(np.searchsorted(rows.offsets, MAX_HEAD_FIELDS)))
        offsets = rows.offsets[: min(HEAD_ROWS, affordable) + 1].tolist()
        some = rows.fields[: offsets[-1]]
        spans = zip(some.starts.tolist(), some.ends.tolist(), strict=True)
        data = some.data.tobytes()
        fields = [data[start:end].decode(errors="replace") for start, end in spans]
        quoted = were_quoted(some).tolist()
        return [
            Row(self.block.offset + int(line), fields[first:last], quoted[first:last])
            for line, first, last in zip(rows.line_starts, offsets, offsets[1:], strict=False)
            if any(fields[first:last])
        ]

    def lines(self, comments: bool = False) -> list[Row]:
        """The first lines, each as one field. A tab at the start stays: it ends an empty field."""
        rows = self.rows(Dialect("\n", "\n", quotes=False, comments=comments, trim=False))
        return [Row(row.offset, [row.fields[0].rstrip().lstrip(" ")]) for row in rows]

    def line_of(self, row: Row) -> str:
        """The line on which the row starts."""
        rest = self.block.text[row.offset - self.block.offset :]
        return bytes(LINE_END.split(rest, maxsplit=1)[0]).decode(errors="replace").strip()

    def skip_to(self, rows: Sequence[Row]) -> int:
        """The `skip` of a reader whose data starts with these rows."""
        offset = rows[0].offset if rows else self.end
        is_first_line = offset == self.block.offset and not self.above
        return 0 if is_first_line and self.block.size else offset

    def end_of(self, row: Row, dialect: Dialect) -> int:
        """The `skip` of a reader whose data starts right after this row."""
        rows = split_fields(self.block, dialect, last=False)
        starts = np.concatenate([rows.line_starts, rows.unclosed])
        later = starts[starts > row.offset - self.block.offset]
        return self.block.offset + int(later.min(initial=rows.used))

    def place(self, row: Row) -> str:
        return f"{self.file.name} line {line_number(self.file, row.offset)}"


def plain_dialect(delimiter: str, quotes: bool = True) -> Dialect:
    """The dialect with one separator, as the user typed it."""
    delimiter = {"\\t": "\t", "tab": "\t", "space": SPACES}.get(delimiter, delimiter)
    if not delimiter or set(delimiter) & set('\r\n"') or len(delimiter.encode()) > SLACK // 2:
        raise InputError(
            Flag("delimiter"), f" cannot be {delimiter!r}. Name what separates fields."
        )
    delimiter = delimiter.strip(" ") or SPACES
    return Dialect(delimiter, delimiter, quotes)


def describe_delimiter(delimiter: str) -> str:
    return f"{DELIMITER_NAMES.get(delimiter, repr(delimiter))}-separated"


def find_column(wanted: str, names: Sequence[str]) -> int | None:
    """A column by its name, by its name in any letter case, or by its number from 1."""
    for fold in (str, str.casefold):
        folded = [fold(name) for name in names]
        if folded.count(fold(wanted)) > 1:
            raise InputError(f"Two columns are named {wanted!r}. Give the number of one instead.")
        if fold(wanted) in folded:
            return folded.index(fold(wanted))
    return int(wanted) - 1 if wanted.isdecimal() and 1 <= int(wanted) <= len(names) else None


def require_column(place: str, wanted: str, names: Sequence[str], exactly: bool = False) -> int:
    number = find_column(wanted, names)
    if number is not None and (not exactly or names[number] == wanted):
        return number
    hint = Message()
    if len(names) == 1 and wanted in re.split(r"\W+", names[0]):
        hint = Message(" Name what separates the columns with ", Flag("delimiter"), ".")
    elif near := get_close_matches(wanted, names, 1):
        hint = Message(f" Did you mean {near[0]!r}?")
    raise InputError(f"{place} has no column {wanted!r}, only {list(names)!r:.300}.", hint)
