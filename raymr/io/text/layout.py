"""The one reader of delimited text. Tables, keys, edges and cells are made from its rows."""

import re
import sys
from collections.abc import Callable, Sized
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from raymr.base.messages import Message, Part
from raymr.columns.texts import SLACK
from raymr.engine.context import current
from raymr.io.readers import TextReader, in_turn
from raymr.io.storage.files import File
from raymr.io.text import bad_lines, quotes
from raymr.io.text.blocks import TextBlock
from raymr.io.text.fields import split_fields, were_quoted
from raymr.io.text.head import plain_dialect
from raymr.io.text.numerals import is_number
from raymr.io.text.rows import Dialect, Rows
from raymr.kernels.compiled import Array

ANY_WIDTH = sys.maxsize
EMPTY_ROWS = "empty rows passed over"
LINE_OF_NUMBERS = re.compile(rb"(?<![^\r\n])[-+.\deE \t]+(?![^\r\n])")


@dataclass(frozen=True)
class Layout:
    """The data starts at byte `skip`, and a row has from `least` to `most` fields."""

    dialect: Dialect
    skip: int = 0
    least: int = 1
    most: int = ANY_WIDTH
    names: tuple[str, ...] = ()
    titles: int = 0
    numeric: tuple[int, ...] = ()  # the columns that start with numbers or dates
    is_surely_header: bool = False  # so that a later copy of it is no row
    quotes_mean_text: bool = False  # since the first row shows that no field needs them
    doubts_quotes: bool = False  # the user has not said whether fields span lines
    is_by_hand: bool = False  # a graph or a matrix, which people space as they like
    is_exact: bool = False  # every row is data, as in a result of raymr's
    remedy: Part = "Check the line, the delimiter and its quotes."

    @classmethod
    def of_result(cls, file: File) -> "Layout":
        """The layout of a part that raymr wrote. Only a manifest with columns gives a width."""
        result = file.manifest
        assert result
        if result.shape and result.format == "tsv" and not file.header_bytes:
            dialect = Dialect(",", "\t", quotes=False)
        else:
            is_csv = result.format == "csv"
            dialect = plain_dialect("," if is_csv else "\t", result.quoted)
            dialect = replace(dialect, needless_quotes=result.exact or is_csv)
        names = tuple(
            name for name in file.columns or result.columns if name not in result.partition_by
        )
        layout = cls(dialect, file.header_bytes, names=names, quotes_mean_text=True, is_exact=True)
        width = len(names or result.types or ())
        return layout.with_width(width) if width else layout

    def with_width(self, width: int) -> "Layout":
        return replace(self, least=width, most=width)

    @property
    def notes(self) -> str:
        """What a reader's description ends in."""
        notes = ", header" if self.names else ""
        if self.titles:
            notes += f", {self.titles} title line{'s' if self.titles > 1 else ''} passed over"
        return notes

    def reader(self, file: File, description: str, convert: Callable[[Rows], Sized]) -> TextReader:
        """`convert` gets the rows of data."""
        step = partial(in_turn, self.rows_of_data, convert)
        return TextReader(file, description, step, self.dialect, self.skip, titles=self.titles)

    def sample(self, block: TextBlock, is_last: bool) -> list[Rows]:
        """The rows of data in a block that the driver holds."""
        block = block.after(min(max(0, self.skip - block.offset), block.size))
        parts = bad_lines.decodable_parts(block) if block.size else []
        return [self.rows_of_data(split_fields(part, self.dialect, is_last)) for part in parts]

    def rows_of_data(self, rows: Rows) -> Rows:
        """Without the bad lines, the rows of empty fields, and the copies of the header."""
        if self.is_exact:
            return fitting_rows(rows, self.least, self.most, self.remedy)
        if self.is_by_hand:
            rows = self._respace_numbers(rows)
        if rows.has_quotes:
            rows = quotes.without_backslashes(rows, self.dialect)
        has_suspects = rows.any_starts_with(self._suspect_starts)
        if has_suspects:
            rows = self._without_empty_rows(rows)
        rows = fitting_rows(rows, self.least, self.most, self.remedy)
        if rows.multiline and self.doubts_quotes:
            quotes.refuse_stray(rows, self.dialect.first, self.least, self.numeric)
        return self._without_headers(rows) if has_suspects and self.is_surely_header else rows

    @cached_property
    def _suspect_starts(self) -> Array:
        """The bytes with which an empty row, or a copy of the header, may start."""
        suspects = np.ones(256, bool)
        suspects[ord("#") : 128] = False
        for start in (self.dialect.first, self.dialect.brackets, *self.names[:1]):
            suspects[list(start.encode()[:1])] = True
        return suspects

    def _without_empty_rows(self, rows: Rows) -> Rows:
        if rows.column(0).lengths.all():
            return rows
        filled = rows.fields.lengths > 0
        if self.quotes_mean_text:
            filled |= were_quoted(rows.fields)
        wanted = np.logical_or.reduceat(filled, rows.offsets[:-1])
        if wanted.all():
            return rows
        current().tally.counters[EMPTY_ROWS] += int((~wanted).sum())
        return rows.only(wanted)

    def _without_headers(self, rows: Rows) -> Rows:
        copies = np.ones(len(rows), bool)
        for number, name in enumerate(self.names[: self.least]):
            copies &= rows.column(number).equals(name)
            if not copies.any():
                return rows
        return rows.only(~copies)

    def _respace_numbers(self, rows: Rows) -> Rows:
        """Where tabs separate, a line of numbers may have any white space between them."""
        width = self.least if self.most == ANY_WIDTH else self.most
        has_tabs = self.dialect.first == self.dialect.rest == "\t"
        if not has_tabs or width < 2 or rows.width_range == (width, width):
            return rows

        def with_tabs(line: re.Match[bytes]) -> bytes:
            words = line[0].split()
            fits = len(words) == width and all(is_number(word.decode()) for word in words)
            return b"\t".join(words).ljust(len(line[0])) if fits else line[0]

        block = rows.block.part(0, rows.used)
        raw = bytearray(LINE_OF_NUMBERS.sub(with_tabs, block.text)) + bytes(SLACK)
        return split_fields(replace(block, raw=raw), self.dialect)


def fitting_rows(rows: Rows, least: int, most: int, remedy: Part) -> Rows:
    """The rows with an allowed number of fields. Others are bad, unless they are all empty."""
    narrowest, widest = rows.width_range
    if not len(rows) or least <= narrowest <= widest <= most:
        return rows
    widths = rows.widths
    filled = rows.filled_widths()
    fits = (least <= widths) & (filled <= most)
    bad = np.flatnonzero(~fits & (filled > 0))

    def problem(number: int) -> Message:
        width = int(widths[bad[number]])
        wanted = least if width < least else most
        return Message(f"has {width} field{'' if width == 1 else 's'}, not {wanted}. ", remedy)

    bad_lines.reject(rows.block, rows.line_starts[bad], problem)
    return rows.only(fits)
