"""CSV and TSV as tables."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.row import plain_names
from raymr.columns.texts import Texts
from raymr.columns.types import MISFIT
from raymr.engine.compiled import Array
from raymr.engine.errors import InputError
from raymr.io.readers import Reader, TextReader
from raymr.io.storage.files import File
from raymr.io.tables import numbers, quotes
from raymr.io.tables.layout import TableLayout, fitting_rows, table_layout
from raymr.io.tables.samples import Sampled, sampled
from raymr.io.tables.table_file import TableFile, Types, WholeTableOptions
from raymr.io.tables.types import advice
from raymr.io.tables.values import misfits, parsed
from raymr.io.text import bad_lines
from raymr.io.text.blocks import line_number
from raymr.io.text.fields import were_quoted
from raymr.io.text.head import HEAD_ROWS, is_number
from raymr.io.text.rows import Rows


def delimited_file(options: WholeTableOptions, file: File) -> TableFile:
    layout = table_layout(file, options, options.header)
    names = _distinct(layout.names) or list(plain_names(layout.width, pairs=False))
    top = layout.header or next(iter(layout.body), None)
    quotes_mean_text = not (
        top and top.quoted and all(top.quoted) and not all(map(is_number, layout.names or [""]))
    )
    dialect, schema = layout.dialect, None
    if result := file.manifest:
        dialect = replace(dialect, trim=False, blank_lines=True)
        schema = result.schema and pa.schema(map(result.schema.field, names))
        file = replace(file, verbatim=result.exact)
    asked = options.asked
    samples, mark = (
        Sampled({}, "point") if schema else sampled(file, layout, names, quotes_mean_text, asked)
    )
    unseen = frozenset(name for name, own in samples.items() if numbers.are_missing(own))
    layout = replace(layout, dialect=dialect, body=(), head=None)
    parser = Parser(layout, names, options, quotes_mean_text, mark, unseen)
    return TableFile(file, names, partial(parser.reader, file), schema, samples, mark != "point")


def _distinct(names: list[str]) -> list[str]:
    """A second `id` becomes `id_2`."""
    result: list[str] = []
    for name in names:
        new, number = name, 1
        while new in result or (number > 1 and new in names):
            new = f"{name}_{(number := number + 1)}"
        result.append(new)
    return result


@dataclass(frozen=True)
class Parser:
    """Where the first row has bare fields, `quotes_mean_text`: nothing else calls for them."""

    layout: TableLayout
    names: list[str]
    options: WholeTableOptions
    quotes_mean_text: bool
    decimal_mark: numbers.DecimalMark
    unseen: frozenset[str]  # columns with no value among the first rows

    def reader(self, file: File, wanted: list[str], types: Types, asked: set[str]) -> Reader:
        own = {name: types.get(name, pa.string()) for name in self.names}
        convert = partial(self._table, wanted, own, asked)
        return TextReader(
            file, self.layout.description, convert, self.layout.dialect, self.layout.skip
        )

    def _table(self, wanted: list[str], types: Types, asked: set[str], rows: Rows) -> pa.Table:
        rows, typed = self._rows_of_data(types, rows), [n for n in types if not _is_text(types[n])]
        columns: dict[str, pa.Array] = {}
        # Which lines are passed over must not depend on which columns a run needs.
        checked = [name for name in typed if name in asked] * bool(self.options.allowed_bad_lines)
        for name in dict.fromkeys([*checked, *wanted]):
            fields = rows.column(self.names.index(name))
            if name in self.unseen and name not in asked and _is_text(types[name]):
                self._refuse_late_numbers(rows.block.file, name, fields)
            convert = partial(self._column, rows.block.file, types[name], name not in asked)
            try:
                columns[name] = convert(fields)
            except MISFIT:
                most = self.options.allowed_bad_lines + 1
                limit = None if most == math.inf else int(most)
                bad = list(islice(misfits(convert, fields), limit))
                rest = _without_misfits(rows, name, fields, bad, types[name], name in asked)
                if len(bad) >= most:
                    rest = rest.only(np.zeros(len(rest), bool))  # the run stops after this block
                return self._table(wanted, types, asked, rest)
        return pa.Table.from_arrays([columns[name] for name in wanted], wanted)

    def _column(self, file: File, kind: pa.DataType, guessed: bool, fields: Texts) -> pa.Array:
        if not _is_text(kind):
            return numbers.typed(fields, kind, guessed, self.decimal_mark)
        text = fields.to_short_arrow()
        if not file.manifest or file.manifest.exact:
            empty = fields.starts == fields.ends
            text = numbers.with_nulls(text, empty & ~were_quoted(fields) if empty.any() else empty)
        return parsed(text, kind)

    def _refuse_late_numbers(self, file: File, name: str, fields: Texts) -> None:
        present = ~numbers.missing(fields) & ~(were_quoted(fields) & self.quotes_mean_text)
        first = fields[present][:HEAD_ROWS].tolist()
        if first and numbers.guessed_type(list(map(numbers.with_point, first))) != pa.string():
            raise InputError(
                f"{file.name}: the column {name!r} is empty at first, and then holds {first[0]!r}, "
                f"so it could be numbers or text. {advice(name, 'float')}"
            )

    def _rows_of_data(self, types: Types, rows: Rows) -> Rows:
        is_own, width = bool(rows.block.file.manifest), len(self.names)
        if not is_own and rows.has_quotes:
            rows = quotes.without_backslashes(rows, self.layout.dialect)
        rows = fitting_rows(rows, width, width, "Check the line, the delimiter and its quotes.")
        if is_own:
            return rows
        numeric = [n for n, name in enumerate(self.names) if not _is_text(types[name])]
        if rows.multiline and self.options.quote == "auto":
            quotes.refuse_stray(rows, self.layout.dialect.first, width, numeric)
        if not self._odd_starts.take(rows.fields.data.take(rows.line_starts)).any():
            return rows
        unwanted = self._padding(rows)
        if numeric and self.layout.header:
            unwanted |= self._header_copies(rows, numeric[0])
        return rows.only(~unwanted) if unwanted.any() else rows

    @cached_property
    def _odd_starts(self) -> Array:
        """The bytes with which padding, or a copy of the header, may start."""
        odd, first = np.ones(256, bool), "".join(self.layout.names[:1])
        odd[ord("#") : 128] = False
        odd[list(self.layout.dialect.first.encode()[:1] + first.encode()[:1])] = True
        return odd

    def _padding(self, rows: Rows) -> Array:
        """The rows of empty fields that spreadsheets add."""
        firsts = rows.column(0)
        if not (empty := firsts.starts == firsts.ends).any():
            return empty
        filled = rows.fields.lengths > 0
        if self.quotes_mean_text:
            filled |= were_quoted(rows.fields)
        return ~np.logical_or.reduceat(filled, rows.offsets[:-1])

    def _header_copies(self, rows: Rows, numeric: int) -> Array:
        copies = rows.column(numeric).equals(self.layout.names[numeric])
        for number, name in enumerate(self.layout.names if copies.any() else ()):
            copies &= rows.column(number).equals(name)
        return copies


def _is_text(kind: pa.DataType) -> bool:
    """Whether its fields may hold anything, so that no word stands for a missing one."""
    return (
        arrow.is_text(kind)
        or arrow.is_bytes(kind)
        or pa.types.is_nested(kind)
        or isinstance(kind, pa.BaseExtensionType)
    )


def _without_misfits(
    rows: Rows, name: str, fields: Texts, bad: list[int], kind: pa.DataType, asked: bool
) -> Rows:
    """A value that contradicts a mere guess is no fault of its line, so that stops the run."""
    block, value = rows.block, fields[bad[0] :][:1].tolist()[0]
    if not asked:
        number = line_number(block.file, block.offset + int(rows.line_starts[bad[0]]))
        is_real = numbers.guessed_type([numbers.with_point(value)]) == pa.float64()
        raise InputError(
            f"{block.file.name} line {number}: the column {name!r} began as {kind}, but here it "
            f"holds {value!r:.60}. {advice(name, 'float' if is_real else 'str')}"
        )
    problem = f"has no {kind} in the column {name!r}. Mend it, or change types=."
    bad_lines.reject(block, rows.line_starts[bad], problem)
    return rows.only(~np.isin(np.arange(len(rows)), bad))
