"""CSV and TSV as tables: guessing the columns' types from rows, and making the columns."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import islice

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.texts import Texts
from raymr.columns.types import MISFIT
from raymr.engine.context import outside_a_run
from raymr.io.readers import Reader, as_is
from raymr.io.storage.files import File
from raymr.io.tables import numbers, totals
from raymr.io.tables.guess import Guess, Guesses, WiderValueError, merge_guesses
from raymr.io.tables.layout import (
    column_names,
    find_decimal_mark,
    header_of,
    result_layout,
    table_layout,
)
from raymr.io.tables.looks import Looks
from raymr.io.tables.numbers import DecimalMark, Reading
from raymr.io.tables.schema import Types
from raymr.io.tables.table_file import Request, Survey, TableFile, WholeTableOptions
from raymr.io.tables.values import misfits, parse_as
from raymr.io.text import bad_lines
from raymr.io.text.fields import were_quoted
from raymr.io.text.head import Head, describe_delimiter
from raymr.io.text.layout import Layout
from raymr.io.text.rows import Rows
from raymr.io.text.sniffer import Sniffer
from raymr.kernels.compiled import Array

# A result of raymr's without types holds no other values, though its lists may look like some.
PLAIN_READINGS = frozenset([Reading.BOOL, Reading.INTEGER, Reading.REAL])


def delimited_file(options: WholeTableOptions, file: File, surveyed: Guesses | None) -> TableFile:
    result = file.manifest
    if not result:
        sniffed = Sniffer(Head.of(file), options).sniff()
        layout = table_layout(sniffed, options.header)
        parser = Parser(file, layout, options, find_decimal_mark(sniffed, layout, options.asked))
        return replace(parser.table_file(sniffed.head, surveyed), header=header_of(sniffed, layout))
    parser = Parser(replace(file, verbatim=result.exact), result_layout(file), options)
    if not result.schema:
        return parser.table_file(Head.of(file), surveyed)
    schema = pa.schema(map(result.schema.field, parser.names))
    return TableFile(parser.file, schema.names, parser.reader, schema)


@dataclass(frozen=True)
class Parser:
    file: File
    layout: Layout
    options: WholeTableOptions
    mark: DecimalMark = DecimalMark.POINT
    summed: frozenset[str] = frozenset()  # the columns in which the last row may hold a total
    left_out: frozenset[str] = frozenset()  # those with neither a name nor, so far, a value

    @cached_property
    def names(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(column_names(self.layout))}

    @cached_property
    def asked(self) -> Types:
        return {name: kind for name, kind in self.options.asked.items() if name in self.names}

    @cached_property
    def _checked(self) -> Types:
        return self.asked if self.options.checks_unread_columns else {}

    def table_file(self, head: Head, surveyed: Guesses | None) -> TableFile:
        """Its guesses come from the head, unless the whole file has been `surveyed`."""
        with outside_a_run():
            last_row = None
            if self.names and not self.file.manifest:
                last_row = totals.labelled_last_row(
                    head, self.layout, list(self.names), self.mark, self.asked
                )
            parser = replace(self, summed=frozenset(last_row.numbers if last_row else ()))
            guesses = surveyed or self._blank
            if not surveyed:
                guesses = reduce(parser.learn, self.layout.sample(head.block, head.whole), guesses)
        is_settled = head.whole or surveyed is not None
        if last_row and is_settled:
            last_row.refuse_if_totals(self.file.name, guesses)
        unnamed = set(self.names).difference(self.layout.names) if self.layout.names else set()
        left_out = {
            name
            for name in unnamed - self.asked.keys()
            if guesses[name].is_blank and name.startswith("column_")
        }
        # A column that is empty at first more often holds text than numbers.
        kept = {
            name: guess if is_settled else replace(guess, is_blank=False)
            for name, guess in guesses.items()
            if name not in left_out
        }
        reader = replace(self, left_out=frozenset(left_out)).reader
        survey = None if is_settled else parser.survey(is_urgent=bool(last_row))
        return TableFile(self.file, list(kept), reader, guesses=kept, survey=survey)

    @property
    def description(self) -> str:
        return f"{describe_delimiter(self.layout.dialect.first)} table{self.layout.notes}"

    def reader(self, request: Request) -> Reader:
        return self.layout.reader(self.file, self.description, partial(self._read_table, request))

    def survey(self, is_urgent: bool) -> Survey:
        reader = self.layout.reader(self.file, self.description, as_is)
        return Survey(**vars(reader), learn=self.learn, start=self._blank, is_urgent=is_urgent)

    @property
    def _blank(self) -> Guesses:
        return dict.fromkeys(self.names, Guess())

    def learn(self, guesses: Guesses, rows: Rows) -> Guesses:
        rows, _ = self._read_stated(self._checked, rows)
        found = {name: self._guess_column(rows, name) for name in self.names}
        for name in self.summed:
            total = totals.total_of(rows.column(self.names[name]), self.mark)
            found[name] = replace(found[name], total=total)
        return merge_guesses([guesses, found])

    def _guess_column(self, rows: Rows, name: str) -> Guess:
        result = self.file.manifest
        fields = rows.column(self.names[name])
        values = fields[~numbers.find_missing(fields)]
        if not len(values):
            has_empty_text = self._in_quotes(rows, fields).any() or (result and not result.exact)
            return Guess(is_blank=not (fields.text_bytes or (len(fields) and has_empty_text)))
        readings = numbers.readings_of(values)
        quoted = self._in_quotes(rows, values)
        looks = Looks.of(values, Reading.REAL in readings)
        if result:
            readings &= PLAIN_READINGS
        if readings and self._has_needless_quotes(values, quoted):
            readings = frozenset()
        is_word = np.isin(values.data[values.ends - 1], list(b"nNfFyY"))  # nan, inf or infinity
        return Guess(
            readings,
            is_blank=False,
            has_bare_value=bool((~quoted & ~is_word).any()),
            marks=frozenset([self.mark]),
            looks=looks,
        )

    def _in_quotes(self, rows: Rows, fields: Texts) -> Array:
        if rows.has_quotes and self.layout.quotes_mean_text:
            return were_quoted(fields)
        return np.zeros(len(fields), bool)

    @staticmethod
    def _has_needless_quotes(fields: Texts, quoted: Array) -> bool:
        """They mark a value as text, unless it needs them for a comma."""
        if not quoted.any():
            return False
        values = fields[quoted].packed()
        return not (numbers.find_missing(values) | values.holds(b",")).all()

    def _read_table(self, request: Request, rows: Rows) -> pa.Table:
        stated = {name: request.stated[name] for name in request.names if name in request.stated}
        rows, columns = self._read_stated({**self._checked, **stated}, rows)
        for name in self.left_out:
            self._read_guessed(rows, name, Guess())
        for name in request.names:
            if name not in columns:
                columns[name] = self._read_guessed(rows, name, request.guesses[name])
        return pa.Table.from_arrays([columns[name] for name in request.names], request.names)

    def _read_guessed(self, rows: Rows, name: str, guess: Guess) -> pa.Array:
        fields = rows.column(self.names[name])
        if guess.reading is Reading.TEXT and not guess.readings:
            return self._as_type(pa.string(), fields)
        with suppress(*MISFIT):
            if not self._has_needless_quotes(fields, self._in_quotes(rows, fields)):
                return numbers.read_as(guess.reading, fields)
        # These values may also settle a column that had none, or that could be two numbers.
        if (guess | self._guess_column(rows, name)).reading is guess.reading:
            if guess.reading is Reading.TEXT:
                return self._as_type(pa.string(), fields)
            if guess.reading is Reading.NOTHING:
                return pa.nulls(len(rows))
        raise WiderValueError(f"{self.file.name}: the column {name!r} is not all {guess.type}.")

    def _read_stated(self, kinds: Types, rows: Rows) -> tuple[Rows, dict[str, pa.Array]]:
        """A value that does not fit its column's type makes its line a bad one."""
        columns = {}
        for name, kind in kinds.items():
            fields = rows.column(self.names[name])
            convert = partial(self._as_type, kind)
            try:
                columns[name] = convert(fields)
            except MISFIT:
                allowed = self.options.allowed_bad_lines
                most = None if allowed == math.inf else int(allowed) + 1
                bad = list(islice(misfits(convert, fields), most))
                problem = f"has no {kind} in the column {name!r}. Mend it, or change types=."
                bad_lines.reject(rows.block, rows.line_starts[bad], problem)
                # With too many bad lines the run stops after this block, so no row is needed.
                wanted = np.full(len(rows), len(bad) <= allowed)
                wanted[bad] = False
                return self._read_stated(kinds, rows.only(wanted))
        return rows, columns

    def _as_type(self, kind: pa.DataType, fields: Texts) -> pa.Array:
        if not _holds_any_text(kind):
            return numbers.read_as_type(fields, kind, self.mark)
        text = fields.to_short_arrow()
        if not self.file.manifest or self.file.manifest.exact:
            empty = fields.starts == fields.ends
            text = numbers.with_nulls(text, empty & ~were_quoted(fields) if empty.any() else empty)
        return parse_as(text, kind)


def _holds_any_text(kind: pa.DataType) -> bool:
    """In such a column, no word stands for a missing value."""
    return (
        arrow.is_text(kind)
        or arrow.is_bytes(kind)
        or pa.types.is_nested(kind)
        or isinstance(kind, pa.BaseExtensionType)
    )
