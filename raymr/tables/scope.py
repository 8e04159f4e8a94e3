"""What the names in an expression stand for, and so the types and the outputs of its parts."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import count

import polars as pl

from raymr.base.errors import InputError
from raymr.tables.syntax import Term, calls_python

# Operations that work row by row if their operands do.
ROW_WISE = {
    *("Eq", "NotEq", "Lt", "LtEq", "Gt", "GtEq", "And", "Or", "Plus", "Minus", "Multiply"),
    *("TrueDivide", "Alias", "Cast", "Ternary", "Boolean.Not", "Boolean.AllHorizontal"),
    *("Boolean.IsIn", "Boolean.IsBetween"),
}
ANY_TYPE = pl.Boolean(), pl.Int64(), pl.String(), pl.Datetime(), pl.List(pl.Null)


@dataclass(frozen=True)
class Scope:
    """In an aggregation, most selectors leave out its `keys`.

    Inside `list.eval` there is an `element`, and inside `struct.with_fields` there are `members`.
    """

    columns: Mapping[str, pl.DataType]
    keys: Sequence[str] = ()
    element: pl.DataType | None = None
    members: Mapping[str, pl.DataType] = field(default_factory=dict)

    def inside(self, term: Term, operand: Term) -> "Scope":
        """The scope of the term's inner parts, given its operand."""
        kind = self.type_of(operand)
        if isinstance(kind, pl.Struct) and term.name == "StructEval":
            return replace(self, members=pl.Schema(kind.to_schema()))
        if isinstance(kind, pl.List | pl.Array) and "Cumulative" not in term.options["variant"]:
            return replace(self, element=kind.inner)  # type: ignore[arg-type]
        return replace(self, element=kind)

    def type_of(self, term: Term) -> pl.DataType:
        if term.name == "Column" and term.options in self.columns:
            return self.columns[term.options]
        return self.schema_of(term).dtypes()[0]

    def name_of(self, term: Term) -> str:
        return self.schema_of(term).names()[0]

    def schema_of(self, term: Term) -> pl.Schema:
        return self._frame(term).select(self._standing_alone(term).expr).collect_schema()

    def is_scalar(self, term: Term) -> bool:
        return term.expr.meta.is_scalar(schema=self._read_by(term))

    def is_row_wise(self, term: Term) -> bool:
        """Whether each row's value follows from that row alone.

        Polars may first simplify a part, as in `a == null`, to something that needs the table's
        length. So where it says no, the operations of `ROW_WISE` get a second look.
        """
        meta = term.expr.meta
        schema = self._read_by(term)
        if meta.is_row_separable(schema=schema):
            return meta.is_length_preserving(schema=schema) or meta.is_scalar(schema=schema)
        if term.name in ("Implode", "First", "Last", "Min", "Max"):
            return term.operands[0].name == "Literal"
        if term.name == "Literal":  # a Series of one value is broadcast
            return len(pl.select(term.expr)) == 1
        if term.name == "Boolean.IsIn" and not self._is_list_or_constant(term.operands[1]):
            return False
        return term.name in ROW_WISE and all(map(self.is_row_wise, term.operands))

    def _is_list_or_constant(self, term: Term) -> bool:
        return term.columns == [] or isinstance(self.type_of(term), pl.List | pl.Array)

    def one_by_one(self, term: Term) -> list[Term]:
        """A term such as `pl.all().sum()` as one for each of its outputs, with no selector left."""
        if term.name == "Selector":
            return list(map(Term.column, self._output_names(term)))
        if term.name == "Field":
            return [Term.of(pl.field(name)) for name in self._output_names(term)]
        groups = list(map(self.one_by_one, term.operands))
        if term.inner and len(groups[0]) > 1:
            copies = (term.with_parts([operand]) for operand in groups[0])
            return [part for copy in copies for part in self.one_by_one(copy)]
        if term.inner and groups[0]:
            groups += map(self.inside(term, groups[0][0]).one_by_one, term.inner)
        terms = self._for_each_output(term, groups) if groups else [term]
        if self._has_null_columns:
            terms = list(map(self._with_a_fitting_type, terms))
        if term.name == "StructExpr.SelectFields":
            return [part for whole in terms for part in self._field_by_field(whole)]
        return terms

    @cached_property
    def _has_null_columns(self) -> bool:
        return pl.Null in self.columns.values()

    def _with_a_fitting_type(self, term: Term) -> Term:
        """Where Polars refuses an operand of type Null, cast it to the first type that it takes."""
        if (
            not term.operands
            or calls_python(term.expr)
            or self.type_of(term.operands[0]) != pl.Null
        ):
            return term
        first, *others = term.operands
        with_casts = [term.with_parts([first.cast(kind), *others]) for kind in ANY_TYPE]
        for candidate in [term, *with_casts]:
            with suppress(pl.exceptions.PolarsError):
                self._frame(candidate).select(self._standing_alone(candidate).expr).collect()
                return candidate
        return term

    def _for_each_output(self, term: Term, groups: list[list[Term]]) -> list[Term]:
        """An operation takes several columns at once, as `sum_horizontal` does, or one by one."""
        sizes = set(map(len, groups)) - {1}
        has_one_output = not sizes or len(self._output_names(term)) == 1
        if has_one_output and (whole := term.with_spread_parts(groups)):
            return [whole]
        if sizes == {0}:
            return []
        if len(sizes) != 1:
            raise InputError(f"The parts of {term} select different numbers of columns.")
        cut = len(term.operands)
        width = sizes.pop()
        rows = zip(*(group * width if len(group) == 1 else group for group in groups), strict=True)
        return [term.with_parts(parts[:cut], parts[cut:]) for parts in rows]

    def _field_by_field(self, term: Term) -> list[Term]:
        def member(name: str) -> Term:
            return Term.built(lambda struct: struct.struct.field(name), *term.operands)

        return list(map(member, self._output_names(term)))

    def _output_names(self, term: Term) -> list[str]:
        """Polars refuses a name that comes twice or is a key's, so it is shown numbered ones."""
        numbers = count()
        frame = self._frame(term)
        expr = self._standing_alone(term).expr.name.map(lambda name: f"\0{next(numbers)}\0{name}")
        query = frame.group_by(self.keys).agg(expr) if self.keys else frame.select(expr)
        names = query.collect_schema().names()[len(self.keys) :]
        return [name.split("\0", 2)[2] for name in names]

    def _standing_alone(self, term: Term) -> Term:
        """An inner term as one that Polars can check alone.

        Nulls of the right types stand in for the element and the members.
        """
        if self.element is None and not self.members:
            return term

        def stand_in(part: Term) -> Term | None:
            if part.is_element and self.element is not None:
                return Term.of(pl.lit(None, self.element))
            if part.name == "Field":
                return Term.of(pl.lit(None, pl.Struct(self.members)).struct.field(part.options))
            return None

        return term.substituted(stand_in)

    def _frame(self, term: Term) -> pl.LazyFrame:
        return _without_rows(tuple(self._read_by(term).items()))

    def _read_by(self, term: Term) -> dict[str, pl.DataType]:
        """Giving Polars all the columns for each term would take quadratic time."""
        return {name: self.columns[name] for name in [*self.names_read([term]), *self.keys]}

    def names_read(self, terms: Iterable[Term]) -> list[str]:
        lists = (self.columns if term.columns is None else term.columns for term in terms)
        return list(dict.fromkeys(name for names in lists for name in names))


@lru_cache(256)
def _without_rows(columns: tuple[tuple[str, pl.DataType], ...]) -> pl.LazyFrame:
    """Making one takes longer than asking it for a term's type."""
    return pl.LazyFrame(schema=dict(columns))
