"""Rows as lines of text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Number

import numpy as np
import pyarrow as pa

from raymr.columns.arrow import is_list, nulls, to_numpy
from raymr.columns.batch import Batch, as_arrow
from raymr.columns.column import Column
from raymr.columns.keys import Keys
from raymr.columns.lists import Lists
from raymr.columns.missing import is_missing
from raymr.columns.numbers import format_lines, format_numbers
from raymr.columns.texts import MAX_JOINED, Texts, count_bytes, join_rows
from raymr.io.results.cells import format_array, format_value, quote
from raymr.io.results.nested import exact_fields, in_quotes
from raymr.io.results.spec import OutputSpec, When
from raymr.io.tables.numbers import READS_AS_VALUE
from raymr.io.text.numerals import is_value
from raymr.kernels.compiled import Array

OTHER_DELIMITERS = ",;|\t"
SPACE = "[\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
MATCHES_NOTHING = "(?!)"


@dataclass(frozen=True)
class Encoded:
    """Encoded rows. The first piece's `header` goes above them."""

    data: Array
    rows: int
    quoted: bool = False  # whether any field is in quotes
    header: bytes = b""

    def __len__(self) -> int:
        return self.rows

    @property
    def nbytes(self) -> int:
        return self.data.nbytes

    @classmethod
    def concat(cls, chunks: Sequence["Encoded"]) -> "Encoded":
        return replace(
            chunks[0],
            data=np.concatenate([chunk.data for chunk in chunks]),
            rows=sum(map(len, chunks)),
            quoted=any(chunk.quoted for chunk in chunks),
        )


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
        exact = spec.is_exact_for(names)
        return replace(self, exact=exact, standalone=exact and spec.standalone)

    def first_separator(self, spec: OutputSpec) -> str | None:
        """A cell is `i,j<TAB>v`, unless a header has to stand above each of the three."""
        return "," if spec.shape and spec.header is not When.ALWAYS else None

    def encode_batch(self, batch: Batch, first_separator: str | None = None) -> Encoded:
        columns = list(batch.columns.values())
        separators = [self.delimiter] * (len(columns) - 1) + ["\n"]
        separators[0] = first_separator or separators[0]
        encoded = [separator.encode() for separator in separators]
        data = self._encode_integers(columns, b"".join(encoded))
        if data is not None:
            return Encoded(data, len(batch))
        fields = [self._format_column(column) for column in columns]
        misread = self._misread_fields(columns, fields)
        if not misread.any():
            data = text_of(join_rows(fields, encoded))
            if all(isinstance(column, np.ndarray) for column in columns):
                return Encoded(data, len(batch))
            # Checking the finished text at once is far cheaper than checking each field.
            from_separators = len(batch) * sum(mark in self.special for mark in separators)
            if count_bytes(data, self.special.encode()) == from_separators:
                return Encoded(data, len(batch))
        fields = list(map(self._quote_fields, columns, fields, misread))
        return Encoded(text_of(join_rows(fields, encoded)), len(batch), quoted=True)

    def encode_lines(self, lines: Batch) -> Encoded:
        """Between tabs, a line is written as it is."""
        if self.delimiter != "\t":
            return self.encode_batch(lines)
        texts = self._format_column(lines.columns["value"])
        return Encoded(text_of(join_rows([texts], [b"\n"])), len(lines))

    def header(self, names: Sequence[str]) -> bytes:
        """In a single file, quotes show which delimiter is meant, and that a name is no value."""
        if not names:
            return b""
        special = self.special + OTHER_DELIMITERS if self.standalone else self.special
        pattern = f"[{special}]"
        if self.exact:
            pattern += f"|{self._misread_pattern(len(names))}"

        def cell(name: str) -> str:
            needs_quotes = re.search(pattern, name) or (self.standalone and is_value(name))
            return quote(name) if needs_quotes else name

        return f"{self.delimiter.join(map(cell, names))}\n".encode(errors="surrogateescape")

    def _misread_pattern(self, width: int) -> str:
        """A pattern, for Python and for Arrow, of the text that needs quotes in an exact style."""
        patterns = ["^$", '^"']
        if self.standalone:
            patterns += [f"^{SPACE}", f"{SPACE}$", "^\ufeff", f"^({READS_AS_VALUE})$"]
            if width == 1:  # a reader would take one of these for the delimiter
                patterns.append(f"[{OTHER_DELIMITERS}]")
        return "|".join(patterns)

    def _misread_fields(self, columns: list[Column], fields: list[Texts]) -> Array:
        """For each column, the rows that need quotes though they hold nothing special."""
        found = np.zeros((len(columns), len(fields[0])), bool)
        if not self.exact:
            return found
        from pyarrow import compute

        width = len(columns)
        are_text = [not _is_primitive(column) for column in columns]
        for number, (column, texts) in enumerate(zip(columns, fields, strict=True)):
            if not are_text[number]:
                continue
            rows = np.flatnonzero(self._suspects(texts, width))
            if len(rows):
                pattern = self._misread_pattern(width)
                matches = compute.match_substring_regex(texts[rows].to_arrow(), pattern)
                found[number][rows] = to_numpy(matches) & ~nulls(as_arrow(column))[rows]
        if self.standalone:
            # A row of nulls would pass for a spreadsheet's padding, so one field gets quotes. If
            # possible that is a number's, where they cannot be taken for empty text.
            are_empty = np.all([texts.starts == texts.ends for texts in fields], 0)
            found[np.argmin(are_text)] |= are_empty & ~found.any(0)
        return found

    def _suspects(self, texts: Texts, width: int) -> Array:
        """The rows that may match `_misread_pattern`, judged by their first and last bytes."""
        first, last = texts.data[texts.starts], texts.data[texts.ends - 1]
        suspects = (texts.starts == texts.ends) | (first == ord('"'))
        if self.standalone:
            suspects |= (first <= ord("9")) | (first > 127) | (last <= ord(" ")) | (last > 127)
            suspects |= np.isin(first, list(b"tTfF")) & ((last | 32) == ord("e"))  # true or false
            suspects |= width == 1
        return suspects

    def _quote_fields(self, column: Column, fields: Texts, misread: Array) -> Texts:
        """Between tabs, a list needs no quotes beyond those of its items."""
        listed = isinstance(column, Lists) or (
            isinstance(column, pa.Array) and is_list(column.type)
        )
        if listed and self.delimiter == "\t" and not self.exact:
            return fields
        return in_quotes(fields, misread | fields.holds(self.special.encode()))

    def _format_column(self, column: Column) -> Texts:
        if isinstance(column, np.ndarray):
            return format_numbers(column)
        if isinstance(column, Keys | Texts):
            return column.as_texts()
        if self.exact:
            return exact_fields(as_arrow(column))
        if isinstance(column, Lists):
            items = text_of(column.items.as_texts().packed())
            if not count_bytes(items, b",\t\r\n"):
                return column.joined()
        return format_array(as_arrow(column))

    def _encode_integers(self, columns: list[Column], separators: bytes) -> Array | None:
        """A shortcut for rows that hold nothing but integers, perhaps with a list of them last."""
        last = columns[-1]
        offsets = None
        if isinstance(last, Lists) and self.delimiter != "," and not self.exact:
            offsets = last.offsets
            columns = [*columns[:-1], last.items]
        numbers = [integers for integers in map(_as_integers, columns) if integers is not None]
        if len(numbers) < len(columns) or len(numbers) > MAX_JOINED:
            return None
        if offsets is None:
            return format_lines(numbers, separators)
        return format_lines(numbers[:-1], separators, offsets, numbers[-1])

    def encode_records(self, records: Sequence[object]) -> Encoded:
        delimiter = self.delimiter
        special = re.compile(f"[{self.special}]").search
        pattern = self._misread_pattern(width_of(records[0])) if self.exact else MATCHES_NOTHING
        misread = re.compile(pattern).search
        quoted = False

        def field(value: object) -> str:
            nonlocal quoted
            text = value if type(value) is str else format_value(value)
            is_text = type(value) is str or not (isinstance(value, Number) or is_missing(value))
            if not (special(text) or (is_text and misread(text))):
                return text
            quoted = True
            is_bare = isinstance(value, list) and delimiter == "\t" and not self.exact
            return text if is_bare else quote(text)

        def line(record: object) -> str:
            if not isinstance(record, tuple):
                return record if isinstance(record, str) and delimiter == "\t" else field(record)
            text = delimiter.join(map(field, record))
            return f'""{text}' if self.standalone and not text.strip(delimiter) else text

        text = "\n".join([*map(line, records), ""]).encode(errors="surrogateescape")
        return Encoded(np.frombuffer(text, np.uint8), len(records), quoted)


TSV = Style("\t", "\t\r\n")
CSV = Style(",", ',"\r\n')


def width_of(record: object) -> int:
    return len(record) if isinstance(record, tuple) else 1


def _as_integers(column: Column) -> Array | None:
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
