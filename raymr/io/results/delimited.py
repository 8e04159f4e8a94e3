"""Rows as lines of text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.columns.arrow import is_list, nulls, to_numpy
from raymr.columns.batch import Batch, Column, as_arrow
from raymr.columns.keys import Keys
from raymr.columns.lists import Lists
from raymr.columns.missing import is_missing
from raymr.columns.numbers import format_lines, format_numbers
from raymr.columns.texts import MAX_JOINED, Texts, count_bytes, join_rows
from raymr.io.results.cells import format_array, format_value, quote
from raymr.io.results.nested import exact_fields, in_quotes
from raymr.io.results.spec import OutputSpec
from raymr.io.tables.numbers import READS_AS_VALUE
from raymr.io.text.numerals import is_value
from raymr.kernels.compiled import Array

OTHER_DELIMITERS = ",;|\t"
SPACE = "[\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"


@dataclass(frozen=True)
class Encoded:
    """Encoded rows. The first piece's `header` goes above them."""

    data: Array
    rows: int
    quoted: bool = False
    header: bytes = b""

    def __len__(self) -> int:
        return self.rows

    @property
    def nbytes(self) -> int:
        return self.data.nbytes

    @classmethod
    def concat(cls, chunks: Sequence["Encoded"]) -> "Encoded":
        data, rows = np.concatenate([c.data for c in chunks]), sum(map(len, chunks))
        return replace(chunks[0], data=data, rows=rows, quoted=any(c.quoted for c in chunks))


