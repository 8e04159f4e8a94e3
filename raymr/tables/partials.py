"""Splitting an aggregation around the shuffle, into partial results that combine."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import polars as pl

from raymr.base.units import KB
from raymr.columns import moments
from raymr.columns.batch import Batch
from raymr.engine.chunks import gathered
from raymr.engine.context import memory
from raymr.tables.combining import Combining, Function, Partial
from raymr.tables.exact import make_exact
from raymr.tables.frames import (
    compute,
    explain_failures,
    to_batch,
    to_frame,
    without_uuids,
)
from raymr.tables.groups import fold_batches
from raymr.tables.scope import Scope
from raymr.tables.syntax import Term, serialised

# Polars' aggregates that are a partial result as they stand.
SAME_IN_PARTS: dict[str, Function] = {"Count": "count", "Min": "min", "Max": "max"}
PLAIN = {*SAME_IN_PARTS, "Sum", "Mean"}


class NeedsWholeGroupsError(Exception):
    """An expression cannot be computed from partial results."""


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
        others = {name: term for name, term in inputs if name not in self._plain}
        self._computed = [term.expr.alias(name) for name, term in others.items()]
        self._reads = self._scope.names_read(others.values())
        self._no_rows = self._compute_inputs(to_batch(frame))
        combined = Scope(to_frame(self.combining.combine([self._no_rows])).schema)
        if not all(map(combined.is_row_wise, results.values())):
            raise NeedsWholeGroupsError
        self.results = {name: make_exact(term, combined).expr for name, term in results.items()}

    def prepare(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        return map(self._compute_inputs, gathered(chunks, min(memory() // 16, 256 * KB)))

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
                names = [name for name in self.inputs if name not in self._plain]
                columns |= compute(batch.pick(self._reads), self._computed, names).columns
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
        if term.name in ("Std", "Var", "Correlation"):
            return self._from_moments(term)
        if term.name in ("Boolean.Any", "Boolean.All"):
            return self._any_or_all(term)
        return self._plain_aggregate(term) if term.name in PLAIN else None

    def _plain_aggregate(self, term: Term) -> pl.Expr:
        counts_nulls = term.name == "Count" and term.options["include_nulls"]
        values = self._row_wise(term, counts_nulls)
        kind = self._scope.type_of(make_exact(term, self._scope))
        given = self._scope.type_of(values)
        if given == pl.Enum or (term.name in ("Min", "Max") and term.options["propagate_nans"]):
            raise NeedsWholeGroupsError
        match term.name:
            case "Count" if counts_nulls:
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

    def _any_or_all(self, term: Term) -> pl.Expr:
        """One value can settle it. Otherwise a null leaves it open, unless nulls are ignored."""
        settling = term.name == "Boolean.Any"
        values = self._row_wise(term, counts_nulls=not term.options["ignore_nulls"])
        if self._scope.type_of(values) != pl.Boolean:
            raise NeedsWholeGroupsError
        is_settled = self._partial("max" if settling else "min", values).eq_missing(settling)
        otherwise = pl.lit(not settling)
        if not term.options["ignore_nulls"]:
            has_no_null = self._partial("count", values) == self._partial("len")
            otherwise = pl.when(has_no_null).then(otherwise)
        return pl.when(is_settled).then(settling).otherwise(otherwise)

    def _from_moments(self, term: Term) -> pl.Expr:
        kind = self._scope.type_of(term)
        if term.name != "Correlation":
            values = self._as_numbers(self._row_wise(term), kind)
            variance = self._covariance(values, values, ddof=term.options[1])
            return (variance.sqrt() if term.name == "Std" else variance).cast(kind)
        xs, ys = (self._as_numbers(self._each_row(operand), kind) for operand in term.operands)
        match term.options["method"]:
            case {"Covariance": ddof}:
                return self._covariance(xs, ys, ddof).cast(kind)
            case "Pearson":
                moment = partial(self._moment, xs, ys)
                pearson = moment("xy") / (moment("xx").sqrt() * moment("yy").sqrt())
                return pl.when(moment("count") > 0).then(pearson.clip(-1, 1)).cast(kind)
        raise NeedsWholeGroupsError

    def _as_numbers(self, values: Term, kind: pl.DataType) -> Term:
        given = self._scope.type_of(values)
        if not (kind.is_float() and (given.is_integer() or given.is_float())):
            raise NeedsWholeGroupsError
        return values.cast(pl.Float64()) if given in (pl.Int128, pl.UInt128) else values

    def _covariance(self, xs: Term, ys: Term, ddof: int) -> pl.Expr:
        count = self._moment(xs, ys, "count")
        return pl.when(count > ddof).then(self._moment(xs, ys, "xy") / (count - ddof))

    def _moment(self, xs: Term, ys: Term, field: str) -> pl.Expr:
        return self._partial("moments", xs, ys).arr.get(moments.FIELDS.index(field))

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

    def _row_wise(self, term: Term, counts_nulls: bool = False) -> Term:
        """The term's operand. A filter on it becomes nulls, where the term passes over those."""
        (operand,) = term.operands
        if operand.name == "Filter" and not counts_nulls:
            operand = Term.built(lambda values, test: pl.when(test).then(values), *operand.operands)
        return self._each_row(operand)

    def _each_row(self, operand: Term) -> Term:
        if self._scope.is_scalar(operand) or not self._scope.is_row_wise(operand):
            raise NeedsWholeGroupsError
        return make_exact(operand, self._scope)

    def _partial(self, function: Function, *operands: Term) -> pl.Expr:
        wanted = Partial(function, *map(self._input, operands))
        self._wanted[wanted] = None
        return pl.col(wanted.name)

    def _input(self, values: Term) -> str:
        name = self._input_names.setdefault(serialised(values.expr), f"input {len(self.inputs)}")
        self.inputs[name] = values
        return name
