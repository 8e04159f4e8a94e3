"""Users' Polars expressions: checked against a schema, then evaluated on batches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.engine.chunks import concat, resized
from raymr.engine.context import memory
from raymr.engine.errors import InputError
from raymr.engine.settings import MB
from raymr.tables.exact import exact, one_by_one, types_of
from raymr.tables.frames import empty_frame, explained, schema_of, to_batch, to_frame
from raymr.tables.schemas import require_columns
from raymr.tables.syntax import are_same, call_of, columns_named

SHOWN_CHARACTERS = 120
ROW_WISE = {
    *("Eq", "NotEq", "Lt", "LtEq", "Gt", "GtEq", "And", "Or", "Plus", "Minus", "Multiply"),
    *("Alias", "Cast", "Ternary", "Boolean.Not", "Boolean.AllHorizontal"),
    *("Boolean.IsIn", "Boolean.IsBetween", "FoldHorizontal", "ReduceHorizontal"),
}


@dataclass(frozen=True, eq=False)
class Expressions:
    """A step's arguments."""

    items: tuple[pl.Expr, ...]

    @classmethod
    def of(cls, given: Iterable[Any], named: Mapping[str, Any]) -> "Expressions":
        """As in Polars, text names a column, and any other plain value is a literal."""
        listed = [own for item in given for own in (item if _is_several(item) else [item])]
        items = [*map(_as_expr, listed), *(_as_expr(v).alias(name) for name, v in named.items())]
        return cls(tuple(items))

    @classmethod
    def of_columns(cls, given: Iterable[Any], named: Mapping[str, Any]) -> "Expressions":
        """For `select`, which would give a single row if they all did."""
        self = cls.of(given, named)
        if all(columns_named(expr) == [] for expr in self.items):
            raise InputError(
                f"select({self}) reads no column. Use with_columns to add a constant, "
                "and agg or group_by to count rows."
            )
        return self

    @classmethod
    def of_conditions(cls, given: Iterable[Any], equal_to: Mapping[str, Any]) -> "Expressions":
        equations = [pl.col(name) == value for name, value in equal_to.items()]
        if not (self := cls.of([*given, *equations], {})).items:
            raise InputError("filter needs a condition.")
        return self

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Expressions)
            and len(self.items) == len(other.items)
            and all(map(are_same, self.items, other.items))
        )

    def __str__(self) -> str:
        text = " ".join(", ".join(map(str, self.items)).split())
        return text[:SHOWN_CHARACTERS] + "..." * (len(text) > SHOWN_CHARACTERS)

    @property
    def names(self) -> list[str]:
        """The columns that they name."""
        return [name for expr in self.items for name in columns_named(expr) or ()]

    def reads(self, schema: pa.Schema) -> list[str]:
        """The columns that they need, in the schema's order."""
        wanted: set[str] = set()
        for names in map(columns_named, self.items):
            wanted |= set(schema.names if names is None else require_columns(schema, names))
        return [name for name in schema.names if name in wanted]


def all_but(columns: Sequence[Any]) -> pl.Expr:
    try:
        unwanted = [_as_expr(column).meta.as_selector() for column in columns]
    except pl.exceptions.PolarsError:
        raise InputError(f"drop takes names and selectors, not {columns!r:.80}.") from None
    return ~reduce(or_, unwanted)


def _is_several(item: Any) -> bool:
    return isinstance(item, list | tuple | set | Iterator)


def _as_expr(value: Any) -> pl.Expr:
    if isinstance(value, pl.Expr | str):
        return pl.col(value) if isinstance(value, str) else value
    try:
        return pl.lit(value)
    except (TypeError, ValueError):
        raise InputError(
            f"Expected a column's name or a Polars expression, not {value!r:.80}. "
            "A Python function goes to map or map_batches."
        ) from None


