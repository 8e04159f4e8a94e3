"""Spreading cells into columns.

A cell is a row of an index, a heading, and values. Each heading and value makes one new column.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.key_table import KeyTable, first_rows
from raymr.columns.row_keys import row_keys
from raymr.columns.types import convert_array
from raymr.engine.chunks import concat, stored
from raymr.engine.context import memory
from raymr.engine.shuffle.partitioners import group_rows
from raymr.engine.task import Labelled
from raymr.kernels.compiled import Array
from raymr.tables.frames import explain_failures, to_batch, to_frame
from raymr.tables.groups import Firsts
from raymr.tables.syntax import Term

# More than this is almost surely a pivot on the wrong column, and every later step would crawl.
MAX_NEW_COLUMNS = 10_000
# What each cell of the result takes while it is built, beside its values.
GRID_BYTES = 8


class Headings:
    """The different values of the `on` columns. It raises as soon as they are too many."""

    def __init__(self, on: Sequence[str], value_count: int) -> None:
        self._on = on
        self._firsts = Firsts(on)
        self._room = MAX_NEW_COLUMNS // value_count

    def new_in(self, batch: Batch) -> Batch:
        new = self._firsts.new_rows(batch.pick(self._on))
        self._room -= len(new)
        if self._room < 0:
            raise InputError(
                f"A pivot on {', '.join(map(repr, self._on))} would make more than "
                f"{MAX_NEW_COLUMNS:,} columns. Filter the rows first, or use group_by."
            )
        return new


def watch_headings(on: Sequence[str], value_count: int, chunks: Iterable[Batch]) -> Iterator[Batch]:
    headings = Headings(on, value_count)
    for batch in filter(len, chunks):
        headings.new_in(batch)
        yield batch


def label_with_headings(
    on: Sequence[str], value_count: int, chunks: Iterable[Batch]
) -> Iterator[Labelled]:
    """Each label has the headings that the task has not met before."""
    headings = Headings(on, value_count)
    return (Labelled(headings.new_in(batch), batch) for batch in stored(chunks))


def column_names(headings: Batch, values: Sequence[str]) -> list[str]:
    """As Polars names them: for each of the `values`, a column for each heading."""
    frame = to_frame(headings)
    with explain_failures("the pivot's column names"):
        heading = pl.all() if frame.width == 1 else pl.struct(pl.all())
        titles = frame.select(heading.cast(pl.String).fill_null("null")).to_series().to_list()
    return titles if len(values) == 1 else [f"{v}_{title}" for v in values for title in titles]


def applied_to(function: pl.Expr, values: pl.Expr) -> pl.Expr:
    """The function of `pl.element()`, with these values in its place."""
    operand = Term.of(values)
    return Term.of(function).substituted(lambda part: operand if part.is_element else None).expr


@dataclass(frozen=True)
class Spread:
    """One task's share of a pivot. It gets all the cells of some index values."""

    index: tuple[str, ...]
    headings: Batch
    values: Sequence[str]  # the cells' columns
    names: Sequence[str]  # of the new columns
    function: pl.Expr | None
    given: pa.Schema  # of the values before the function

    def __call__(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        cells = concat(chunks)
        rows = self._row_numbers(cells)
        columns = self._column_numbers(cells)
        keys = cells.pick(self.index).take(first_rows(rows))
        width = len(self.headings)
        order, offsets = group_rows(rows, int(rows.max()) + 1)
        row_count = len(offsets) - 1
        values = cells.pick(self.values)
        # Without a function a cell may be repeated, and so the count cannot show a missing one.
        if self.function is None or len(cells) < row_count * width:
            values = concat([values, self._missing_cell(values)])
        # Missing cells take room too, so the result may be far larger than the cells are.
        cell_bytes = values.nbytes // len(values) + GRID_BYTES
        step = max(1, memory() // 16 // (width * cell_bytes))
        for start in range(0, row_count, step):
            stop = min(start + step, row_count)
            here = order[offsets[start] : offsets[stop]]
            grid = np.full((width, stop - start), len(cells))
            places = columns[here], rows[here] - start
            grid[places] = here
            self._require_one_each(cells, here[grid[places] != here])
            new = [values.take(line).columns for line in grid]
            made = [line[name] for name in self.values for line in new]
            yield keys[start:stop].replace(**dict(zip(self.names, made, strict=True)))

    def _row_numbers(self, cells: Batch) -> Array:
        if not self.index:
            return np.zeros(len(cells), np.int32)
        return KeyTable().add(row_keys(cells, self.index))

    def _column_numbers(self, cells: Batch) -> Array:
        table = KeyTable()
        table.add(row_keys(self.headings, self.headings.names))
        return table.add(row_keys(cells, self.headings.names))

    def _require_one_each(self, cells: Batch, displaced: Array) -> None:
        if len(displaced):
            names = list(dict.fromkeys([*self.index, *self.headings.names]))
            (key,) = cells.pick(names).take(displaced[:1]).records()
            raise InputError(
                f"Cannot pivot: several rows have {dict(zip(names, key, strict=True))!r:.200}. "
                'Say how to combine them, as in aggregate_function="sum".'
            )

    def _missing_cell(self, values: Batch) -> Batch:
        """The function of no values, which is 0 for a sum."""
        kinds = {name: values.arrow(name).type for name in self.values}
        if self.function is None:
            return Batch.of_nulls(pa.schema(kinds), 1)
        frame = to_frame(Batch.of_nulls(self.given, 1))
        exprs = {
            name: applied_to(self.function, pl.col(source).drop_nulls())
            for name, source in zip(self.values, self.given.names, strict=True)
        }
        with explain_failures("the pivot's missing cells"):
            found = to_batch(frame.group_by(group=pl.lit(0)).agg(**exprs))
        return Batch(**{name: convert_array(found.arrow(name), kinds[name]) for name in kinds})
