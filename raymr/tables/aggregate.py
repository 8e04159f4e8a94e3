"""Aggregating groups: from partial results where those combine, or else from whole groups."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

import polars as pl
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.doubts import Doubt, with_doubt
from raymr.columns.types import convert_array, leaves
from raymr.engine.chunks import resized, stored_size
from raymr.engine.shuffle.reducer import Fetched
from raymr.tables.doubts import doubt_of
from raymr.tables.exact import make_exact
from raymr.tables.expressions import Expressions, ignores_order
from raymr.tables.frames import (
    empty_frame,
    explain_failures,
    schema_of,
    to_batch,
    to_frame,
)
from raymr.tables.huge_groups import Groups, Reread, group_limit, with_constants
from raymr.tables.partials import NeedsWholeGroupsError, Partials
from raymr.tables.scope import Scope
from raymr.tables.syntax import Term


def _query(frame: pl.DataFrame, keys: Sequence[str], exprs: Sequence[pl.Expr]) -> pl.LazyFrame:
    rows = frame.lazy()
    return rows.group_by(keys, maintain_order=True).agg(exprs) if keys else rows.select(exprs)


def _require_one_row(terms: Iterable[Term], scope: Scope) -> None:
    for term in terms:
        if not scope.is_scalar(term):
            raise InputError(f"agg gives one row, but {term} gives several. Aggregate it.")


class Aggregation:
    """Checked against its input's schema. It has `partials` if all its expressions combine."""

    def __init__(self, keys: Sequence[str], expressions: Expressions, schema: pa.Schema) -> None:
        self.step = f"agg({expressions})"
        self.keys = list(keys)
        self.reads = expressions.reads(schema, keys) or schema.names[:1]
        with explain_failures(self.step):
            self.empty = empty_frame(schema, self.reads)
            scope = Scope(self.empty.schema, keys)
            groups = list(map(scope.one_by_one, expressions.terms))
            terms = list(chain.from_iterable(groups))
            doubts = [doubt_of(term, schema, scope) for term in terms]
            if not keys:
                _require_one_row(terms, scope)
            self.exprs = [make_exact(term, scope).expr for term in terms]
            made = schema_of(_query(self.empty, keys, self.exprs).collect_schema())
            names = iter(made.names[len(keys) :])
            self.outputs = [list(islice(names, len(group))) for group in groups]
            self.ignores_order = all(
                ignores_order(term) and scope.is_scalar(term) for term in terms
            )
            self._terms = dict(zip(chain.from_iterable(self.outputs), terms, strict=True))
            self.partials = self._partials_for(self._terms)
        key_types = {key: schema.field(key).type for key in keys}
        self._uuid_keys = {
            key: kind for key, kind in key_types.items() if pa.uuid() in leaves(kind)
        }
        fields = pa.schema({field.name: field.type for field in made} | self._uuid_keys)
        key_doubts = [Doubt.of(schema.field(key)) for key in keys]
        self.schema = pa.schema(map(with_doubt, fields, [*key_doubts, *doubts]))

    def _partials_for(self, terms: Mapping[str, Term]) -> Partials | None:
        try:
            return Partials(self.step, self.keys, terms, self.empty)
        except (NeedsWholeGroupsError, pa.ArrowNotImplementedError, pl.exceptions.PolarsError):
            return None

    def of_whole_groups(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        if not isinstance(chunks, Fetched) or chunks.nbytes <= group_limit():
            yield from self._in_memory(chunks)
            return
        groups = Groups(self.keys, chunks)
        for rows in groups.huge_ones():
            yield from self._of_huge_group(rows)
        if usual := list(groups.usual_rows()):
            yield from self._in_memory(usual)

    def _of_huge_group(self, rows: Reread) -> Iterator[Batch]:
        """It has to fit the memory after all if an expression needs it in another way."""

        def needed() -> Iterator[Batch]:
            return (batch.pick(self.reads) for batch in rows())

        with explain_failures(self.step):
            scope = Scope(self.empty.schema)
            terms = {
                name: with_constants(term, scope, needed) for name, term in self._terms.items()
            }
            partials = self._partials_for(terms)
        if partials is None:
            return self._in_memory(rows())
        return self._as_rows(partials.finish(partials.prepare(rows())))

    def _in_memory(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        batches = [batch.pick(self.reads) for batch in chunks]
        with explain_failures(self.step):
            frame = pl.concat([self.empty, *map(to_frame, batches)])
            # The streaming engine would add floats in an order that differs from run to run.
            groups = _query(frame, self.keys, self.exprs).collect(engine="in-memory")
            return self._as_rows(groups)

    def of_partials(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        assert self.partials
        return self._as_rows(self.partials.finish(chunks))

    def _as_rows(self, groups: pl.DataFrame) -> Iterator[Batch]:
        batch = to_batch(groups)
        keys = {
            key: convert_array(batch.columns[key], kind) for key, kind in self._uuid_keys.items()
        }
        return resized([batch.replace(**keys)], stored_size())
