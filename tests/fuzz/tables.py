"""Random plans of column steps, against Polars on the whole table.

Where the order is open and a step chooses by position, raymr's first answer is checked for being
a possible one. Every later result then has to agree with it.
"""

import random
from collections import Counter
from contextlib import nullcontext
from typing import NamedTuple

import polars as pl

import raymr
from tests.fuzz.claims import claims_checked
from tests.fuzz.skipping import random_condition
from tests.fuzz.values import TYPES, assert_same_rows, random_column, rows_of

col = pl.col
MOST_ROWS, MOST_COLUMNS = 3000, 12
JOINS = "inner", "inner", "left", "right", "outer", "semi", "anti"


class Table(NamedTuple):
    dataset: raymr.Dataset
    frame: pl.DataFrame
    in_order: bool = False

    @property
    def flat(self):
        return [name for name, kind in self.frame.schema.items() if not kind.is_nested()]

    @property
    def addends(self):
        """The columns of small integers."""
        integers = [column for column in self.frame if column.dtype.is_signed_integer()]
        return [c.name for c in integers if (c.cast(float).abs().max() or 0) < 10**6]


class Plan:
    """Each method in `STEPS` gives a new table from one, or None if it does not apply."""

    def __init__(self, rng, engines):
        self.rng, self.engines, self.paths = rng, engines, 0
        self.kinds = {name: rng.choice([*TYPES, pl.Int64, pl.Int64, pl.String]) for name in "ab"}
        self.tables = [self.source() for _ in range(rng.randint(1, 2))]

    def new_path(self):
        self.paths += 1
        return f"table{self.paths}"

    def new_name(self, table):
        return next(name for n in range(99) if (name := f"n{n}") not in table.frame.columns)

    def some(self, names):
        """Often the first, so that a step meets the partitions and the order of an earlier one."""
        if self.rng.random() < 0.6:
            return names[:1]
        return self.rng.sample(names, min(len(names), self.rng.randint(1, 2)))

    def answer(self, dataset):
        with raymr.connect(engine=self.rng.choice(self.engines)):
            return dataset.to_polars()

    def source(self):
        rng, rows = self.rng, self.rng.choice([0, 1, 30, 30, 150, 150, 600])
        frame = pl.DataFrame({n: random_column(rng, kind, rows) for n, kind in self.kinds.items()})
        frame = frame.with_columns(
            id=pl.Series(rng.sample(range(rows), rows), dtype=pl.Int64),
            v=pl.Series([rng.choice([None, *range(-4, 9)]) for _ in range(rows)], dtype=pl.Int32),
            text=pl.Series(["x" * rng.randrange(60) for _ in range(rows)], dtype=pl.String),
        )
        if rng.random() < 0.4:
            return Table(raymr.from_arrow(frame), frame, True)
        frame = frame.sort(rng.choice(["a", "v", "id"]), maintain_order=True)
        frame.write_parquet(path := self.new_path() + ".parquet", row_group_size=rows // 5 + 1)
        return Table(raymr.read_table(path), frame, True)

    def both(self, table, step):
        return Table(step(table.dataset), step(table.frame), table.in_order)

    def filter(self, table):
        condition = random_condition(self.rng, table.frame, self.some(table.frame.columns)[0])
        return self.both(table, lambda rows: rows.filter(condition))

    def select(self, table):
        names = self.rng.sample(table.frame.columns, self.rng.randint(1, table.frame.width))
        return self.both(table, lambda rows: rows.select(names))

    def drop(self, table):
        name = self.rng.choice(table.frame.columns)
        return self.both(table, lambda rows: rows.drop(name)) if table.frame.width > 1 else None

    def rename(self, table):
        old, new = self.some(table.frame.columns)[0], self.rng.choice([*table.frame.columns, "c"])
        names = {old: new, new: old} if new in table.frame.columns else {old: new}
        return self.both(table, lambda rows: rows.rename(names))

    def with_columns(self, table):
        first, second = self.rng.choices(table.frame.columns, k=2)
        choices = [col(first), col(first).is_null(), pl.when(col(second).is_not_null()).then(first)]
        choices += [col(name).cast(pl.Int64) * 3 % 7 - 1 for name in table.addends]
        expr = self.rng.choice(choices).alias(self.rng.choice([second, self.new_name(table)]))
        return self.both(table, lambda rows: rows.with_columns(expr))

    def explode(self, table):
        if lists := [name for name, kind in table.frame.schema.items() if kind == pl.List]:
            return self.both(table, lambda rows: rows.explode(lists[0]))

    def apply(self, table):
        """A Python function, which changes the engine's sizes."""
        dataset = self.rng.choice(
            [table.dataset.filter(lambda row: True), table.dataset.map_batches(lambda rows: rows)]
        )
        return table._replace(dataset=dataset) if len(table.frame) else None

    def with_expression(self, table, keys):
        """Now and then, with an expression among the keys."""
        if self.rng.random() < 0.7 or not keys:
            return keys
        choices = [col(keys[0]).is_null(), *(col(name).cast(int) % 3 for name in table.addends)]
        return [self.rng.choice(choices).alias(keys[0]), *keys[1:]]

    def sort(self, table):
        if keys := self.with_expression(table, self.some(table.flat)):
            reverse = [self.rng.random() < 0.4 for _ in keys]
            frame = table.frame.sort(keys, descending=reverse, maintain_order=True)
            return Table(table.dataset.sort(*keys, reverse=reverse), frame, table.in_order)

    def count_by(self, table):
        if "count" not in (keys := self.some(table.frame.columns)):
            frame = table.frame.group_by(keys).agg(count=pl.len().cast(pl.Int64))
            return Table(table.dataset.count_by(keys), frame)

    def agg(self, table):
        keys = self.some(table.frame.columns) if self.rng.random() < 0.9 else []
        column = col(self.rng.choice(table.frame.columns))
        choices = [pl.len().cast(int), column.count().cast(int), column.n_unique().cast(int)]
        choices += [col(name).max() for name in table.flat]
        for name in table.addends:
            values = col(name).cast(pl.Int64)
            choices += [values.sum(), values.mean(), values.median(), values.sum() - values.min()]
            choices += [(values > 1).any(), (values > 1).all(), values.quantile(0.3, "lower")]
        if table.in_order:
            choices += [column.first(), column.last()]
        exprs = {f"{self.new_name(table)}{n}": self.rng.choice(choices) for n in "xy"}
        if exprs.keys() & keys:
            return None
        keys = self.with_expression(table, keys)
        frame = table.frame.group_by(keys).agg(**exprs) if keys else table.frame.select(**exprs)
        return Table(table.dataset.group_by(*keys).agg(**exprs), frame)

    def window(self, table):
        keys, column = self.some(table.frame.columns), col(self.rng.choice(table.frame.columns))
        choices, order, frame = [pl.len(), column.count()], None, table.frame
        if table.in_order:
            choices += [column.cum_count(), column.is_null().cum_sum()]
            if order := self.rng.choice([None, self.some(table.flat) or None]):
                frame = frame.sort(order, maintain_order=True)
        expr = self.rng.choice(choices).cast(int).alias(self.rng.choice(["w", keys[0]]))
        keys = self.with_expression(table, keys)
        dataset = table.dataset.group_by(keys, order_by=order).with_columns(expr)
        return Table(dataset, frame.with_columns(expr.over(keys)))

    def chosen(self, table, dataset, count=None):
        """A table of raymr's own choice of rows."""
        frame = self.answer(dataset)
        assert not Counter(rows_of(frame)) - Counter(rows_of(table.frame)), "rows were made up"
        assert count is None or len(frame) == count
        return Table(dataset, frame, True)

    def sample(self, table):
        return self.chosen(table, table.dataset.sample(0.6, seed=self.rng.randrange(9)))

    def shuffle(self, table):
        return self.chosen(table, table.dataset.shuffle(self.rng.randrange(9)), len(table.frame))

    def limit(self, table):
        count = self.rng.choice([0, 3, len(table.frame) // 2, 10**6])
        if table.in_order:
            return self.both(table, lambda rows: rows.limit(count))
        return self.chosen(table, table.dataset.limit(count), min(count, len(table.frame)))

    def with_index(self, table):
        if "index" in table.frame.columns:
            return None
        dataset = table.dataset.with_index()
        frame = table.frame if table.in_order else self.answer(dataset).drop("index")
        assert_same_rows(frame, table.frame)
        return Table(dataset, frame.with_row_index().cast({"index": pl.Int64}), True)

    def distinct(self, table):
        keys = self.some(table.frame.columns)
        if self.rng.random() < 0.3:
            return Table(table.dataset.distinct(), table.frame.unique())
        dataset, frame = table.dataset.distinct(keys), table.frame.unique(keys, keep="first")
        if not table.in_order:
            wanted, frame = frame, self.chosen(table, dataset).frame
            assert_same_rows(frame[keys], wanted[keys])
        return Table(dataset, frame)

    def first(self, table):
        keys, name = self.some(table.frame.columns), self.rng.choice(table.frame.columns)
        if name not in keys:
            dataset = table.dataset.group_by(keys).agg(col(name).first())
            pairs = table._replace(frame=table.frame[[*keys, name]])
            groups = len(table.frame.unique(keys))
            return self.chosen(pairs, dataset, groups)._replace(in_order=False)

    def top(self, table):
        keys = self.some(table.frame.columns) if self.rng.random() < 0.6 else []
        if not (ranked_by := self.some(table.flat)):
            return None
        count = self.rng.choice([1, 2, 20])
        if table.in_order:
            keys, ranked_by = (self.with_expression(table, names) for names in (keys, ranked_by))
        dataset = table.dataset.group_by(*keys).top(count, ranked_by)
        frame = table.frame.sort(ranked_by, descending=True, nulls_last=True, maintain_order=True)
        place = pl.int_range(pl.len())
        frame = frame.filter((place.over(keys) if keys else place) < count)
        if not table.in_order:
            wanted, frame = frame, self.chosen(table, dataset).frame
            decided = list(dict.fromkeys(keys + ranked_by))
            assert_same_rows(frame[decided], wanted[decided])
        return Table(dataset, frame, not keys)

    def union(self, table):
        other = self.rng.choice(self.tables)
        other = self.rng.choice([other, self.select(other)])
        kinds = [(kind, other.frame.schema.get(n, kind)) for n, kind in table.frame.schema.items()]
        if all(a == b or (a.is_signed_integer() and b.is_signed_integer()) for a, b in kinds):
            frame = pl.concat([table.frame, other.frame], how="diagonal_relaxed")
            in_order = table.in_order and other.in_order
            return Table(table.dataset.union(other.dataset), frame, in_order)

    def join(self, table):
        other = self.rng.choice(self.tables)
        if self.rng.random() < 0.4:
            other = self.rng.choice([self.count_by, self.agg, self.distinct])(other) or other
        shared = [n for n, kind in table.frame.schema.items() if other.frame.schema.get(n) == kind]
        if not (keys := self.some(shared)) or table.frame.width + other.frame.width > MOST_COLUMNS:
            return None
        how, suffix = self.rng.choice(JOINS), f"_{len(self.tables)}"
        frame = table.frame.join(
            other.frame, keys, how.replace("outer", "full"), suffix=suffix, coalesce=True
        )
        return Table(table.dataset.join(other.dataset, how, on=keys, suffix=suffix), frame)

    def cross_join(self, table):
        other = self.rng.choice(self.tables)
        other = self.rng.choice([self.limit, self.agg, self.select])(other) or other
        rows, width = len(table.frame) * len(other.frame), table.frame.width + other.frame.width
        if rows <= MOST_ROWS and width <= MOST_COLUMNS:
            options = {"how": "cross", "suffix": f"_{len(self.tables)}"}
            frame = table.frame.join(other.frame, **options)
            return Table(table.dataset.join(other.dataset, **options), frame)

    def join_asof(self, table):
        other = self.rng.choice(self.tables)
        shared = [n for n in table.flat if other.frame.schema.get(n) == table.frame.schema[n]]
        ordered = [n for n in shared if n in table.addends and n in other.addends]
        if not ordered or table.frame.width + other.frame.width > MOST_COLUMNS:
            return None
        on = self.rng.choice(ordered)
        by = self.some([name for name in shared if name != on]) if self.rng.random() < 0.6 else []
        if not other.in_order and len(other.frame.unique([*by, on])) < len(other.frame):
            return None
        options = {
            "on": on,
            "by": by or None,
            "strategy": self.rng.choice(["backward", "forward", "nearest"]),
            "tolerance": self.rng.choice([None, None, 0, 2]),
            "suffix": f"_{len(self.tables)}",
        }
        right = other.frame.drop_nulls([*by, on]).sort(on, maintain_order=True)
        frame = table.frame.sort(on).join_asof(right, check_sortedness=False, **options)
        return Table(table.dataset.join_asof(other.dataset, **options), frame)

    def pivot(self, table):
        index = self.some(table.frame.columns)
        few = [n for n in table.addends if table.frame[n].n_unique() < MOST_COLUMNS + 4]
        if not (few and len(table.frame)):
            return None
        functions = ["sum", "max", "len", "median", *(["first", "last"] if table.in_order else [])]
        on = self.rng.choice(few)
        options = {
            "index": index,
            "values": self.rng.choice(table.addends),
            "aggregate_function": self.rng.choice(functions),
        }
        if {*table.frame[on].cast(str).fill_null("null")}.isdisjoint(index):
            frame = table.frame.pivot(on, sort_columns=True, **options)
            return Table(table.dataset.pivot(on, **options), frame)

    def describe(self, table):
        if len(table.frame):
            rows = [(column.name, column.count(), column.null_count()) for column in table.frame]
            frame = pl.DataFrame(rows, ["column", "count", "nulls"], orient="row")
            return Table(table.dataset.describe().select(frame.columns), frame, True)

    def cache(self, table):
        return table._replace(dataset=table.dataset.cache())

    def checkpoint(self, table):
        return table._replace(dataset=table.dataset.checkpoint(self.new_path()))

    def write(self, table):
        format = self.rng.choice(["parquet", "csv", "tsv", "jsonl"])
        table.dataset.write(path := self.new_path(), format=format)
        return table._replace(dataset=raymr.read_table(path))

    def grow(self):
        """A plan has only a few kinds of step, so that rare pairs of them meet."""
        steps = [Plan.join, Plan.select, *self.rng.sample(STEPS, self.rng.randint(2, 6))]
        for _ in range(self.rng.randint(2, 9)):
            table = self.tables[-1] if self.rng.random() < 0.8 else self.rng.choice(self.tables)
            new = self.rng.choice(steps)(self, table)
            if new and len(new.frame) <= MOST_ROWS:
                self.tables.append(new)

    def compare(self, table):
        with claims_checked() if self.rng.random() < 0.7 else nullcontext():
            found = self.answer(table.dataset)
        # Only rows show the columns after a Python function, and `limit(0)` asks for none.
        if found.width or len(table.frame) or table.dataset.schema is not None:
            assert_same_rows(found, table.frame, table.in_order)
        assert table.dataset.count() == len(table.frame)


STEPS = [
    *(Plan.filter, Plan.select, Plan.drop, Plan.rename, Plan.with_columns, Plan.explode),
    *(Plan.apply, Plan.sort, Plan.count_by, Plan.agg, Plan.window, Plan.sample, Plan.shuffle),
    *(Plan.limit, Plan.with_index, Plan.distinct, Plan.first, Plan.top, Plan.union, Plan.join),
    *(Plan.cache, Plan.checkpoint, Plan.write),
    *(Plan.cross_join, Plan.join_asof, Plan.pivot, Plan.describe),
]


def check(seed, engines=("inline",)):
    rng = random.Random(seed)
    settings = {
        "workers": rng.choice([None, 1, 2]),
        "partitions": rng.choice([None, None, 1, 3, 4, 11]),
        "memory": rng.choice(["24KB", "100KB", "1GB"]),
        "split_size": rng.choice(["2KB", "32MB"]),
    }
    with raymr.connect(engine="inline", **settings):
        plan = Plan(rng, engines)
        try:
            plan.grow()
            for table in plan.tables[-1], rng.choice(plan.tables):
                plan.compare(table)
        except Exception as error:
            error.add_note(f"{settings}, {plan.kinds}\n{plan.tables[-1].dataset!r}")
            raise