def is_row_wise(expr: pl.Expr, frame: pl.DataFrame) -> bool:
    """Whether each row's value follows from that row alone.

    Polars may first simplify a part, as in `a == null`, to something that needs the table's length.
    """
    meta, schema = expr.meta, frame.schema
    if meta.is_row_separable(schema=schema):
        return meta.is_length_preserving(schema=schema) or meta.is_scalar(schema=schema)
    if (call := call_of(expr)).name == "Implode":
        return call_of(call.operands[0]).name == "Literal"
    if call.name == "Literal":  # a Series of one value is broadcast
        return len(pl.select(expr)) == 1
    return call.name in ROW_WISE and all(is_row_wise(own, frame) for own in call.operands)


class Formula(NamedTuple):
    """Checked expressions. `outputs` has the names that each of the user's own gives."""

    step: str
    exprs: list[pl.Expr]
    reads: list[str]
    outputs: list[list[str]]
    schema: pa.Schema

    def evaluate(self, batch: Batch) -> Batch:
        with explained(self.step):
            frame = to_frame(batch.pick(self.reads or batch.names[:1]))
            return to_batch(frame.with_columns(self.exprs)[self.schema.names])

    def select(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        return map(self.evaluate, _pieces(chunks))

    def add(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        return (batch.replace(**self.evaluate(batch).columns) for batch in _pieces(chunks))

    def add_to_whole(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        batch = concat(chunks)
        return _pieces([batch.replace(**self.evaluate(batch).columns)])

    def filter(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        for batch in _pieces(chunks):
            (mask,) = self.evaluate(batch).columns.values()
            if len(rows := np.flatnonzero(arrow.to_numpy(mask))):
                yield batch if len(rows) == len(batch) else batch.take(rows)


def _pieces(chunks: Iterable[Batch]) -> Iterator[Batch]:
    """Large enough to be worth a call of Polars, and small enough to leave room for its results."""
    return (piece for chunk in chunks for piece in resized([chunk], min(4 * MB, memory() // 16)))


def row_wise(verb: str, expressions: Expressions, schema: pa.Schema) -> Formula:
    return _formula(f"{verb}({expressions})", expressions, schema, None)


def windowed(expressions: Expressions, schema: pa.Schema, keys: Sequence[str]) -> Formula:
    return _formula(f"with_columns({expressions})", expressions, schema, keys)


def condition(expressions: Expressions, schema: pa.Schema) -> Formula:
    """Its one output is true where all the expressions are."""
    step, reads = f"filter({expressions})", expressions.reads(schema)
    with explained(step):
        frame = empty_frame(schema, reads)
        for expr in expressions.items:
            for kind in set(types_of(expr, frame).dtypes()) - {pl.Boolean(), pl.Null()}:
                raise InputError(f"filter takes a condition, but {expr} is {kind}. Compare it.")
            if not is_row_wise(expr, frame):
                raise _needs_other_rows(expr)
    return _formula(step, Expressions((pl.all_horizontal(expressions.items),)), schema, None)


def _formula(
    step: str, expressions: Expressions, schema: pa.Schema, keys: Sequence[str] | None
) -> Formula:
    """Without `keys`, the expressions have to be row-wise."""
    wanted = {*expressions.reads(schema), *(keys or ())}
    reads, exprs, outputs = [name for name in schema.names if name in wanted], [], []
    with explained(step):
        frame = empty_frame(schema, reads or schema.names[:1])
        for expr in expressions.items:
            outputs.append(types_of(expr, frame).names())
            if keys is None and not is_row_wise(expr, frame):
                raise _needs_other_rows(expr)
            for part in one_by_one(expr, outputs[-1], frame):
                over = keys and not is_row_wise(part, frame)
                exprs.append(exact(part, frame).over(keys) if over else exact(part, frame))
        names = [name for own in outputs for name in own]
        return Formula(step, exprs, reads, outputs, schema_of(frame.with_columns(exprs)[names]))


def _needs_other_rows(expr: pl.Expr) -> InputError:
    if "strptime" in (text := str(expr)):
        return InputError(
            f"{text} may guess its format from other rows. Give it a format=, "
            "and use group_by for anything else in it that needs other rows."
        )
    return InputError(
        f"{text} needs other rows than its own. Use group_by(...).agg(...) for one row a group, "
        "or group_by(...).with_columns(...) for a window."
    )
