"""Steps that call the user's functions."""

import datetime as dt
import gc
from collections import defaultdict
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from raymr.engine.task import Stored
from tests.frames import table
from tests.support import python

SETTINGS = st.fixed_dictionaries(
    {"partitions": st.sampled_from([None, 1, 7]), "memory": st.sampled_from([3000, "1GB"])}
)
PAIRS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 99)), max_size=60)
TEXT_KEYS = st.sampled_from(["a", "b", "", "7", "é"] * 6 + ["x\ny", "\udcff", 7, None])
WORDS = st.lists(st.tuples(TEXT_KEYS, st.sampled_from([1] * 30 + [2])), max_size=60)


def listed(key, values):
    yield key, list(values)


def total(key, values):
    yield key, sum(values)


def groups_of(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


@settings(max_examples=100)
@given(PAIRS | WORDS, SETTINGS)
def test_reducing(pairs, chosen):
    data, groups = raymr.from_items(pairs), groups_of(pairs)
    with raymr.connect(**chosen):
        assert dict(data.reduce(listed)) == groups
        assert dict(data.reduce(total, combiner=total)) == {k: sum(v) for k, v in groups.items()}
        by_digit = {key: sorted(values, key=lambda n: n % 10) for key, values in groups.items()}
        assert dict(data.reduce(listed, sort_values=lambda n: n % 10)) == by_digit


@given(PAIRS, SETTINGS, st.booleans())
def test_sorting(pairs, chosen, reverse):
    data = raymr.from_items(pairs)
    with raymr.connect(**chosen):
        result = data.sort(key=lambda pair: pair[0], reverse=reverse)
        assert result.collect() == sorted(pairs, key=lambda pair: pair[0], reverse=reverse)
        assert (
            data.top(3, key=lambda pair: pair[0]).collect()
            == sorted(pairs, key=lambda p: (-p[0], p))[:3]
        )
        assert data.union(data.sort()).take(70) == (pairs + sorted(pairs))[:70]


@settings(max_examples=60)
@given(PAIRS, PAIRS, SETTINGS, st.sampled_from(["inner", "left", "right", "outer"]))
def test_joining(left, right, chosen, how):
    lefts, rights = groups_of(left), groups_of(right)
    wanted = [
        (key, (a, b))
        for key in range(6)
        if key in lefts or key in rights
        for a in lefts.get(key, [None] if how in ("right", "outer") else [])
        for b in rights.get(key, [None] if how in ("left", "outer") else [])
    ]
    with raymr.connect(**chosen):
        joined = raymr.from_items(left).join(raymr.from_items(right), how)
        assert sorted(joined, key=repr) == sorted(wanted, key=repr)


def test_keys_that_are_equal_in_python_meet(engine):
    noon = dt.datetime(2026, 1, 1, 12, tzinfo=dt.UTC)
    alike = [
        [6, 6.0, np.int32(6), Decimal(6), 6 + 0j],
        [float("nan"), np.float32("nan"), float("nan")],
        [(1, "a", float("nan")), (True, np.str_("a"), np.nan)],
        [0.0, -0.0, False],
        [noon, noon.astimezone(dt.timezone(dt.timedelta(hours=-13)))],
        [dt.date(2026, 1, 1), np.datetime64("2026-01-01")],
        [None, None],
        ["6"],
        [b"6"],
    ]
    pairs = [(key, number) for number, keys in enumerate(alike) for key in keys]
    with raymr.connect(partitions=7, memory=2000):
        groups = sorted(values for _, values in raymr.from_items(pairs).reduce(listed))
    assert groups == [[number] * len(keys) for number, keys in enumerate(alike)]


def test_one_key_may_exceed_memory(engine):
    def values(number):
        return (("hot", f"{number}-{n:05}" * 10) for n in range(10_000))

    def check(key, given_values):
        assert not hasattr(given_values, "__len__")
        yield all(
            a == b[1]
            for a, b in zip(given_values, (v for n in range(4) for v in values(n)), strict=True)
        )

    with raymr.connect(memory="1MB"):
        result = raymr.from_items(range(4)).map(values).reduce(check)
        assert result.collect() == [True]
    assert result.stats.to_dict()["bytes_spilled"] > 2_000_000


def test_built_in_jobs_and_user_steps_compose(engine, save):
    edges = raymr.read_lines(save("1>2\n2>3\n2>4\n")).map(lambda line: [line.split(">")])
    pairs = raymr.grandparents(edges)
    assert raymr.topk(pairs.map(lambda pair: [pair[0]])).collect() == [("1", 2)]
    assert raymr.topk(pairs, column="grandparent").collect() == [("3", 1), ("4", 1)]
    cells = pairs.map(lambda pair: [((int(pair[0]), int(pair[1])), 2)])
    product = raymr.matmul(cells, cells, transpose="right").cache()
    assert product.map(lambda cell: [cell[2]]).collect() == [8]
    assert product.to_numpy().tolist() == [[8]]
    with pytest.raises(raymr.InputError, match="text keys on the left and number keys"):
        pairs.join(raymr.from_items([(1, "one")])).collect()


@pytest.mark.parametrize("look_each_round", [False, True])
def test_a_long_loop_over_cache_keeps_only_its_last_round(engine, look_each_round):
    data, rounds = raymr.from_items([(n, 0) for n in range(4)]), 30 if engine == "ray" else 400
    for _ in range(rounds):
        data = data.reduce(lambda key, values: [(key, next(values) + 1)]).cache()
        if look_each_round:
            assert data.count() == 4
            assert [stage.action for stage in data.stats.stages][-3:] == [
                "shuffle by key",
                "cache",
                "count",
            ]
    assert dict(data) == dict.fromkeys(range(4), rounds)
    assert data.stats.retries == 0
    assert sum(isinstance(o, Stored) and o.ref is not None for o in gc.get_objects()) <= 4


def test_a_script_starts_its_own_ray_and_uses_the_module_beside_it(save):
    save("def double(n):\n    yield 2 * n\n", "beside.py")
    script = """
import beside, raymr
raymr.connect(engine="ray")
def main_function(n):
    yield n + offset
offset = 1
data = raymr.from_items([1, 2]).map(beside.double).map(main_function)
print(data.collect(), data.stats.engine)
"""
    assert python(script).stdout == "[3, 5] ray\n"


def test_a_sorted_table_keeps_its_columns():
    table = raymr.from_arrow(pa.table({"parent": ["p", "g"], "child": ["c", "p"]}))
    table.write("out", sort=True)
    for edges in (table.sort(), table.top(5), "out"):
        assert raymr.grandparents(edges).collect() == [("c", "g")]


def test_nan_sorts_last(engine):
    data = raymr.from_items([3, float("nan"), 1, 2, float("nan"), 0])
    assert (
        str((data.sort().collect(), data.top(3).collect()))
        == "([0, 1, 2, 3, nan, nan], [nan, nan, 3])"
    )


def test_an_iterator_is_no_value(engine):
    data = raymr.from_items([(1, 2)]).reduce(lambda key, values: [(key, values)])
    for result in (data.collect, lambda: data.write("out")):
        with pytest.raises(raymr.InputError, match=r"list\(\.\.\.\)"):
            result()


def test_an_order_that_was_asked_for_lasts_through_functions(tmp_path):
    falling = raymr.from_items([1, 3, 2]).sort(reverse=True)
    falling.apply(str).filter(bool).write("out.txt", sort=True)
    assert (tmp_path / "out.txt").read_text() == "3\n2\n1\n"


def test_a_filter_keeps_a_tables_schema_and_a_map_does_not():
    data = table(k=[1])
    assert data.filter(bool).schema == data.schema
    assert data.apply(tuple).schema is None


def test_a_reducers_key_is_a_tuple_only_if_its_columns_were_listed():
    data = table(k=[1, 1], v=[2, 3])
    keys = [data.reduce(lambda key, _: [key], key=key).collect() for key in ("k", ["k"])]
    assert keys == [[1], [(1,)]]


def test_a_key_for_batches_is_checked_at_once_unless_a_combiner_may_add_it():
    def keyed(rows):
        return {"new": rows["k"]}

    with pytest.raises(raymr.InputError, match="no column 'new'"):
        table(k=[1]).reduce_batches(keyed, "new")
    assert table(k=[1]).reduce_batches(lambda rows: rows, "new", keyed).collect() == [(1,)]