@dataclass(frozen=True)
class Style:
    """A field that holds one of the `special` characters is put in quotes.

    In an `exact` style, so is text that would read back as something else. See `OutputSpec`.
    """

    delimiter: str
    special: str
    exact: bool = False
    standalone: bool = False

    def under(self, spec: OutputSpec, names: Sequence[str]) -> "Style":
        exact = bool(names) if spec.exact is None else spec.exact
        return replace(self, exact=exact, standalone=exact and spec.standalone)

    def first_separator(self, spec: OutputSpec) -> str | None:
        """A cell is `i,j<TAB>v`, unless a header has to stand above each of the three."""
        return "," if spec.shape and not spec.header else None

    def encode_batch(self, batch: Batch, first_separator: str | None = None) -> Encoded:
        columns = list(batch.columns.values())
        separators = [self.delimiter] * (len(columns) - 1) + ["\n"]
        separators[0] = first_separator or separators[0]
        encoded = [separator.encode() for separator in separators]
        if (data := self._integer_lines(columns, b"".join(encoded))) is not None:
            return Encoded(data, len(batch))
        fields = [self._fields(column) for column in columns]
        misread = self._misread_fields(columns, fields)
        if not misread.any():
            data = text_of(join_rows(fields, encoded))
            # Checking the finished text at once is far cheaper than checking each field.
            own = len(batch) * sum(separator in self.special for separator in separators)
            if all(isinstance(column, np.ndarray) for column in columns) or (
                count_bytes(data, self.special.encode()) == own
            ):
                return Encoded(data, len(batch))
        fields = list(map(self._quoted, columns, fields, misread))
        return Encoded(text_of(join_rows(fields, encoded)), len(batch), quoted=True)

    def encode_lines(self, lines: Batch) -> Encoded:
        """Between tabs, a line is written as it is."""
        if self.delimiter != "\t":
            return self.encode_batch(lines)
        return Encoded(text_of(join_rows([self._fields(lines.value)], [b"\n"])), len(lines))

    def header(self, names: Sequence[str]) -> bytes:
        """In a single file, quotes show which delimiter is meant, and that a name is no value."""
        special = self.special + OTHER_DELIMITERS if self.standalone else self.special
        pattern = f"[{special}]|{self._misread(len(names))}" if self.exact else f"[{special}]"
        cells = [
            quote(name)
            if re.search(pattern, name) or (self.standalone and is_value(name))
            else name
            for name in names
        ]
        return f"{self.delimiter.join(cells)}\n".encode(errors="surrogateescape") if names else b""

    def _misread(self, width: int) -> str:
        """A pattern, for Python and for Arrow, of the text that needs quotes in an exact style."""
        alone = f"|[{OTHER_DELIMITERS}]" * (width == 1)
        numeric = f"^({READS_AS_VALUE})$"
        return '^$|^"' + f"|^{SPACE}|{SPACE}$|^\ufeff|{numeric}{alone}" * self.standalone

    def _misread_fields(self, columns: list[Column], fields: list[Texts]) -> Array:
        """For each column, the rows that need quotes though they hold nothing special."""
        found = np.zeros((len(columns), len(fields[0])), bool)
        if not self.exact:
            return found
        from pyarrow import compute

        width, are_text = len(columns), [not _is_primitive(column) for column in columns]
        for own, column, texts in compress(zip(found, columns, fields, strict=True), are_text):
            if len(rows := np.flatnonzero(self._suspects(texts, width))):
                pattern = self._misread(width)
                matches = compute.match_substring_regex(texts[rows].to_arrow(), pattern)
                own[rows] = to_numpy(matches) & ~nulls(as_arrow(column))[rows]
        if self.standalone:  # a row of nulls would pass for a spreadsheet's padding
            are_empty = np.all([own.starts == own.ends for own in fields], 0)
            found[np.argmin(are_text)] |= are_empty & ~found.any(0)
        return found

    def _suspects(self, texts: Texts, width: int) -> Array:
        """The rows that may match `_misread`, judged quickly by their first and last bytes."""
        first, last = texts.data[texts.starts], texts.data[texts.ends - 1]
        suspects = (texts.starts == texts.ends) | (first == ord('"'))
        if self.standalone:
            suspects |= (first <= ord("9")) | (first > 127) | (last <= ord(" ")) | (last > 127)
            suspects |= np.isin(first, list(b"tTfF")) & ((last | 32) == ord("e"))  # true or false
            suspects |= width == 1
        return suspects

    def _quoted(self, column: Column, fields: Texts, misread: Array) -> Texts:
        """Between tabs, a list needs no quotes beyond those of its items."""
        listed = isinstance(column, Lists) or (
            isinstance(column, pa.Array) and is_list(column.type)
        )
        if listed and self.delimiter == "\t" and not self.exact:
            return fields
        return in_quotes(fields, misread | fields.holds(self.special.encode()))

    def _fields(self, column: Column) -> Texts:
        if isinstance(column, np.ndarray):
            return format_numbers(column)
        if isinstance(column, Keys | Texts):
            return column.as_texts()
        if self.exact:
            return exact_fields(as_arrow(column))
        if isinstance(column, Lists) and not count_bytes(
            text_of(column.items.as_texts().packed()), b",\t\r\n"
        ):
            return column.joined()
        return format_array(as_arrow(column))

    def _integer_lines(self, columns: list[Column], separators: bytes) -> Array | None:
        """A shortcut for rows that hold nothing but integers."""
        listed = isinstance(last := columns[-1], Lists) and self.delimiter != "," and not self.exact
        numbers = [_integers(column) for column in [*columns[:-1], last.items if listed else last]]
        if len(numbers) > MAX_JOINED or any(column is None for column in numbers):
            return None
        if listed:
            return format_lines(numbers[:-1], separators, last.offsets, numbers[-1])
        return format_lines(numbers, separators)

    def encode_records(self, records: Sequence[Any]) -> Encoded:
        special, delimiter = re.compile(f"[{self.special}]").search, self.delimiter
        width = len(records[0]) if isinstance(records[0], tuple) else 1
        misread = re.compile(self._misread(width) if self.exact else "(?!)").search
        quoted = False

        def field(value: Any) -> str:
            nonlocal quoted
            text = value if type(value) is str else format_value(value)
            is_text = type(value) is str or not (isinstance(value, Number) or is_missing(value))
            if not (special(text) or (is_text and misread(text))):
                return text
            quoted = True
            is_bare = isinstance(value, list) and delimiter == "\t" and not self.exact
            return text if is_bare else quote(text)

        def line(record: Any) -> str:
            if not isinstance(record, tuple):
                return record if isinstance(record, str) and delimiter == "\t" else field(record)
            text = delimiter.join(map(field, record))
            return f'""{text}' if self.standalone and not text.strip(delimiter) else text

        text = "\n".join([*map(line, records), ""]).encode(errors="surrogateescape")
        return Encoded(np.frombuffer(text, np.uint8), len(records), quoted)


TSV, CSV = Style("\t", "\t\r\n"), Style(",", ',"\r\n')


def _integers(column: Column) -> Any:
    if isinstance(column, Keys) and not len(column.texts):
        return column.codes
    if isinstance(column, pa.Int64Array) and not column.null_count:
        return to_numpy(column)
    return column if isinstance(column, np.ndarray) and column.dtype.kind == "i" else None


def _is_primitive(column: Column) -> bool:
    """Whether it holds numbers, times or the like, which no reader would take for anything else."""
    if not isinstance(column, pa.Array):
        return isinstance(column, np.ndarray)
    return pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type)


def text_of(packed: Texts) -> Array:
    return packed.data[: packed.text_bytes]
