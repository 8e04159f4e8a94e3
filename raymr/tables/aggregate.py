"""Aggregating groups: from partial results where those combine, or else from whole groups."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from raymr.columns.batch import Batch
from raymr.engine.chunks import resized, stored_size
from raymr.engine.errors import InputError
from raymr.tables.combining import Combining, Partial
from raymr.tables.exact import exact, one_by_one, types_of
from raymr.tables.expressions import Expressions, is_row_wise
from raymr.tables.frames import empty_frame, explained, schema_of, to_batch, to_frame
from raymr.tables.groups import folded
from raymr.tables.syntax import Call, are_same, call_of, substituted


def _query(frame: pl.DataFrame, keys: Sequence[str], exprs: Sequence[pl.Expr]) -> pl.LazyFrame:
    rows = frame.lazy()
    return rows.group_by(keys, maintain_order=True).agg(exprs) if keys else rows.select(exprs)


class NeedsWholeGroupsError(Exception):
    pass


class Aggregation:
    """Checked against its input's schema. It has `partials` if all its expressions combine."""

    def __init__(self, keys: Sequence[str], expressions: Expressions, schema: pa.Schema) -> None:
        self.step, self.keys = f"agg({expressions})", list(keys)
        wanted = {*expressions.reads(schema), *keys}
        self.reads = [name for name in schema.names if name in wanted] or schema.names[:1]
        with explained(self.step):
            self.empty = frame = empty_frame(schema, self.reads)
            self.outputs = [self._names(expr) for expr in expressions.items]
            parts = [
                part
                for expr, names in zip(expressions.items, self.outputs, strict=True)
                for part in one_by_one(expr, names, frame, keys)
            ]
            self.exprs = [exact(part, frame) for part in parts]
            self.schema = schema_of(
                pl.DataFrame(schema=_query(frame, keys, self.exprs).collect_schema())
            )
            try:
                self.partials: Partials | None = Partials(self.step, keys, parts, frame)
            except (NeedsWholeGroupsError, pa.ArrowNotImplementedError, pl.exceptions.PolarsError):
                self.partials = None

    def _names(self, expr: pl.Expr) -> list[str]:
        if self.keys:
            query = self.empty.lazy().group_by(self.keys).agg(expr)
            return query.collect_schema().names()[len(self.keys) :]
        if not expr.meta.is_scalar(schema=self.empty.schema):
            raise InputError(f"agg gives one row, but {expr} gives several. Aggregate it.")
        return types_of(expr, self.empty).names()

    def of_whole_groups(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        batches = [batch.pick(self.reads) for batch in chunks]
        with explained(self.step):
            frame = pl.concat([self.empty, *map(to_frame, batches)])
            # The streaming engine would add floats in an order that differs from run to run.
            groups = _query(frame, self.keys, self.exprs).collect(engine="in-memory")
            return resized([to_batch(groups)], stored_size())


class Partials:
    """An aggregation in three steps: row-wise `inputs`, their `combining`, and row-wise `results`.

    The columns in between have names of its own, which cannot clash.
    """

    def __init__(
        self, step: str, keys: Sequence[str], exprs: list[pl.Expr], frame: pl.DataFrame
    ) -> None:
        self.step, self.empty = step, frame
        self.inputs = {f"key {number}": pl.col(key) for number, key in enumerate(keys)}
        self._wanted: dict[Partial, None] = {}
        own_keys = tuple(self.inputs)
        self.results = {key: pl.col(own) for key, own in zip(keys, own_keys, strict=True)}
        for expr in exprs:
            name, *others = types_of(expr, frame).names()
            if others:
                raise NeedsWholeGroupsError
            self.results[name] = substituted(expr, self._named_as_before)
        self.inputs = self.inputs or {"row": pl.col(frame.columns[0]).is_null()}
        self.combining = Combining(own_keys, tuple(self._wanted) or (Partial("len"),))
        self._no_rows = self._prepared(to_batch(frame))
        combined = to_frame(self.combining.combine([self._no_rows]))
        if not all(is_row_wise(expr, combined) for expr in self.results.values()):
            raise NeedsWholeGroupsError

    def prepare(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        return map(self._prepared, filter(len, chunks))

    def combine(self, batches: list[Batch]) -> Batch:
        with explained(self.step):
            return self.combining.combine(batches or [self._no_rows])

    def finish(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        (partials,) = folded(self.combine, chunks)
        named = [expr.alias(name) for name, expr in self.results.items()]
        with explained(self.step):
            results = to_frame(partials).with_columns(named)[list(self.results)]
            return resized([to_batch(results)], stored_size())

    def _prepared(self, batch: Batch) -> Batch:
        """Columns that are taken as they are do not go through Polars."""
        plain = {n: e.meta.output_name() for n, e in self.inputs.items() if e.meta.is_column()}
        columns = {name: batch.columns[source] for name, source in plain.items()}
        if computed := {name: expr for name, expr in self.inputs.items() if name not in plain}:
            with explained(self.step):
                reads = {name for expr in computed.values() for name in expr.meta.root_names()}
                picks = any(expr.meta.has_multiple_outputs() for expr in computed.values())
                frame = to_frame(batch.pick(self.empty.columns if picks else reads))
                columns |= to_batch(frame.select(**computed)).columns
        return Batch(**{name: columns[name] for name in self.inputs})

    def _named_as_before(self, expr: pl.Expr, call: Call) -> pl.Expr | None:
        """A struct's fields take their names from its operands."""
        result = self._from_partials(expr, call)
        return None if result is None else result.alias(types_of(expr, self.empty).names()[0])

    def _from_partials(self, expr: pl.Expr, call: Call) -> pl.Expr | None:
        if call.name in ("Column", "Selector", "Over", "Rolling"):
            raise NeedsWholeGroupsError
        if call.name == "Len":
            return self._partial("len")
        if call.name not in ("Count", "Sum", "Mean", "Min", "Max"):
            return None
        values = self._row_wise(call)
        kinds = types_of(exact(expr, self.empty), self.empty).dtypes()
        (kind, *others), (given, *_) = kinds, types_of(values, self.empty).dtypes()
        if (
            others
            or given == pl.Enum
            or (call.options if isinstance(call.options, dict) else {}).get("propagate_nans")
        ):
            raise NeedsWholeGroupsError
        match call.name:
            case "Count" if call.options["include_nulls"]:
                return self._partial("len")
            case "Count" | "Min" | "Max":
                return self._partial(call.name.lower(), values).cast(kind)
            case "Sum" if kind.is_numeric() or kind == pl.Duration:
                wide = pl.Float64 if kind.is_float() else pl.Int64 if kind == pl.Duration else kind
                addends = values if given.is_numeric() else values.cast(wide)
                return self._partial("sum", addends).cast(wide).cast(kind)
            case "Mean" if kind.is_float():
                total = self._partial(
                    "sum", values if given.is_numeric() else values.cast(pl.Float64)
                )
                count = self._partial("count", values)
                return pl.when(count > 0).then(total.cast(pl.Float64) / count).cast(kind)
        raise NeedsWholeGroupsError

    def _row_wise(self, call: Call) -> pl.Expr:
        """The call's operand. A filter on it becomes nulls, where the call passes over those."""
        (operand,) = call.operands
        counts_nulls = call.name == "Count" and call.options["include_nulls"]
        if (inner := call_of(operand)).name == "Filter" and not counts_nulls:
            operand = pl.when(inner.operands[1]).then(inner.operands[0])
        if operand.meta.is_scalar(schema=self.empty.schema) or not is_row_wise(operand, self.empty):
            raise NeedsWholeGroupsError
        return exact(operand, self.empty)

    def _partial(self, function: Any, values: pl.Expr | None = None) -> pl.Expr:
        partial = Partial(function, "" if values is None else self._input(values))
        self._wanted[partial] = None
        return pl.col(partial.name)

    def _input(self, expr: pl.Expr) -> str:
        known = (
            name for name, own in self.inputs.items() if are_same(own, expr) and "key" not in name
        )
        name = next(known, f"input {len(self.inputs)}")
        self.inputs[name] = expr
        return name
