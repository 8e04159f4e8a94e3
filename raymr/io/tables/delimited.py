"""CSV and TSV as tables."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from statistics import mode

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns import arrow
from raymr.columns.texts import Texts
from raymr.columns.types import MISFIT
from raymr.engine.context import outside_a_run
from raymr.io.readers import Reader
from raymr.io.storage.files import File
from raymr.io.tables import numbers, totals
from raymr.io.tables.guess import Guess, Guesses, WiderValueError, merged
from raymr.io.tables.looks import Looks
from raymr.io.tables.numbers import DecimalMark, Reading
from raymr.io.tables.schema import Types
from raymr.io.tables.table_file import Header, Request, Survey, TableFile, WholeTableOptions
from raymr.io.tables.values import misfits, parsed
from raymr.io.text import bad_lines
from raymr.io.text.fields import were_quoted
from raymr.io.text.head import Head, separated
from raymr.io.text.header import Verdict
from raymr.io.text.layout import ANY_WIDTH, Layout
from raymr.io.text.rows import Rows
from raymr.io.text.sniffer import Sniffed, Sniffer
from raymr.kernels.compiled import Array

BLANK_LINE = re.compile(rb"(\r\n|\r|\n)[ \t]*\1")
# A result of raymr's without types holds no other values, though its lists may look like some.
PLAIN_READINGS = frozenset([Reading.BOOL, Reading.INTEGER, Reading.REAL])


def table_layout(sniffed: Sniffed, header: bool | None) -> Layout:
    """Unless the first row shows that it is data, a table has a header."""
    if not sniffed.rows:
        return sniffed.layout(has_header=False)
    if header is False:
        sniffed = sniffed.without_titles()
    _require_several_columns(sniffed)
    if header is None and sniffed.verdict is Verdict.EITHER:
        sniffed.ask_about_header("a row like the others")
    has_header = sniffed.verdict is not Verdict.DATA if header is None else header
    layout, widths = sniffed.layout(has_header), [len(row.fields) for row in sniffed.body]
    if not has_header:
        return layout.with_width(mode([len(sniffed.top.fields), *widths]))
    # Columns without a name may follow the last one that has one.
    return layout.with_width(max(layout.least, min([len(sniffed.top.fields), *widths])))


def _require_several_columns(sniffed: Sniffed) -> None:
    head, first = sniffed.head, sniffed.rows[0]
    is_settled = sniffed.options.delimiter or head.delimiter or sniffed.has_wanted_names
    if (
        is_settled
        or sniffed.titles != 1
        or len(first.fields) > 1
        or sniffed.verdict is Verdict.HEADER
    ):
        return
    if not BLANK_LINE.search(head.block.text[: sniffed.top.offset - head.block.offset]):
        raise InputError(
            f"{head.place(first)}: {first.fields!r:.100} could be a title, or the header of a "
            f"single column. Pass delimiter={sniffed.dialect.first!r}, or another delimiter for "
            "a single column."
        )


def result_layout(file: File) -> Layout:
    """Its fields are taken as they stand. Plain tuples are as wide as the first of them."""
    layout = Layout.of_result(file)
    if layout.most == ANY_WIDTH:
        rows = Head.of(file).rows(layout.dialect)
        layout = layout.with_width(len(rows[0].fields) if rows else 0)
    return replace(layout, dialect=replace(layout.dialect, trim=False, blank_lines=True))


def delimited_file(options: WholeTableOptions, file: File, surveyed: Guesses | None) -> TableFile:
    if not (result := file.manifest):
        sniffed = Sniffer(Head.of(file), options).sniff()
        layout = table_layout(sniffed, options.header)
        parser = Parser(file, layout, options, _decimal_mark(sniffed, layout, options.asked))
        return replace(parser.table_file(sniffed.head, surveyed), header=_header(sniffed, layout))
    parser = Parser(replace(file, verbatim=result.exact), result_layout(file), options)
    if not result.schema:
        return parser.table_file(Head.of(file), surveyed)
    schema = pa.schema(map(result.schema.field, parser.names))
    return TableFile(parser.file, schema.names, parser.reader, schema)


def _header(sniffed: Sniffed, layout: Layout) -> Header | None:
    if not sniffed.rows:
        return None
    rows = (row.fields for row in sniffed.body if row.filled != sniffed.names)
    recurs = any(
        name and name == value
        for row in rows
        for name, value in zip(layout.names, row, strict=False)
    )
    return Header(layout.names, layout.is_surely_header, recurs)


def _decimal_mark(sniffed: Sniffed, layout: Layout, asked: Types) -> DecimalMark:
    """Between other delimiters than semicolons, only a column that is said to be numbers tells."""
    rows = sniffed.data(bool(layout.names))
    if layout.dialect.first == ";":
        has_commas = any(numbers.has_decimal_comma(row.fields) for row in rows)
        return DecimalMark.COMMA if has_commas else DecimalMark.EITHER
    kinds = enumerate(asked.get(name, pa.null()) for name in column_names(layout))
    columns = [n for n, kind in kinds if pa.types.is_floating(kind) or pa.types.is_decimal(kind)]
    values = (row.fields[number] for row in rows for number in columns if row.fields[number:])
    return DecimalMark.COMMA if numbers.has_decimal_comma(values) else DecimalMark.POINT


def column_names(layout: Layout) -> list[str]:
    """A third column without a name is `column_3`, and a second `id` is `id_2`."""
    given, names = [*layout.names, *[""] * layout.least][: layout.least], dict[str, None]()
    reserved = set(given)
    for place, name in enumerate(given, 1):
        stem = new = name if name or (layout.is_exact and layout.names) else f"column_{place}"
        number = 1
        while new in names or (new != name and new in reserved):
            new = f"{stem}_{(number := number + 1)}"
        names[new] = None
    return list(names)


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

    def table_file(self, head: Head, surveyed: Guesses | None) -> TableFile:
        """With the guesses of the head, unless the whole file has been `surveyed`."""
        with outside_a_run():
            last_row = None
            if self.names and not self.file.manifest:
                last_row = totals.labelled_last_row(
                    head, self.layout, list(self.names), self.mark, self.asked
                )
            parser = replace(self, summed=frozenset(last_row.numbers if last_row else ()))
            guesses = surveyed or self._blank
            for rows in () if surveyed else self.layout.sample(head.block, head.whole):
                guesses = parser.learn(guesses, rows)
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
        return f"{separated(self.layout.dialect.first)} table{self.layout.notes}"

    def reader(self, request: Request) -> Reader:
        return self.layout.reader(self.file, self.description, partial(self._table, request))

    def survey(self, is_urgent: bool) -> Survey:
        reader = self.layout.reader(self.file, self.description, _same_rows)
        return Survey(**vars(reader), learn=self.learn, start=self._blank, is_urgent=is_urgent)

    @property
    def _blank(self) -> Guesses:
        return dict.fromkeys(self.names, Guess())

    def learn(self, guesses: Guesses, rows: Rows) -> Guesses:
        rows, _ = self._stated_columns(self._checked(self.asked), rows)
        found = {name: self._guess(rows, name) for name in self.names}
        for name in self.summed:
            total = totals.total_of(rows.column(self.names[name]), self.mark)
            found[name] = replace(found[name], total=total)
        return merged([guesses, found])

    def _guess(self, rows: Rows, name: str) -> Guess:
        fields, result = rows.column(self.names[name]), self.file.manifest
        if not len(values := fields[~numbers.missing(fields)]):
            has_empty_text = self._in_quotes(rows, fields).any() or (result and not result.exact)
            return Guess(is_blank=not (fields.text_bytes or (len(fields) and has_empty_text)))
        readings, quoted = numbers.readings_of(values), self._in_quotes(rows, values)
        looks = Looks.of(values, Reading.REAL in readings)
        if result:
            readings &= PLAIN_READINGS
        if readings and self._has_needless_quotes(values, quoted):
            readings = frozenset()
        is_word = np.isin(values.data[values.ends - 1], list(b"nNfFyY"))  # nan, inf or infinity
        return Guess(
            readings, False, bool((~quoted & ~is_word).any()), frozenset([self.mark]), looks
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
        return not (numbers.missing(values) | values.holds(b",")).all()

    def _table(self, request: Request, rows: Rows) -> pa.Table:
        stated = {name: request.stated[name] for name in request.names if name in request.stated}
        rows, columns = self._stated_columns({**self._checked(self.asked), **stated}, rows)
        for name in self.left_out:
            self._guessed_column(rows, name, Guess())
        for name in request.names:
            if name not in columns:
                columns[name] = self._guessed_column(rows, name, request.guesses[name])
        return pa.Table.from_arrays([columns[name] for name in request.names], request.names)

    def _checked(self, asked: Types) -> Types:
        """Which lines are passed over must not depend on which columns a run needs."""
        return asked if self.options.allowed_bad_lines else {}

    def _guessed_column(self, rows: Rows, name: str, guess: Guess) -> pa.Array:
        fields = rows.column(self.names[name])
        if guess.reading is Reading.TEXT and not guess.readings:
            return self._as_type(pa.string(), fields)
        with suppress(*MISFIT):
            if not self._has_needless_quotes(fields, self._in_quotes(rows, fields)):
                return numbers.read_as(guess.reading, fields)
        # These values may also settle a column that had none, or that could be two numbers.
        if (guess | self._guess(rows, name)).reading is guess.reading:
            is_text = guess.reading is Reading.TEXT
            return (
                self._as_type(pa.string(), fields) if is_text else pa.nulls(len(rows), guess.type)
            )
        raise WiderValueError(f"{self.file.name}: the column {name!r} is not all {guess.type}.")

    def _stated_columns(self, kinds: Types, rows: Rows) -> tuple[Rows, dict[str, pa.Array]]:
        """A value that does not fit its column's type makes its line a bad one."""
        columns = {}
        for name, kind in kinds.items():
            fields, convert = rows.column(self.names[name]), partial(self._as_type, kind)
            try:
                columns[name] = convert(fields)
            except MISFIT:
                most = self.options.allowed_bad_lines + 1
                bad = list(
                    islice(misfits(convert, fields), None if most == math.inf else int(most))
                )
                problem = f"has no {kind} in the column {name!r}. Mend it, or change types=."
                bad_lines.reject(rows.block, rows.line_starts[bad], problem)
                wanted = np.full(len(rows), len(bad) < most)  # or the run stops after this block
                wanted[bad] = False
                return self._stated_columns(kinds, rows.only(wanted))
        return rows, columns

    def _as_type(self, kind: pa.DataType, fields: Texts) -> pa.Array:
        if not _is_text(kind):
            return numbers.typed(fields, kind, self.mark)
        text = fields.to_short_arrow()
        if not self.file.manifest or self.file.manifest.exact:
            empty = fields.starts == fields.ends
            text = numbers.with_nulls(text, empty & ~were_quoted(fields) if empty.any() else empty)
        return parsed(text, kind)


def _is_text(kind: pa.DataType) -> bool:
    """Whether its fields may hold anything, so that no word stands for a missing one."""
    return (
        arrow.is_text(kind)
        or arrow.is_bytes(kind)
        or pa.types.is_nested(kind)
        or isinstance(kind, pa.BaseExtensionType)
    )


def _same_rows(rows: Rows) -> Rows:
    return rows
