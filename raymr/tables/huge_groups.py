"""Medians, quantiles, distinct counts and top values of a group that exceeds the memory.

The group is read once for each of them, which then stands in its expression as a constant.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from raymr.columns.batch import Batch
from raymr.columns.key_table import KeyTable
from raymr.columns.row_keys import row_keys
from raymr.columns.sort_key import by
from raymr.engine.context import memory
from raymr.engine.shuffle.sorting import external_sort
from raymr.kernels.compiled import Array
from raymr.tables.exact import make_exact
from raymr.tables.frames import to_batch, to_frame
from raymr.tables.scope import Scope
from raymr.tables.syntax import Term

Reread = Callable[[], Iterator[Batch]]
VALUE = "value"


def group_limit() -> int:
    """Polars needs several times a group's size to aggregate it."""
    return memory() // 8


class Groups:
    """The groups of a partition, which can be read any number of times."""

    def __init__(self, keys: Sequence[str], chunks: Iterable[Batch]) -> None:
        self._keys = keys
        self._chunks = chunks
        self._table = KeyTable()
        sizes = np.zeros(0)
        for batch in filter(len, chunks):
            rows = np.bincount(self._numbers(batch), minlength=len(sizes))
            sizes = np.pad(sizes, (0, len(rows) - len(sizes))) + rows * batch.nbytes / len(batch)
        self._huge = np.flatnonzero(sizes > group_limit())

    def usual_rows(self) -> Iterator[Batch]:
        return self._rows_where(lambda numbers: ~np.isin(numbers, self._huge))

    def huge_ones(self) -> Iterator[Reread]:
        for group in self._huge:
            yield lambda group=group: self._rows_where(group.__eq__)  # type: ignore[misc]

    def _numbers(self, batch: Batch) -> Array:
        if not self._keys:
            return np.zeros(len(batch), np.int32)
        return self._table.add(row_keys(batch, self._keys))

    def _rows_where(self, test: Callable[[Array], Array]) -> Iterator[Batch]:
        for batch in filter(len, self._chunks):
            rows = np.flatnonzero(test(self._numbers(batch)))
            if len(rows):
                yield batch if len(rows) == len(batch) else batch.take(rows)


def with_constants(term: Term, scope: Scope, rows: Reread) -> Term:
    """The term, with what needs the group's values in order replaced by its result."""

    def as_constant(part: Term) -> Term | None:
        compute = COMPUTED.get(part.name)
        if not compute:
            return None
        operand, *arguments = part.operands
        is_separable = operand.expr.meta.is_row_separable(schema=scope.columns)
        if not is_separable or scope.is_scalar(operand) or any(a.columns != [] for a in arguments):
            return None
        values = make_exact(operand, scope).expr.alias(VALUE)
        frames = (to_frame(batch).select(values) for batch in rows())
        empty = pl.DataFrame(schema=scope.columns).select(values)
        on_values = part.with_parts([Term.column(VALUE), *arguments])
        result = compute(on_values, empty, frames).alias(scope.name_of(part))
        return Term.of(pl.lit(result).first() if scope.is_scalar(part) else pl.lit(result))

    replaced = term.substituted(as_constant)
    if any(part.name in ("Column", "Len") for part in replaced.walk()):
        return replaced
    whole = make_exact(replaced, scope).expr
    result = pl.select(whole if scope.is_scalar(term) else whole.implode()).to_series()
    return Term.of(pl.lit(result).first())


def _in_order(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """All of them are read before the first is given."""
    return map(to_frame, external_sort(by(VALUE).argsort, map(to_batch, frames)))


def _count_distinct(_: Term, empty: pl.DataFrame, frames: Iterable[pl.DataFrame]) -> pl.Series:
    count = 0
    last = empty
    for frame in _in_order(frame.unique() for frame in frames):
        count += pl.concat([last, frame]).n_unique() - len(last)
        last = frame.tail(1)
    return pl.Series([count], dtype=pl.Int64)


def _top_values(term: Term, empty: pl.DataFrame, frames: Iterable[pl.DataFrame]) -> pl.Series:
    best = empty
    for frame in frames:
        best = pl.concat([best, frame]).select(term.expr)
    return best.to_series()


def _quantile(term: Term, empty: pl.DataFrame, frames: Iterable[pl.DataFrame]) -> pl.Series:
    """Polars gets the two values around it, and interpolates in its own way for each type."""
    count = 0

    def counted() -> Iterator[pl.DataFrame]:
        nonlocal count
        for frame in map(pl.DataFrame.drop_nulls, frames):
            count += len(frame)
            yield frame

    share = pl.select(term.operands[1].expr).item() if term.name == "Quantile" else 0.5
    empty.select(term.expr)  # it refuses a share that is none
    around = [empty]
    done = 0
    place = 0.0
    for frame in _in_order(counted()):
        place = _place_of(term, share, count)
        around.append(frame[max(0, math.floor(place) - done) : math.ceil(place) + 1 - done])
        done += len(frame)
        if done > math.ceil(place):
            break
    if term.name == "Quantile":
        term = term.with_parts([term.operands[0], Term.of(pl.lit(place % 1.0))])
    return pl.concat(around).select(term.expr).to_series()


def _place_of(term: Term, share: float, count: int) -> float:
    if term.name == "Quantile" and term.options["method"] == "Equiprobable":
        return max(0, math.ceil(share * count) - 1)
    return share * (count - 1)


COMPUTED = {
    "NUnique": _count_distinct,
    "TopK": _top_values,
    "Median": _quantile,
    "Quantile": _quantile,
}
