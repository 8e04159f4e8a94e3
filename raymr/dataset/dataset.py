"""A lazy collection of records, or a table. Each step builds a node of its plan.

Polars is imported by the steps that need it, since it takes longer than a small built-in job.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Literal, get_args

from raymr.base.errors import InputError
from raymr.columns.sort_key import SortColumn, by
from raymr.dataset.arguments import (
    ColumnKeys,
    Columns,
    Directions,
    Function,
    Key,
    are_directions,
    are_plain_names,
    count_of,
    flatten_lists,
    is_columns,
    names_of,
    optional_function,
    optional_names,
    sort_key,
    step_function,
)
from raymr.dataset.grouped import Grouped
from raymr.dataset.joins import join_as_of, join_tables
from raymr.dataset.keys import ComputedKeys
from raymr.dataset.kinds import Kind
from raymr.dataset.results import Results
from raymr.io.storage.place import PathLike
from raymr.plan import functions
from raymr.plan.cache import Cache, Cached
from raymr.plan.checkpoint import Checkpoint
from raymr.plan.columns import Drop, Explode, Pick, Rename
from raymr.plan.count_by import CountBy
from raymr.plan.groups import Distinct
from raymr.plan.in_flight import InFlight
from raymr.plan.node import Node
from raymr.plan.positions import IndexRecords, IndexRows, Sample, Shuffle
from raymr.plan.rows import Limit, ToTable, Union, UnionOfTables
from raymr.plan.sort import Sort, SortRecords
from raymr.records import stand_ins
from raymr.records.joining import COGROUP
from raymr.records.loop import Verb
from raymr.records.mergers import COUNTS, FIRSTS
from raymr.records.reducing import as_fold
from raymr.records.sorting import RecordOrder
from raymr.records.user_code import UserFunction

if TYPE_CHECKING:
    from raymr.tables.asof import Strategy, Tolerance

How = Literal["inner", "left", "right", "outer", "semi", "anti", "cross"]


class Dataset(Results):
    """Nothing runs until a result is asked for. A step that takes a function also takes a class."""

    def map(
        self,
        fn: Function,
        *,
        max_errors: int | None = None,
        errors: PathLike | None = None,
        concurrency: int | None = None,
    ) -> "Dataset":
        """`fn(record)` yields any number of records.

        Up to `max_errors` calls may raise, and then yield nothing. The file `errors` lists them,
        and by itself allows any number. Up to `concurrency` calls are in flight at once, in threads
        or, for an `async def`, on an event loop.
        """
        return self._map_records(Verb.MAP, step_function(fn, max_errors, errors, concurrency))

    def apply(
        self,
        fn: Function,
        *,
        max_errors: int | None = None,
        errors: PathLike | None = None,
        concurrency: int | None = None,
    ) -> "Dataset":
        """`fn(record)` for each record. The options are those of `map`."""
        return self._map_records(Verb.APPLY, step_function(fn, max_errors, errors, concurrency))

    def key_by(self, fn: Key) -> "Dataset":
        """`(fn(record), record)` for each record."""
        return self._key_records(Verb.KEY_BY, fn)

    def map_values(
        self,
        fn: Function,
        *,
        max_errors: int | None = None,
        errors: PathLike | None = None,
        concurrency: int | None = None,
    ) -> "Dataset":
        """`(key, fn(value))` for each pair. The options are those of `map`."""
        return self._map_records(
            Verb.MAP_VALUES, step_function(fn, max_errors, errors, concurrency)
        )

    def map_batches(self, fn: Function, *, batch_size: int | None = None) -> "Dataset":
        """`fn(table)` returns or yields Arrow tables. It gets at most `batch_size` rows a call."""
        most_rows = None if batch_size is None else count_of(1, batch_size=batch_size)
        return Dataset(functions.MapBatches((self.node,), UserFunction(fn), most_rows), Kind.TABLE)

    def filter(self, *conditions: object, **equal_to: object) -> "Dataset":
        """The rows that meet Polars expressions, or the records for which a function is true."""
        if len(conditions) == 1 and callable(conditions[0]) and not equal_to:
            keep = functions.Keep(
                (self.node,), UserFunction(conditions[0]), self.kind is Kind.LINES
            )
            return Dataset(keep, self.kind)
        from raymr.plan.expressions import Expressions, Filter

        return self.with_rows(
            Filter((self.table,), Expressions.of_conditions(conditions, equal_to))
        )

    def select(self, *exprs: object, **named: object) -> "Dataset":
        """These columns: names, or Polars expressions that need no other row."""
        names = flatten_lists(exprs)
        if not named and are_plain_names(names):
            return self.with_node(Pick((self.table,), names_of(names)))
        from raymr.plan.expressions import Compute, Expressions

        return self.with_node(Compute((self.table,), Expressions.of_columns(exprs, named), False))

    def with_columns(self, *exprs: object, **named: object) -> "Dataset":
        """With columns added or replaced, by Polars expressions that need no other row."""
        from raymr.plan.expressions import Compute, Expressions

        return self.with_node(Compute((self.table,), Expressions.of(exprs, named), True))

    def drop(self, *columns: object) -> "Dataset":
        """Without these columns: names, or Polars selectors."""
        names = flatten_lists(columns)
        if are_plain_names(names):
            return self.with_node(Drop((self.table,), tuple(names)))
        from raymr.tables.expressions import all_but

        return self.select(all_but(names))

    def rename(self, mapping: Mapping[str, str]) -> "Dataset":
        """With new names for some columns, given as {old: new}."""
        if not isinstance(mapping, Mapping):
            raise InputError(f"rename takes a dict from old names to new, not {mapping!r:.80}.")
        pairs = tuple((old, new) for old, new in map(names_of, mapping.items()))
        return self.with_node(Rename((self.table,), pairs))

    def explode(self, name: str) -> "Dataset":
        """A row for each item of this column's lists."""
        return self.with_node(Explode((self.table,), *names_of([name])))

    def group_by(
        self, *keys: ColumnKeys, order_by: "ColumnKeys | None" = None, **named: ColumnKeys
    ) -> Grouped:
        """Go on with `agg`, `with_columns` or `top`.

        Keys are names or Polars expressions. With none, the table is one group.
        """
        computed, columns = ComputedKeys().including(keys, named)
        names = names_of(columns) if keys or named else ()
        if order_by is None:
            return Grouped(self, names, by(), computed)
        computed, columns = computed.including([order_by])
        return Grouped(self, names, sort_key(columns), computed)

    def agg(self, *exprs: object, **named: object) -> "Dataset":
        """One row of Polars aggregations over the whole table."""
        return self.group_by().agg(*exprs, **named)

    def pivot(
        self,
        on: Columns,
        *,
        index: Columns | None = None,
        values: Columns | None = None,
        aggregate_function: object = None,
    ) -> "Dataset":
        """A row for each `index`, and a column for each value of `on`, in sorted order.

        Either `index` or `values` may be left out, and is then all the other columns.
        `aggregate_function` combines the rows of a cell: a name such as "sum", or an expression
        of `pl.element()`. More than 10,000 new columns are an error.
        """
        from raymr.plan.pivot import pivot_of

        keys = None if index is None else optional_names(index)
        cells = None if values is None else names_of(values)
        return self.with_node(pivot_of(self.table, names_of(on), keys, cells, aggregate_function))

    def describe(self) -> "Dataset":
        """A row for each `column`: `count`, `nulls`, `min` and `max` as text, `mean` and `std`."""
        from raymr.plan.describe import Describe

        return Dataset(Describe((self.table,)), Kind.TABLE)

    def count_by(self, key: Key | None = None) -> "Dataset":
        """Each key with its count, which in a table is `count`. The default key is the record."""
        if self._is_by_columns(key):
            return self.with_node(CountBy((self.table,), () if key is None else names_of(key)))
        pairs = self._key_records(Verb.WITH_ONE, key).records
        return Dataset(functions.MergePairs((pairs,), COUNTS, UserFunction(stand_ins.total)))

    def distinct(self, key: Key | None = None) -> "Dataset":
        """The first record, in input order, of each key. The default key is the whole record."""
        if self._is_by_columns(key):
            return self.with_rows(Distinct((self.table,), () if key is None else names_of(key)))
        pairs = self._key_records(Verb.KEY_BY, key).records
        merge = functions.MergePairs if key is None else functions.FirstOfEachKey
        return Dataset(merge((pairs,), FIRSTS, UserFunction(stand_ins.first)))

    def reduce(
        self,
        fn: Function,
        combiner: Function | None = None,
        sort_values: Key | None = None,
        key: Key | None = None,
        *,
        max_errors: int | None = None,
        errors: PathLike | None = None,
    ) -> "Dataset":
        """`fn(key, values)` yields records. `values` is read once.

        Without `key`, the records are (key, value) pairs. With it, each record or row is a value.
        Values come in input order, or sorted by `sort_values`. `combiner` is like `fn` but yields
        pairs, and may run on some of a key's values before the shuffle. `max_errors` and `errors`
        are as in `map`, for the calls of `fn`.
        """
        reducer = replace(step_function(fn, max_errors, errors), concurrency=0)
        if is_columns(key) and combiner is None and not callable(sort_values):
            order = by() if sort_values is None else sort_key(sort_values)
            arguments = names_of(key), reducer, order, isinstance(key, str)
            return Dataset(functions.ReduceRows((self.table,), *arguments))
        pairs = self if key is None else self._key_records(Verb.KEY_BY, key)
        if is_columns(sort_values):
            sort_values = stand_ins.Fields(names_of(sort_values), nulls_first=True)
        steps = reducer, optional_function(combiner), optional_function(sort_values)
        return Dataset(functions.Reduce((pairs.records,), *steps))

    def reduce_by_key(self, fn: Function) -> "Dataset":
        """Each key with its values folded by `fn(a, b)`, which also runs before the shuffle."""
        return Dataset(
            functions.Reduce((self.records,), UserFunction(fn), UserFunction(fn), None, as_fold)
        )

    def aggregate_by_key(self, zero: object, add: Function, merge: Function) -> "Dataset":
        """Each key with its values folded by `add(total, value)`, from a copy of `zero`.

        That happens before the shuffle, and `merge(a, b)` then joins a key's totals in input order.
        """
        new_zero = UserFunction(stand_ins.copier_of(zero))
        totals = functions.FoldFromZero((self.records,), new_zero, UserFunction(add))
        return Dataset(functions.Reduce((totals,), UserFunction(merge), None, None, as_fold))

    def cogroup(self, other: "Dataset") -> "Dataset":
        """`(key, (left values, right values))` for each key of two datasets of pairs, as lists."""
        sides = self.records, _require_dataset(other).records
        return Dataset(functions.JoinPairs(sides, COGROUP))

    def reduce_batches(
        self, fn: Function, key: Columns, combiner: Function | None = None
    ) -> "Dataset":
        """`fn(table)` gets all the rows of some keys, and returns or yields tables."""
        arguments = UserFunction(fn), names_of(key), optional_function(combiner)
        return Dataset(functions.ReduceBatches((self.node,), *arguments), Kind.TABLE)

    def join(
        self,
        other: "Dataset",
        how: How = "inner",
        *,
        on: Columns | None = None,
        left_on: Columns | None = None,
        right_on: Columns | None = None,
        suffix: str = "_right",
    ) -> "Dataset":
        """Two tables by their key columns, as in Polars. A "cross" join gives every pair of rows.

        In any other join without keys, both sides are (key, value) pairs, and the records are
        (key, (left value, right value)), with None for a missing side.
        """
        if how not in get_args(How):
            raise InputError(
                f"how is one of {', '.join(get_args(How))}, not {how!r}. Name keys with on=."
            )
        if how != "cross" and on is None and left_on is None and right_on is None:
            return Dataset(
                functions.JoinPairs((self.records, _require_dataset(other).records), how)
            )
        sides = self.table, _require_dataset(other).table
        joined = join_tables(sides, how, on, left_on, right_on, suffix)
        return self.with_rows(joined) if how in ("semi", "anti") else self.with_node(joined)

    def join_asof(
        self,
        other: "Dataset",
        *,
        on: str,
        by: Columns | None = None,
        strategy: "Strategy" = "backward",
        tolerance: "Tolerance" = None,
        suffix: str = "_right",
    ) -> "Dataset":
        """Each row with the other table's closest in `on`, among those that are equal in `by`.

        As in Polars, but neither table has to be sorted. `strategy` is "backward", "forward" or
        "nearest". A row with no partner within `tolerance` gets nulls.
        """
        sides = self.table, _require_dataset(other).table
        return self.with_node(join_as_of(sides, on, by, strategy, tolerance, suffix))

    def union(self, other: "Dataset") -> "Dataset":
        """This dataset's records, then the other's. The columns of two tables meet by name."""
        kinds = {self.kind, _require_dataset(other).kind}
        if kinds == {Kind.LINES} or kinds <= {Kind.TABLE, Kind.RESULT}:
            kind = Kind.RESULT if Kind.RESULT in kinds else self.kind
            return Dataset(UnionOfTables((self.table, other.table)), kind)
        return Dataset(Union((self.records, other.records)))

    def sort(
        self,
        key: "Key | ColumnKeys | None" = None,
        *more: "ColumnKeys | Directions",
        reverse: Directions = False,
    ) -> "Dataset":
        """As `sorted` would, or by one or more columns or Polars expressions.

        By columns, nulls come first, and `reverse` may be a list. It may also be the last argument.
        """
        if more and are_directions(more[-1]):
            reverse = more[-1]
            more = more[:-1]
        if not are_directions(reverse):
            raise InputError(f"reverse is True, False or a list of those, not {reverse!r:.80}.")
        if more or is_columns(key):
            computed, columns = ComputedKeys().including([key, *more])
            in_order = Sort((computed.added_to(self.table),), sort_key(columns, reverse))
            return self.with_rows(computed.dropped_from(in_order))
        if isinstance(reverse, Sequence):
            raise InputError("reverse is a list only where the key is a list of column names.")
        order = RecordOrder(optional_function(key), bool(reverse))
        return self._sort_records(order, SortColumn("", bool(reverse)), None)

    def top(self, k: int, key: "Key | ColumnKeys | None" = None) -> "Dataset":
        """The `k` largest records, largest first.

        By columns or Polars expressions, nulls come last and ties keep input order. By a function,
        ties go by the records' key order.
        """
        if key is not None and not callable(key):
            return self.group_by().top(k, key)
        order = RecordOrder(optional_function(key), reverse=True, ties_in_key_order=True)
        return self._sort_records(
            order, SortColumn("", descending=True, nulls_last=True), count_of(k=k)
        )

    def limit(self, n: int) -> "Dataset":
        """The first `n` records. Tasks that they do not need are not run."""
        return Dataset(Limit((self.node,), count_of(n=n)), self.kind)

    def with_index(self) -> "Dataset":
        """`(index, record)` from 0, or a first column `index` in a table."""
        if self.kind is Kind.RECORDS:
            return Dataset(IndexRecords((self.node,)))
        return self.with_node(IndexRows((self.table,)))

    def sample(self, fraction: float, seed: int = 0) -> "Dataset":
        """Each record with this chance, in their order."""
        if isinstance(fraction, bool) or not isinstance(fraction, Real) or not 0 <= fraction <= 1:
            raise InputError(
                f"fraction is a share of the records, from 0 to 1, not {fraction!r:.80}."
            )
        return Dataset(Sample((self.node,), fraction, count_of(seed=seed)), self.kind)

    def shuffle(self, seed: int = 0) -> "Dataset":
        """The records in a random order."""
        rows = self.node if self.kind is Kind.RECORDS else ToTable((self.node,), strict=False)
        return Dataset(Shuffle((rows,), count_of(seed=seed)), self.kind)

    def cache(self) -> "Dataset":
        """Computed by the first result that needs it, and kept until this object is dropped."""
        return Dataset(Cached((), Cache(self.node)), self.kind)

    def checkpoint(self, path: PathLike, version: object = None) -> "Dataset":
        """Written to this folder by the first result that needs it. Later runs read it from there,
        while the inputs, the steps, their functions and `version` are the same."""
        return Dataset(Checkpoint((self.node,), os.fspath(path), version), self.kind)

    @property
    def table(self) -> Node:
        """The plan of the rows as column steps get them."""
        return self.node if self.node.facts.typed else ToTable((self.node,))

    def with_node(self, node: Node) -> "Dataset":
        return Dataset(node, self.kind.with_new_columns)

    def with_rows(self, node: Node) -> "Dataset":
        return Dataset(node, self.kind.with_same_rows)

    def _is_by_columns(self, key: Key | None) -> bool:
        return self.kind is not Kind.RECORDS if key is None else is_columns(key)

    def _map_records(self, verb: Verb, function: UserFunction) -> "Dataset":
        if function.concurrency:
            return Dataset(InFlight((self.records,), verb, function))
        return Dataset(functions.Steps((self.records,), ((verb, function),)))

    def _key_records(self, verb: Verb, key: Key | None) -> "Dataset":
        if key is None or callable(key):
            return self._map_records(verb, UserFunction(stand_ins.itself if key is None else key))
        fields = stand_ins.Fields(names_of(key), bare=isinstance(key, str))
        return Dataset(self.table, Kind.TABLE)._map_records(verb, UserFunction(fields))

    def _sort_records(self, order: RecordOrder, like: SortColumn, limit: int | None) -> "Dataset":
        if order.key is None and self.kind is not Kind.RECORDS:
            table = ToTable((self.node,), strict=False)
            return Dataset(SortRecords((table,), order, like, limit), self.kind)
        kind = Kind.RECORDS if self.kind is Kind.LINES else self.kind
        return Dataset(SortRecords((self.records,), order, None, limit), kind)


def _require_dataset(other: object) -> Dataset:
    if not isinstance(other, Dataset):
        raise InputError(f"Expected a dataset, not {other!r:.80}. Wrap a list in raymr.from_items.")
    return other
