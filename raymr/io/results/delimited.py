"""Rows as lines of text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.columns.arrow import is_list, to_numpy
from raymr.columns.batch import Batch, Column, as_arrow
from raymr.columns.keys import Keys
from raymr.columns.lists import Lists
from raymr.columns.numbers import format_lines, format_numbers
from raymr.columns.texts import MAX_JOINED, Texts, count_bytes, join_rows
from raymr.engine.compiled import Array
from raymr.io.results.cells import quote, spell, spell_array


@dataclass(frozen=True)
class Encoded:
    """Encoded rows. A user's table has a `header` line."""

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
    """A field that holds one of the `special` characters is put in quotes."""

    delimiter: str
    special: str

    def encode_batch(self, batch: Batch, first_separator: str | None = None) -> Encoded:
        columns = list(batch.columns.values())
        separators = [self.delimiter] * (len(columns) - 1) + ["\n"]
        separators[0] = first_separator or separators[0]
        encoded = [separator.encode() for separator in separators]
        if (data := self._integer_lines(columns, b"".join(encoded))) is not None:
            return Encoded(data, len(batch))
        fields = list(map(_spelled, columns))
        data = _text_of(join_rows(fields, encoded))
        # Checking the finished text at once is far cheaper than checking each field.
        own = len(batch) * sum(separator in self.special for separator in separators)
        if all(isinstance(column, np.ndarray) for column in columns) or (
            count_bytes(data, self.special.encode()) == own
        ):
            return Encoded(data, len(batch))
        fields = list(map(self._quoted, columns, fields))
        return Encoded(_text_of(join_rows(fields, encoded)), len(batch), quoted=True)

    def encode_lines(self, lines: Batch) -> Encoded:
        """Between tabs, a line is written as it is."""
        if self.delimiter != "\t":
            return self.encode_batch(lines)
        return Encoded(_text_of(join_rows([_spelled(lines.value)], [b"\n"])), len(lines))

    def header(self, names: Sequence[str]) -> bytes:
        return self.encode_records([tuple(names)]).data.tobytes() if names else b""

    def _quoted(self, column: Column, fields: Texts) -> Texts:
        """Between tabs, a list needs no quotes beyond those of its items."""
        listed = isinstance(column, Lists) or (
            isinstance(column, pa.Array) and is_list(column.type)
        )
        rows = np.flatnonzero(fields.holds(self.special.encode()))
        if not len(rows) or (listed and self.delimiter == "\t"):
            return fields
        from pyarrow import compute

        raw = fields[rows].to_arrow().view(pa.large_binary())
        inner = Texts.of_bytes(compute.replace_substring(raw, '"', '""'))
        nothing = Texts(inner.data, inner.starts, inner.starts)
        return fields.patched(rows, join_rows([nothing, inner], [b'"', b'"']))

    def _integer_lines(self, columns: list[Column], separators: bytes) -> Array | None:
        """A shortcut for rows that hold nothing but integers."""
        listed = isinstance(last := columns[-1], Lists) and self.delimiter != ","
        numbers = [_integers(column) for column in [*columns[:-1], last.items if listed else last]]
        if len(numbers) > MAX_JOINED or any(column is None for column in numbers):
            return None
        if listed:
            return format_lines(numbers[:-1], separators, last.offsets, numbers[-1])
        return format_lines(numbers, separators)

    def encode_records(self, records: Sequence[Any]) -> Encoded:
        special, delimiter = re.compile(f"[{self.special}]").search, self.delimiter
        quoted = False

        def field(value: Any) -> str:
            nonlocal quoted
            text = value if type(value) is str else spell(value)
            if not special(text):
                return text
            quoted = True
            return text if isinstance(value, list) and delimiter == "\t" else quote(text)

        def line(record: Any) -> str:
            if isinstance(record, tuple):
                return delimiter.join(map(field, record))
            is_line = isinstance(record, str) and delimiter == "\t"
            return record if is_line else field(record)

        text = "\n".join([*map(line, records), ""]).encode(errors="surrogateescape")
        return Encoded(np.frombuffer(text, np.uint8), len(records), quoted)


TSV, CSV = Style("\t", "\t\r\n"), Style(",", ',"\r\n')


def _integers(column: Column) -> Any:
    if isinstance(column, Keys) and not len(column.texts):
        return column.words
    if isinstance(column, pa.Int64Array) and not column.null_count:
        return to_numpy(column)
    return column if isinstance(column, np.ndarray) and column.dtype.kind == "i" else None


def _spelled(column: Column) -> Texts:
    if isinstance(column, np.ndarray):
        return format_numbers(column)
    if isinstance(column, Lists) and not count_bytes(
        _text_of(column.items.spelled().packed()), b",\t\r\n"
    ):
        return column.joined()
    return column.spelled() if isinstance(column, Keys | Texts) else spell_array(as_arrow(column))


def _text_of(packed: Texts) -> Array:
    return packed.data[: packed.text_bytes]
