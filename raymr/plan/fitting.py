"""Giving rows the columns of the table that they are written to."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.types import cast_table
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import then
from raymr.plan.columns import ColumnStep
from raymr.plan.facts import Facts
from raymr.plan.node import Ready, frozen


@frozen
class Fit(ColumnStep):
    """`stored` gives the schema in which such rows are stored. Its fields may forbid nulls."""

    table: str
    stored: Callable[[pa.Schema], pa.Schema]

    def __str__(self) -> str:
        return f"fit the columns to {self.table}"

    def derive_checked(self, facts: Facts, schema: pa.Schema) -> Facts:
        fields = (field.with_nullable(True) for field in self.stored(schema))
        return facts.changed(pa.schema(fields), {})

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        given = self.input.facts.schema
        if given is None:
            return self.ready(self.tasks_in)
        required = [field.name for field in self.stored(given) if not field.nullable]
        return self.ready(
            then(self.tasks_in, partial(_fit, self.table, self.facts.schema, required))
        )


def _fit(
    table: str, schema: pa.Schema, required: list[str], chunks: Iterable[Batch]
) -> Iterator[Batch]:
    for batch in chunks:
        rows = batch.to_arrow()
        if set(batch.names).isdisjoint(schema.names):  # plain tuples, which meet by position
            rows = rows.rename_columns(schema.names)
        rows = cast_table(rows, schema)
        for name in required:
            if rows[name].null_count:
                raise InputError(
                    f"{table} allows no null in the column {name!r}. Fill or drop them."
                )
        yield from Batch.from_arrow(rows)
