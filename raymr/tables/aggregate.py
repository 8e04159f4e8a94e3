"""Aggregating groups: from partial results where those combine, or else from whole groups."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl
import pyarrow as pa

from raymr.columns.batch import Batch
from raymr.engine.chunks import resized, stored_size
from raymr.engine.context import memory
from raymr.engine.errors import InputError
from raymr.tables.exact import exact, one_by_one, types_of
from raymr.tables.expressions import Expressions, is_row_wise
from raymr.tables.frames import collect, empty_frame, explained, schema_of, to_batch, to_frame
from raymr.tables.syntax import Call, call_of, substituted, with_operands

# Arrow has no 128-bit integers, so partial sums travel as decimals.
WIDE = pl.Decimal(38, 0)


def _aggregated(frame: pl.DataFrame, keys: Sequence[str], exprs: Sequence[pl.Expr]) -> pl.DataFrame:
    query = frame.lazy()
    return collect(
        query.group_by(keys, maintain_order=True).agg(exprs) if keys else query.select(exprs)
    )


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
                for part in one_by_one(expr, names, frame.drop(keys))
            ]
            self.exprs = [exact(part, frame) for part in parts]
            self.schema = schema_of(_aggregated(frame, keys, self.exprs))
            self.partials = Partials.of(self.step, self.keys, parts, frame)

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
            return resized([to_batch(_aggregated(frame, self.keys, self.exprs))], stored_size())


@dataclass
class Partials:
    """An aggregation in four steps. Its columns have names of its own, which cannot clash.

    `inputs` make the rows that are shuffled if combining does not pay, `of_rows` and `of_partials`
    combine, and `results` are row-wise on the partial results.
    """

    step: str
    source: pl.DataFrame
    keys: list[str] = field(default_factory=list)
    inputs: dict[str, pl.Expr] = field(default_factory=dict)
    of_rows: dict[str, pl.Expr] = field(default_factory=dict)
    of_partials: dict[str, pl.Expr] = field(default_factory=dict)
    results: list[pl.Expr] = field(default_factory=list)
    wide: list[str] = field(default_factory=list)  # the partial sums of 128 bits

    @classmethod
    def of(
        cls, step: str, keys: list[str], exprs: list[pl.Expr], frame: pl.DataFrame
    ) -> "Partials | None":
        self = cls(step, frame)
        self.keys = [_name_for("key", self.inputs, pl.col(key)) for key in keys]
        self.results = [pl.col(own).alias(key) for own, key in zip(self.keys, keys, strict=True)]
        try:
            for expr in exprs:
                (name,) = types_of(expr, frame).names()
                self.results.append(substituted(expr, self._from_partials).alias(name))
        except ValueError:
            return None
        self.inputs = self.inputs or {"row": pl.first().is_null()}
        self.of_rows = self.of_rows or {"rows": pl.len()}
        self.of_partials = self.of_partials or {"rows": pl.col("rows").first()}
        combined = self.combine([self.evaluate(frame)], [])
        self.wide = [name for name, kind in combined.schema.items() if kind == pl.Int128]
        return self if all(is_row_wise(expr, combined) for expr in self.results) else None

    def _from_partials(self, expr: pl.Expr, call: Call) -> pl.Expr | None:
        """Raises ValueError for a part that needs whole groups."""
        if call.name in ("Column", "Selector", "Over"):
            raise ValueError(expr)
        if call.name not in ("Len", "Count", "Sum", "Mean", "Min", "Max"):
            return None
        (kind,) = types_of(exact(expr, self.source), self.source).dtypes()
        if call.name == "Len":
            return self._total(pl.len().cast(pl.Int64))
        values = pl.col(_name_for("input", self.inputs, self._row_wise(call)))
        if call.name in ("Min", "Max"):
            name = _name_for("partial", self.of_rows, with_operands(expr, [values]))
            self.of_partials[name] = with_operands(expr, [pl.col(name)])
            return pl.col(name)
        if call.name == "Count":
            return self._total(with_operands(expr, [values]).cast(pl.Int64))
        if call.name == "Sum":
            wide = pl.Int128 if kind.is_integer() else pl.Float64 if kind.is_float() else kind
            return self._total(values.cast(wide).sum()).cast(kind)
        if not kind.is_float():  # a mean of times
            raise ValueError(expr)
        count = self._total(values.count().cast(pl.Int64))
        return (
            pl.when(count > 0).then(self._total(values.cast(pl.Float64).sum()) / count).cast(kind)
        )

    def _row_wise(self, call: Call) -> pl.Expr:
        """The call's operand. A filter on it becomes nulls, where the call passes over those."""
        (operand,) = call.operands
        counts_nulls = call.name == "Count" and call.options["include_nulls"]
        if (inner := call_of(operand)).name == "Filter" and not counts_nulls:
            operand = pl.when(inner.operands[1]).then(inner.operands[0])
        if operand.meta.is_scalar(schema=self.source.schema) or not is_row_wise(
            operand, self.source
        ):
            raise ValueError(operand)
        return exact(operand, self.source)

    def _total(self, expr: pl.Expr) -> pl.Expr:
        name = _name_for("partial", self.of_rows, expr)
        self.of_partials[name] = pl.col(name).sum()
        return pl.col(name)

    def evaluate(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.select(**self.inputs)

    def combine(self, rows: list[pl.DataFrame], partials: list[pl.DataFrame]) -> pl.DataFrame:
        if rows:
            partials = [*partials, self._step(rows, self.of_rows)]
        return self._step(partials, self.of_partials) if len(partials) > 1 else partials[0]

    def _step(self, frames: list[pl.DataFrame], exprs: dict[str, pl.Expr]) -> pl.DataFrame:
        named = [expr.alias(name) for name, expr in exprs.items()]
        return _aggregated(pl.concat(frames), self.keys, named)

    def prepare(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        for batch in filter(len, chunks):
            with explained(self.step):
                rows = to_batch(self.evaluate(to_frame(batch.pick(self.source.columns))))
            yield rows

    def finish(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        combiner = Combiner(self)
        for batch in chunks:
            combiner.add(batch)
        with explained(self.step):
            partials = combiner.combined()
            results = partials.with_columns(self.results).select(
                e.meta.output_name() for e in self.results
            )
            return resized([to_batch(results)], stored_size())


def _name_for(prefix: str, known: dict[str, pl.Expr], expr: pl.Expr) -> str:
    name = next(
        (name for name, own in known.items() if own.meta.eq(expr)), f"{prefix} {len(known)}"
    )
    known[name] = expr
    return name


class Combiner:
    """Takes rows that `Partials.prepare` has made, and partial results."""

    # Combining keys that do not fit the CPU's cache costs several times as much as shuffling them.
    worthwhile = 0.7

    def __init__(self, partials: Partials) -> None:
        self._plan = partials
        self._rows: list[pl.DataFrame] = []
        self._partials: list[pl.DataFrame] = []
        self._fresh_bytes = self._combined_bytes = 0

    @property
    def nbytes(self) -> int:
        return self._fresh_bytes + 2 * self._combined_bytes

    def add(self, chunk: Batch) -> None:
        plan = self._plan
        with explained(plan.step):
            frame = to_frame(chunk)
            if chunk.columns.keys() == plan.inputs.keys():
                self._rows.append(frame)
            else:
                self._partials.append(frame.cast(dict.fromkeys(plan.wide, pl.Int128)))
            self._fresh_bytes += chunk.nbytes
            if self._fresh_bytes > max(memory() // 8, self._combined_bytes):
                self._partials = [self.combined()]
                self._rows, self._fresh_bytes = [], 0
                self._combined_bytes = int(self._partials[0].estimated_size())

    def combined(self) -> pl.DataFrame:
        nothing = [] if self._rows or self._partials else [self._plan.evaluate(self._plan.source)]
        return self._plan.combine(self._rows or nothing, self._partials)

    def result(self) -> list[Any]:
        with explained(self._plan.step):
            return [to_batch(self.combined().cast(dict.fromkeys(self._plan.wide, WIDE)))]
