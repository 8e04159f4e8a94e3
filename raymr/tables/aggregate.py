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
from raymr.tables.combining import Combining, Function, Partial
from raymr.tables.doubts import doubt_of
from raymr.tables.exact import make_exact
from raymr.tables.expressions import Expressions, ignores_order
from raymr.tables.frames import (
    empty_frame,
    explain_failures,
    schema_of,
    to_batch,
    to_frame,
    without_uuids,
)
from raymr.tables.groups import fold_batches
from raymr.tables.scope import Scope
from raymr.tables.syntax import Term, serialised

# Polars' aggregates that are a partial result as they stand.
SAME_IN_PARTS: dict[str, Function] = {"Count": "count", "Min": "min", "Max": "max"}


def _query(frame: pl.DataFrame, keys: Sequence[str], exprs: Sequence[pl.Expr]) -> pl.LazyFrame:
    rows = frame.lazy()
    return rows.group_by(keys, maintain_order=True).agg(exprs) if keys else rows.select(exprs)


def _require_one_row(terms: Iterable[Term], scope: Scope) -> None:
    for term in terms:
        if not scope.is_scalar(term):
            raise InputError(f"agg gives one row, but {term} gives several. Aggregate it.")


class NeedsWholeGroupsError(Exception):
    """An expression cannot be computed from partial results."""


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
            named = dict(zip(chain.from_iterable(self.outputs), terms, strict=True))
            try:
                self.partials: Partials | None = Partials(self.step, keys, named, self.empty)
            except (NeedsWholeGroupsError, pa.ArrowNotImplementedError, pl.exceptions.PolarsError):
                self.partials = None
        key_types = {key: schema.field(key).type for key in keys}
        self._uuid_keys = {
            key: kind for key, kind in key_types.items() if pa.uuid() in leaves(kind)
        }
        fields = pa.schema({field.name: field.type for field in made} | self._uuid_keys)
        key_doubts = [Doubt.of(schema.field(key)) for key in keys]
        self.schema = pa.schema(map(with_doubt, fields, [*key_doubts, *doubts]))

    def of_whole_groups(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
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


class Partials:
    """An aggregation in three steps: row-wise `inputs`, their `combining`, and row-wise `results`.

    The columns in between get made-up names, so that none can clash with one of the user's.
    """

    def __init__(
        self, step: str, keys: Sequence[str], terms: Mapping[str, Term], frame: pl.DataFrame
    ) -> None:
        self.step = step
        self._scope = Scope(frame.schema)
        key_names = tuple(f"key {number}" for number in range(len(keys)))
        self.inputs = dict(zip(key_names, map(Term.column, keys), strict=True))
        self._input_names: dict[bytes, str] = {}
        self._wanted: dict[Partial, None] = {}
        results = dict(zip(keys, map(Term.column, key_names), strict=True))
        results |= {name: term.substituted(self._named_as_before) for name, term in terms.items()}
        if not self.inputs:  # A batch needs a column in order to have rows.
            self.inputs = {"row": Term.of(pl.col(frame.columns[0]).is_null())}
        self.combining = Combining(key_names, tuple(self._wanted) or (Partial("len"),))
        inputs = self.inputs.items()
        self._plain = {name: term.options for name, term in inputs if term.name == "Column"}
        computed = {name: term for name, term in inputs if name not in self._plain}
        self._computed = {name: term.expr for name, term in computed.items()}
        self._reads = self._scope.names_read(computed.values())
        self._no_rows = self._compute_inputs(to_batch(frame))
        combined = Scope(to_frame(self.combining.combine([self._no_rows])).schema)
        if not all(map(combined.is_row_wise, results.values())):
            raise NeedsWholeGroupsError
        self.results = {name: make_exact(term, combined).expr for name, term in results.items()}

    def prepare(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        return map(self._compute_inputs, filter(len, chunks))

    def combine(self, batches: list[Batch]) -> Batch:
        with explain_failures(self.step):
            return self.combining.combine(batches or [self._no_rows])

    def finish(self, chunks: Iterable[Batch]) -> pl.DataFrame:
        (partials,) = fold_batches(self.combine, chunks)
        named = [expr.alias(name) for name, expr in self.results.items()]
        with explain_failures(self.step):
            return to_frame(partials).with_columns(named)[list(self.results)]

    def _compute_inputs(self, batch: Batch) -> Batch:
        """Columns that are taken as they are do not go through Polars."""
        batch = without_uuids(batch)
        columns = {name: batch.columns[source] for name, source in self._plain.items()}
        if self._computed:
            with explain_failures(self.step):
                frame = to_frame(batch.pick(self._reads))
                columns |= to_batch(frame.select(**self._computed)).columns
        return Batch(**{name: columns[name] for name in self.inputs})

    def _named_as_before(self, term: Term) -> Term | None:
        """The replacement keeps the term's name, which a struct around it gives to a field."""
        result = self._from_partials(term)
        return None if result is None else Term.of(result.alias(self._scope.name_of(term)))

    def _from_partials(self, term: Term) -> pl.Expr | None:
        if term.name in ("Column", "Over", "Rolling") or term.inner:
            raise NeedsWholeGroupsError
        if term.name == "Len":
            return self._partial("len")
        if term.name not in ("Count", "Sum", "Mean", "Min", "Max"):
            return None
        values = self._row_wise(term)
        kind = self._scope.type_of(make_exact(term, self._scope))
        given = self._scope.type_of(values)
        if given == pl.Enum or (term.name in ("Min", "Max") and term.options["propagate_nans"]):
            raise NeedsWholeGroupsError
        match term.name:
            case "Count" if term.options["include_nulls"]:
                return self._partial("len")
            case "Count" | "Min" | "Max":
                return self._partial(SAME_IN_PARTS[term.name], values).cast(kind)
            case "Sum":
                return self._sum(values, kind)
            case "Mean" if kind.is_float():
                total = self._add_up_as(values, pl.Float64())
                count = self._partial("count", values)
                return pl.when(count > 0).then(total / count).cast(kind)
        raise NeedsWholeGroupsError

    def _sum(self, values: Term, kind: pl.DataType) -> pl.Expr:
        if kind.is_float():
            return self._add_up_as(values, pl.Float64()).cast(kind)
        if kind == pl.Duration:
            return self._add_up_as(values, pl.Int64()).cast(kind)
        if kind.is_numeric():
            return self._add_up_as(values, kind)
        raise NeedsWholeGroupsError

    def _add_up_as(self, values: Term, kind: pl.DataType) -> pl.Expr:
        addends = values if self._scope.type_of(values).is_numeric() else values.cast(kind)
        return self._partial("sum", addends).cast(kind)

    def _row_wise(self, term: Term) -> Term:
        """The term's operand. A filter on it becomes nulls, where the term passes over those."""
        (operand,) = term.operands
        counts_nulls = term.name == "Count" and term.options["include_nulls"]
        if operand.name == "Filter" and not counts_nulls:
            operand = Term.built(lambda values, test: pl.when(test).then(values), *operand.operands)
        if self._scope.is_scalar(operand) or not self._scope.is_row_wise(operand):
            raise NeedsWholeGroupsError
        return make_exact(operand, self._scope)

    def _partial(self, function: Function, values: Term | None = None) -> pl.Expr:
        partial = Partial(function, "" if values is None else self._input(values))
        self._wanted[partial] = None
        return pl.col(partial.name)

    def _input(self, values: Term) -> str:
        name = self._input_names.setdefault(serialised(values.expr), f"input {len(self.inputs)}")
        self.inputs[name] = values
        return name
