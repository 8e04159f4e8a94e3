"""Users' Polars expressions: checked against a schema, then evaluated on batches."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain
from operator import and_, or_
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.units import MB
from raymr.columns import arrow
from raymr.columns.batch import Batch, require_distinct
from raymr.columns.coded import Coded
from raymr.columns.column import Column
from raymr.columns.doubts import with_doubt
from raymr.engine.chunks import concat, resized
from raymr.engine.context import memory
from raymr.kernels.compiled import Array
from raymr.tables.doubts import doubt_of
from raymr.tables.exact import make_exact
from raymr.tables.frames import (
    compute,
    empty_frame,
    explain_failures,
    schema_of,
)
from raymr.tables.row_groups import conjuncts
from raymr.tables.schemas import require_columns
from raymr.tables.scope import ROW_WISE, Scope
from raymr.tables.selection import Filtered, Selection
from raymr.tables.syntax import Term, calls_python, serialised

T = TypeVar("T")

SHOWN_CHARACTERS = 120
# A guess at the share of rows that meet a condition. One that bounds both ends counts twice.
LIKELY_SHARE = 0.4
NARROW = {"Eq", "Boolean.IsBetween", "Boolean.IsIn"}
# Operations whose values do not depend on the order of a group's rows.
ORDER_FREE = ROW_WISE | {
    *("Column", "Literal", "Filter", "Round", "Len", "Count", "NullCount", "NUnique"),
    *("Sum", "Mean", "Min", "Max", "Median", "Quantile", "Std", "Var"),
}


@dataclass(frozen=True, eq=False)
class Expressions:
    """A step's arguments."""

    items: tuple[pl.Expr, ...]

    @classmethod
    def of(cls, given: Iterable[object], named: Mapping[str, object]) -> "Expressions":
        """As in Polars, text names a column, and any other plain value is a literal."""
        items = list(map(_as_expr, _flatten(given)))
        items += [_as_expr(value).alias(name) for name, value in named.items()]
        return cls(tuple(items))

    @classmethod
    def of_columns(cls, given: Iterable[object], named: Mapping[str, object]) -> "Expressions":
        """For `select`, where Polars would give a single row if no expression read a column."""
        self = cls.of(given, named)
        if all(term.columns == [] for term in self.terms):
            raise InputError(
                f"select({self}) reads no column. Use with_columns to add a constant, "
                "and agg or group_by to count rows."
            )
        return self

    @classmethod
    def of_conditions(
        cls, given: Iterable[object], equal_to: Mapping[str, object]
    ) -> "Expressions":
        equations = [pl.col(name) == value for name, value in equal_to.items()]
        self = cls.of([*given, *equations], {})
        if not self.items:
            raise InputError("filter needs a condition.")
        return self

    def __reduce__(self) -> tuple[type["Expressions"], tuple[tuple[pl.Expr, ...]]]:
        return Expressions, (self.items,)

    def checked(
        self, check: Callable[[pa.Schema], T], schema: pa.Schema, keys: Sequence[str] = ()
    ) -> T:
        """What `check` makes of the columns that they read.

        The result is cached here, since the plan's rules keep making new nodes for the same step.
        """
        wanted = {*self.reads(schema), *keys} or set(schema.names[:1])
        read = pa.schema(field for field in schema if field.name in wanted)
        key = tuple(keys), read.serialize().to_pybytes()
        if key not in self._checked:
            self._checked[key] = check(read)
        return self._checked[key]

    @cached_property
    def _checked(self) -> dict[Hashable, Any]:
        return {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expressions) and self._serialised == other._serialised

    @property
    def _serialised(self) -> list[bytes]:
        return list(map(serialised, self.items))

    @cached_property
    def terms(self) -> list[Term]:
        return list(map(Term.of, self.items))

    def __str__(self) -> str:
        text = " ".join(", ".join(map(str, self.items)).split())
        return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}..."

    @property
    def names(self) -> list[str]:
        """The columns that they name."""
        return [name for term in self.terms for name in term.columns or ()]

    def reads(self, schema: pa.Schema, keys: Sequence[str] = ()) -> list[str]:
        """The columns that they need, and the `keys`, in the schema's order."""
        wanted = {*require_columns(schema, self.names), *keys}
        picks_columns = any(term.columns is None for term in self.terms)
        return [name for name in schema.names if picks_columns or name in wanted]


