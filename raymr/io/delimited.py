"""Rows as lines of text."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from raymr.columns.batch import Batch, Column
from raymr.columns.keys import Keys
from raymr.columns.lists import Lists
from raymr.columns.numbers import format_lines, format_numbers
from raymr.columns.texts import Texts, count_bytes, join_rows
from raymr.engine.compiled import Array
from raymr.engine.errors import InputError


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
        data = _text_of(join_rows([_spelled(column) for column in columns], encoded))
        # Checking the finished text at once is far cheaper than checking each field.
        own = len(batch) * sum(separator in self.special for separator in separators)
        if all(isinstance(column, np.ndarray) for column in columns) or (
            count_bytes(data, self.special.encode()) == own
            and not any(map(_comma_in_list, columns))
        ):
            return Encoded(data, len(batch))
        return self.encode_records(batch.records())

    def _integer_lines(self, columns: list[Column], separators: bytes) -> Array | None:
        """A shortcut for rows that hold nothing but integers."""
        listed = isinstance(last := columns[-1], Lists) and self.delimiter != ","
        numbers = [_integers(column) for column in [*columns[:-1], last.items if listed else last]]
        if any(column is None for column in numbers):
            return None
        if listed:
            return format_lines(numbers[:-1], separators, last.offsets, numbers[-1])
        return format_lines(numbers, separators)

    def encode_records(self, records: Sequence[Any], names: Sequence[str] = ()) -> Encoded:
        special, delimiter = re.compile(f"[{self.special}]").search, self.delimiter
        quoted = False

        def field(value: Any) -> str:
            nonlocal quoted
            text = value if type(value) is str else _spell(value)
            if not special(text):
                return text
            quoted = True
            return text if isinstance(value, list) and delimiter == "\t" else _quote(text)

        def line(record: Any) -> str:
            if isinstance(record, tuple):
                return delimiter.join(map(field, record))
            is_line = isinstance(record, str) and delimiter == "\t"
            return record if is_line else field(record)

        text = "\n".join([*map(line, records), ""]).encode(errors="surrogateescape")
        header = (line(tuple(names)) + "\n").encode() if names else b""
        return Encoded(np.frombuffer(text, np.uint8), len(records), quoted, header)


TSV, CSV = Style("\t", "\t\r\n"), Style(",", ',"\r\n')


def _spell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, dict):
        try:
            return json.dumps(value, ensure_ascii=False, default=str)
        except (TypeError, ValueError) as error:
            raise InputError(f"{value!r:.80} cannot be written as JSON: {error}.") from None
    if isinstance(value, Iterator):
        raise InputError(f"A record holds the iterator {value!r}. Yield list(...) of it instead.")
    if isinstance(value, list | tuple | set | frozenset):
        items = map(_spell, value)
        ordered = sorted(items) if isinstance(value, set | frozenset) else items
        return ",".join(_quote(item) if re.search("[,\t\r\n]", item) else item for item in ordered)
    return str(value)


def _quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _integers(column: Column) -> Any:
    if isinstance(column, Keys) and not len(column.texts):
        return column.words
    return column if isinstance(column, np.ndarray) and column.dtype.kind == "i" else None


def _spelled(column: Column) -> Texts:
    if isinstance(column, np.ndarray):
        return format_numbers(column)
    return column.joined() if isinstance(column, Lists) else column.spelled()


def _comma_in_list(column: Column) -> bool:
    return (
        isinstance(column, Lists)
        and count_bytes(_text_of(column.items.spelled().packed()), b",") > 0
    )


def _text_of(packed: Texts) -> Array:
    return packed.data[: packed.text_bytes]
