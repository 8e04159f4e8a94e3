"""Random chains of column steps, against Polars on the whole table."""

import random

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from raymr.plan import rules
from tests.frames import assert_same, random_frame

c = pl.col
SETTINGS = st.fixed_dictionaries(
    {"partitions": st.sampled_from([None, 1, 7, 257]), "memory": st.sampled_from([4000, "1GB"])}
)


def some(rng, names, most=2):
    return rng.sample(list(names), rng.randint(1, min(most, len(names))))


def flat(frame):
    return [name for name, kind in frame.schema.items() if not kind.is_nested()]


def small_numbers(frame):
    """Columns whose sums fit 64 bits, and do not depend on the order of adding."""
    return [n for n, kind in frame.schema.items() if kind.is_numeric() and not n.startswith("k")]


def fresh(frame):
    return next(name for n in range(99) if (name := f"new{n}") not in frame.columns)


def both(step):
    return lambda data, frame: (step(data), step(frame))


def filtering(rng, frame):
    name = rng.choice(flat(frame))
    value = pl.lit(rng.choice(frame[name].drop_nulls().to_list() or [None]), frame.schema[name])
    tests = c(name) > value, c(name) <= value, c(name) == value, c(name).is_not_null()
    test = rng.choice(tests)
    return both(lambda own: own.filter(test))


def computing(rng, frame):
    name, new = rng.choice(flat(frame)), rng.choice([fresh(frame), rng.choice(frame.columns)])
    expr = rng.choice([c(name).is_null(), pl.lit(1), c(name).fill_null(c(name))])
    kept = [own for own in some(rng, frame.columns, 5) if own != new]
    if kept and rng.random() < 0.5:
        return both(lambda own: own.select(*kept, expr.is_null().alias(new)))
    return both(lambda own: own.with_columns(expr.is_not_null().alias(new)))


def relabelling(rng, frame):
    name = rng.choice(frame.columns)
    if len(flat(frame)) > 2 and rng.random() < 0.5:
        return both(lambda own: own.drop(name))
    if frame.schema[name].is_nested():
        return both(lambda own: own.explode(name))
    return both(lambda own: own.rename({name: name + "r" * 3 + fresh(frame)}))


def totally_sorted(rng, data, frame, first=()):
    """Steps that choose by position are comparable only after a sort without ties."""
    names = [
        *first,
        *rng.sample([n for n in frame.columns if n not in first], frame.width - len(first)),
    ]
    ways = [rng.random() < 0.5 and name in flat(frame) for name in names]
    return data.sort(names, ways), frame.sort(names, descending=ways)


def choosing(rng, frame):
    keys, count, how = some(rng, flat(frame)), rng.choice([0, 1, 3, 40]), rng.randrange(3)

    def step(data, frame):
        data, frame = totally_sorted(rng, data, frame)
        if how == 0:
            return data.limit(count), frame.head(count)
        if how == 1:
            return data.distinct(keys), frame.unique(keys, keep="first")
        key = rng.choice(flat(frame))
        ranked = frame.sort(key, descending=True, nulls_last=True, maintain_order=True)
        best = ranked.filter(pl.int_range(pl.len()).over(keys) < count)
        return data.group_by(keys).top(count, key), best

    return step


def aggregating(rng, frame):
    keys, name = some(rng, frame.columns) * (rng.random() < 0.85), rng.choice(flat(frame))
    choices = [pl.len(), c(name).count(), c(name).min(), c(name).max(), c(name).n_unique()]
    for number in small_numbers(frame):
        choices += [c(number).sum(), c(number).mean(), c(number).filter(c(name).is_null()).sum()]
    exprs = [
        e.alias(f"{fresh(frame)}_{n}_{rng.random()}") for n, e in enumerate(some(rng, choices, 3))
    ]

    def step(data, frame):
        if keys:
            return data.group_by(keys).agg(exprs), frame.group_by(keys).agg(exprs)
        return data.agg(exprs), frame.select(exprs)

    return step


def counting(rng, frame):
    keys, new = some(rng, frame.columns), fresh(frame)
    return lambda data, frame: (
        data.count_by(keys).rename({"count": new}),
        frame.group_by(keys).len(new),
    )


def windowing(rng, frame):
    keys, name, new = some(rng, flat(frame)), rng.choice(flat(frame)), fresh(frame)
    expr = rng.choice([c(name).shift(), c(name).max(), pl.len(), c(name).cum_count()])
    return lambda data, frame: (
        data.group_by(keys, order_by=frame.columns).with_columns(expr.alias(new)),
        frame.sort(frame.columns).with_columns(expr.over(keys).alias(new)),
    )


def joining(rng, frame):
    keys = some(rng, flat(frame))
    how, suffix = (
        rng.choice(["inner", "left", "right", "outer", "semi", "anti"]),
        f"_{rng.random()}",
    )
    other = frame.sample(min(len(frame), rng.choice([0, 3, 9])), seed=rng.randrange(99))
    options = {"how": "full", "coalesce": True} if how == "outer" else {"how": how}
    itself = len(frame) < 30 and rng.random() < 0.4
    return lambda data, frame: (
        data.join(data if itself else raymr.from_arrow(other), on=keys, how=how, suffix=suffix),
        frame.join(frame if itself else other, on=keys, suffix=suffix, **options),
    )


def keeping(rng, frame):
    if rng.random() < 0.5:
        return lambda data, frame: (data.cache(), frame)
    return lambda data, frame: (data.union(data), pl.concat([frame, frame]))


STEPS = [
    filtering,
    computing,
    relabelling,
    choosing,
    aggregating,
    counting,
    windowing,
    joining,
    keeping,
]


def check(tmp_path, seed, chosen):
    rng = random.Random(seed)
    frame = random_frame(rng.randrange(2**32), rng.choice([0, 1, 25, 60]))
    frame.write_parquet(tmp_path / "in.parquet", row_group_size=10)
    data = rng.choice([raymr.from_arrow(frame), raymr.read_table("in.parquet")])
    for _ in range(rng.randint(1, 5)):
        if flat(frame):
            data, frame = rng.choice(STEPS)(rng, frame)(data, frame)
    if ordered := rng.random() < 0.3:
        data, frame = totally_sorted(rng, data, frame)
    with raymr.connect(**chosen):
        assert data.count() == len(frame), data.explain()
        assert_same(data, frame, ordered)


@pytest.mark.parametrize("with_rules", [True, False])
@settings(max_examples=150)
@given(seed=st.integers(), chosen=SETTINGS)
def test_a_chain_gives_the_rows_that_polars_does(tmp_path, monkeypatch, with_rules, seed, chosen):
    if not with_rules:
        monkeypatch.setattr(rules, "RULES", ())
    check(tmp_path, seed, chosen)


@settings(max_examples=12)
@given(seed=st.integers(), chosen=SETTINGS)
def test_so_it_does_on_ray(on_ray, tmp_path, seed, chosen):
    check(tmp_path, seed, chosen)