def all_but(columns: Sequence[object]) -> pl.Expr:
    try:
        unwanted = [_as_expr(column).meta.as_selector() for column in columns]
    except pl.exceptions.PolarsError:
        raise InputError(f"drop takes names and selectors, not {columns!r:.80}.") from None
    return ~reduce(or_, unwanted)


def _flatten(arguments: Iterable[object]) -> Iterator[object]:
    for argument in arguments:
        if isinstance(argument, list | tuple | set | Iterator):
            yield from argument
        else:
            yield argument


def _as_expr(value: object) -> pl.Expr:
    if isinstance(value, pl.Expr | str):
        return pl.col(value) if isinstance(value, str) else value
    try:
        return pl.lit(value)
    except (TypeError, ValueError):
        raise InputError(
            f"Expected a column's name or a Polars expression, not {value!r:.80}. "
            "A Python function goes to map or map_batches."
        ) from None


def ignores_order(term: Term) -> bool:
    return all(part.name in ORDER_FREE for part in term.walk())


class Formula(NamedTuple):
    """Checked expressions. `outputs` has, for each that the user wrote, the columns it gives.

    `copies` are the outputs that are just another column. They keep its type, which Polars may not.
    """

    step: str
    exprs: list[pl.Expr]
    copies: dict[str, str]
    reads: list[str]
    outputs: list[list[str]]
    schema: pa.Schema
    ignores_order: bool
    is_by_value: bool  # equal inputs give equal outputs, and no Python function would miss a call

    def evaluate(self, batch: Batch) -> Batch:
        columns = {name: batch.columns[source] for name, source in self.copies.items()}
        if self.exprs:
            columns |= self._computed(batch.pick(self.reads or batch.names[:1])).columns
        return Batch(**columns).pick(self.schema.names)

    def _computed(self, batch: Batch) -> Batch:
        """What follows from one coded column is computed once for each of its values."""
        (name, column), *others = batch.columns.items()
        if isinstance(column, Coded) and self.is_by_value and not others:
            coded = column.without_unused_values()
            return _by_codes(self._computed(Batch(**{name: coded.values})), coded)
        computed = [name for name in self.schema.names if name not in self.copies]
        with explain_failures(self.step):
            return compute(batch, self.exprs, computed)

    def select(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        return map(self.evaluate, _pieces(chunks))

    def add(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        return (batch.replace(**self.evaluate(batch).columns) for batch in _pieces(chunks))

    def add_to_whole(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        batch = concat(chunks)
        return _pieces([batch.replace(**self.evaluate(batch).columns)])


class Filtering(NamedTuple):
    """A row stays if the one output of each test is true. Each column of text has its own test."""

    tests: list[Formula]
    reads: list[str]
    likely_share: float

    def keep(self, kept: Sequence[str], chunks: Iterable[Batch]) -> Filtered:
        return Filtered(self._selections(kept, chunks))

    def _selections(self, kept: Sequence[str], chunks: Iterable[Batch]) -> Iterator[Selection]:
        for batch in _pieces(chunks):
            masks = (_mask(test, batch) for test in self.tests)
            rows = np.flatnonzero(reduce(and_, masks, np.ones(len(batch), bool)))
            if len(rows):
                yield Selection(batch.pick(kept), rows)


def _mask(test: Formula, batch: Batch) -> Array:
    (mask,) = test.evaluate(batch).columns.values()
    return arrow.to_numpy(mask)


def _by_codes(values: Batch, coded: Coded) -> Batch:
    def for_each_row(column: pa.Array) -> Column:
        if arrow.is_text(column.type):
            return Coded(column, coded.codes)
        if pa.types.is_boolean(column.type) and not column.null_count:
            return arrow.from_numpy(coded.spread(arrow.to_numpy(column)))
        return arrow.take(column, coded.codes)

    return Batch(**{name: for_each_row(values.arrow(name)) for name in values.names})


def _pieces(chunks: Iterable[Batch]) -> Iterator[Batch]:
    """Large enough to be worth a call of Polars, and small enough to leave room for its results."""
    return (piece for chunk in chunks for piece in resized([chunk], min(16 * MB, memory() // 16)))


def row_wise(verb: str, expressions: Expressions, schema: pa.Schema) -> Formula:
    return _formula(f"{verb}({expressions})", expressions, schema, None)


def window_formula(expressions: Expressions, schema: pa.Schema, keys: Sequence[str]) -> Formula:
    return _formula(f"with_columns({expressions})", expressions, schema, keys)


def filtering(expressions: Expressions, schema: pa.Schema) -> Filtering:
    step = f"filter({expressions})"
    reads = expressions.reads(schema)
    texts = {field.name for field in schema if arrow.is_text(field.type)}
    by_text: defaultdict[str | None, list[pl.Expr]] = defaultdict(list)
    conditions = 0
    with explain_failures(step):
        scope = Scope(empty_frame(schema, reads).schema)
        for term in (part for whole in expressions.terms for part in scope.one_by_one(whole)):
            doubt_of(term, schema, scope)
            kind = scope.type_of(term)
            if kind not in (pl.Boolean, pl.Null):
                raise InputError(f"filter takes a condition, but {term} is {kind}. Compare it.")
            _require_row_wise(term, scope)
            for part in conjuncts(term):
                names = set(part.columns or ())
                is_of_one_text = len(names) == 1 and names <= texts
                by_text[names.pop() if is_of_one_text else None].append(part.expr)
                conditions += 2 if part.name in NARROW else 1
    groups = [Expressions((pl.all_horizontal(tests),)) for tests in by_text.values()]
    tests = [_formula(step, group, schema, None) for group in groups]
    return Filtering(tests, reads, LIKELY_SHARE**conditions)


def _formula(
    step: str, expressions: Expressions, schema: pa.Schema, keys: Sequence[str] | None
) -> Formula:
    """`keys` are those of a window. If they are None, the expressions have to be row-wise."""
    reads = expressions.reads(schema, keys or ())
    with explain_failures(step):
        frame = empty_frame(schema, reads or schema.names[:1])
        scope = Scope(frame.schema)
        groups = list(map(scope.one_by_one, expressions.terms))
        doubts = [doubt_of(term, schema, scope) for group in groups for term in group]
        outputs = [list(map(scope.name_of, group)) for group in groups]
        names = list(chain.from_iterable(outputs))
        require_distinct(names)
        terms = dict(zip(names, chain.from_iterable(groups), strict=True))
        copies = {name: source for name, term in terms.items() if (source := _copied_column(term))}
        exprs = [
            _runnable_expr(term, scope, keys) for name, term in terms.items() if name not in copies
        ]
        computed = schema_of(frame.with_columns(exprs).schema)
    kinds = [(schema.field(copies[n]) if n in copies else computed.field(n)).type for n in names]
    fields = map(with_doubt, map(pa.field, names, kinds), doubts)
    is_order_free = all(map(ignores_order, terms.values()))
    is_by_value = keys is None and not any(map(calls_python, exprs))
    made = pa.schema(fields)
    return Formula(step, exprs, copies, reads, outputs, made, is_order_free, is_by_value)


def _copied_column(term: Term) -> str | None:
    while term.name in ("Alias", "RenameAlias"):
        (term,) = term.operands
    return term.options if term.name == "Column" else None


def _runnable_expr(term: Term, scope: Scope, keys: Sequence[str] | None) -> pl.Expr:
    if keys is None:
        _require_row_wise(term, scope)
    expr = make_exact(term, scope).expr
    return expr.over(keys) if keys and not scope.is_row_wise(term) else expr


def _require_row_wise(term: Term, scope: Scope) -> None:
    if scope.is_row_wise(term):
        return
    text = str(term)
    if "strptime" in text:
        raise InputError(
            f"{text} may guess its format from other rows. Give it a format=, "
            "and use group_by for anything else in it that needs other rows."
        )
    if any(part.name.endswith(("FoldHorizontal", "ReduceHorizontal")) for part in term.walk()):
        raise InputError(
            f"The function in {text} gets whole columns, and so may look at other rows. "
            "Apply it to expressions instead: functools.reduce(function, map(pl.col, names))."
        )
    raise InputError(
        f"{text} needs other rows than its own. Use group_by(...).agg(...) for one row a group, "
        "or group_by(...).with_columns(...) for a window."
    )
