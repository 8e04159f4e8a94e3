"""Keys that are expressions. Each is a column for as long as its step needs it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from raymr.base.errors import InputError
from raymr.columns.sort_key import SortColumn
from raymr.dataset.arguments import flatten_lists
from raymr.plan.columns import Drop, Rename
from raymr.plan.node import Node

if TYPE_CHECKING:
    import polars as pl

    from raymr.tables.expressions import Expressions


@dataclass(frozen=True)
class ComputedKeys:
    """The expressions by made-up column names, so that the step still sees the columns as given."""

    exprs: "Mapping[str, pl.Expr]" = field(default_factory=dict)

    def including(
        self, keys: Sequence[object], named: Mapping[str, object] | None = None
    ) -> tuple["ComputedKeys", list[str | SortColumn]]:
        """With these keys too, and the column that holds each of them."""
        exprs = dict(self.exprs)
        columns = []
        given = flatten_lists(keys)
        given += [_as_expr(key).alias(name) for name, key in (named or {}).items()]
        for key in given:
            if isinstance(key, str | SortColumn):
                columns.append(key)
            elif (expr := _as_expr(key)).meta.is_column():
                columns.append(expr.meta.output_name())
            else:
                name = f"key {len(exprs) + 1} ({expr.meta.output_name()})"
                exprs[name] = expr
                columns.append(name)
        return ComputedKeys(exprs), columns

    def added_to(self, rows: Node) -> Node:
        if not self.exprs:
            return rows
        from raymr.plan.expressions import Compute, Expressions

        return Compute((rows,), Expressions.of((), self.exprs), keeps=True)

    def dropped_from(self, rows: Node) -> Node:
        return Drop((rows,), tuple(self.exprs)) if self.exprs else rows

    def own_names(self, columns: Iterable[str]) -> dict[str, str]:
        """The name that its expression gives to each of these columns, if it is computed."""
        return {name: self.exprs[name].meta.output_name() for name in columns if name in self.exprs}

    def renamed_in(self, groups: Node, columns: Iterable[str]) -> Node:
        names = self.own_names(columns)
        return Rename((groups,), tuple(names.items())) if names else groups

    def hidden_from(self, expressions: "Expressions", also: Iterable[str] = ()) -> "Expressions":
        """The same expressions, whose selectors pass over these keys and the names in `also`."""
        if not self.exprs:
            return expressions
        import polars as pl

        from raymr.tables.expressions import Expressions
        from raymr.tables.syntax import Term

        hidden = pl.selectors.by_name(*self.exprs, *also, require_all=False)

        def narrowed(term: Term) -> Term | None:
            if term.name != "Selector" or term.columns is not None:
                return None
            return Term.of((term.expr.meta.as_selector() - hidden).as_expr())

        return Expressions(tuple(term.substituted(narrowed).expr for term in expressions.terms))


def _as_expr(key: object) -> "pl.Expr":
    import polars as pl

    expr = pl.col(key) if isinstance(key, str) else key
    if not isinstance(expr, pl.Expr):
        raise InputError(f"A key is a column's name or a Polars expression, not {key!r:.80}.")
    name = expr.meta.output_name(raise_if_undetermined=False)
    if expr.meta.has_multiple_outputs() or name is None:
        raise InputError(f"A key cannot pick its columns as {expr} does. Name them one by one.")
    return expr
