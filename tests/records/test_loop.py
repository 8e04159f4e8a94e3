"""Steps in a row as one loop, and what takes the records at its end."""

import heapq
import traceback
from collections import Counter, defaultdict, namedtuple
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import groupby
from operator import add

import numpy as np
import pyarrow as pa
import pytest

import raymr
from raymr.engine.shuffle import mapper
from raymr.plan.functions import Steps
from raymr.plan.node import walk
from raymr.plan.query import optimise_plan
from raymr.records import folding
from raymr.records.copies import Copier
from raymr.records.frozen import Freezer, thaw
from raymr.records.reads import paths_read

Pair = namedtuple("Pair", "a b")


def in_one_task(records):
    return raymr.from_items([0]).map(lambda _: records)


def loops_in(data):
    return [node.lines for node in walk(optimise_plan(data.node)) if isinstance(node, Steps)]


def test_steps_join_and_explain_shows_each(save):
    lines = raymr.read_lines(save("1 2\n\n3\n")).filter(bool)
    numbers = lines.filter(len).map(str.split).apply(int).filter(abs)
    steps = ["filter by bool", "filter by len", "map split", "apply int", "filter by abs"]
    steps = [f"{step} as columns" for step in steps]
    assert loops_in(numbers) == [steps]
    assert "\n".join(reversed(steps)) in numbers.explain()
    assert numbers.collect() == [1, 2, 3]
    assert lines.to_arrow().to_pydict() == {"value": ["1 2", "3"]}
    assert lines.filter(str.isdigit).key_by("value").collect() == [("3", ("3",))]


def test_a_step_with_two_readers_runs_once():
    shared = raymr.from_items(range(9)).apply(lambda n: raymr.counter("calls").add() or n)
    both = shared.apply(str).union(shared.filter(bool).apply(float))
    assert both.count() == 17
    assert both.stats.counters == {"calls": 9}


def test_flushed_records_go_through_the_later_steps():
    class Hold:
        def __init__(self):
            self.held = []

        def __call__(self, n):
            self.held.append(n)

        def flush(self):
            return self.held

    assert in_one_task([1, 2]).map(Hold).apply(str).map(Hold).collect() == ["1", "2"]


def test_an_error_names_its_step_and_shows_few_of_our_frames(engine, save):
    def invert(n):
        return 1 / n

    data = raymr.read_lines(save("1 0\n")).map(str.split).apply(int).apply(invert).apply(str)
    with pytest.raises(raymr.UserCodeError, match="invert failed on the record 0 of in") as caught:
        data.key_by(len).reduce_by_key(add).collect()
    printed = "".join(traceback.format_exception(caught.value))
    assert "return 1 / n" in printed
    assert printed.count(raymr.__path__[0]) <= 3


def test_an_error_of_a_fold_names_the_key():
    with pytest.raises(raymr.UserCodeError, match="add failed on the key 'k'"):
        in_one_task([("k", 1), ("k", "a")]).reduce_by_key(add).count()


@pytest.mark.parametrize(
    ("function", "paths"),
    [
        (lambda r: int(r[3]) > r[-1], ["r[3]", "r[-1]"]),
        (lambda r: r["a"].b.lower(), ["r['a'].b"]),
        (lambda r: r.get("a", 0) + r.get("b"), ["r.get('a')", "r.get('b')"]),
        (lambda r: r.get("a", r), None),
        (lambda r: r.pop(), None),
        (lambda r: (r[0], r), None),
        (lambda r: lambda: r[0], None),
        (lambda r: locals(), None),
        (lambda *r: r[0], None),
        (len, None),
    ],
)
def test_what_a_function_reads(function, paths):
    found = paths_read(function)
    sources = found and [reduce(lambda text, step: step.source(text), path, "r") for path in found]
    assert sources == paths


@dataclass
class Lazy:
    n: object

    @cached_property
    def double(self):
        return 2 * self.n


def test_a_lookup_that_writes_gets_a_copy():
    counts = raymr.from_items([0]).apply(lambda _: defaultdict(int))
    assert counts.filter(lambda found: found["a"] == 0).collect() == [{}]
    lazy = raymr.from_items([1]).apply(Lazy).filter(lambda record: record.double)
    assert lazy.apply(vars).collect() == [{"n": 1}]


@pytest.mark.parametrize(
    "value",
    [
        np.arange(6).reshape(2, 3),
        np.arange(6.0).reshape(2, 3).T,
        np.array(3, ">i2"),
        np.zeros((0, 2), bool),
        np.array([[1]], object),
        Lazy("a"),
        Lazy([1]),
        Counter("aab"),
        {Pair(1, 2): {3}},
    ],
    ids=repr,
)
def test_copies_and_pickles_are_exact(value):
    freezer = Freezer()
    for copy in Copier().copy(value)[0], thaw(freezer.freeze(value)):
        assert copy is not value
        assert repr(copy) == repr(value)


def test_a_copy_keeps_what_is_shared_within_it():
    ring = [[], Lazy(None)]
    ring += [ring[0], ring]
    copy, _ = Copier().copy(ring)
    assert copy[2] is copy[0] is not ring[0]
    assert copy[3] is copy


class AnyCase(str):
    def __eq__(self, other):
        return self.lower() == other.lower()

    def __hash__(self):
        return hash(self.lower())


@pytest.mark.parametrize(
    ("keys", "totals"),
    [
        ([1, np.int8(1), 1, 1.0], ["0123"]),
        ([float("nan"), np.nan, np.nan, float("nan")], ["0123"]),
        (["a", AnyCase("A"), "a", "A"], ["02", "13"]),
        ([(1, "a"), Pair(1, "a"), (1, AnyCase("A")), (True, "a")], ["013", "2"]),
    ],
)
def test_a_fold_keeps_the_rules_for_keys_and_the_order_of_values(keys, totals):
    pairs = in_one_task([(key, str(number)) for number, key in enumerate(keys)])
    assert sorted(total for _, total in pairs.reduce_by_key(add)) == totals


def test_a_fold_refuses_an_unusable_key_and_a_value_without_a_pickle():
    runs = raymr.from_items(["aba"]).map(groupby)
    with pytest.raises(raymr.InputError, match="cannot be pickled"):
        runs.reduce_by_key(lambda a, b: [*a, *b]).count()
    with pytest.raises(raymr.InputError, match="unusable key"):
        in_one_task([("a", 1), (object(), 1)]).reduce_by_key(add).count()


@pytest.mark.parametrize("memory", ["40KB", "1GB"])
@pytest.mark.parametrize("keys", [3, 2000])
@pytest.mark.parametrize("value", [int, str, lambda n: [n]])
def test_a_fold_may_stop_or_fill_up_at_any_point(monkeypatch, memory, keys, value):
    monkeypatch.setattr(mapper, "TRIAL_ROWS", 500)
    monkeypatch.setattr(folding, "STRETCH_PAIRS", 100)
    monkeypatch.setattr(folding, "MAX_KEYS_OF_NUMBERS", 200)
    pairs = in_one_task([(n % keys, value(n)) for n in range(3000)])
    wanted = {key: reduce(add, map(value, range(key, 3000, keys))) for key in range(keys)}
    with raymr.connect(memory=memory):
        assert dict(pairs.reduce_by_key(add)) == wanted


def test_a_useless_combiner_of_wide_rows_stops(monkeypatch):
    def useless(key, values):
        for value in values:
            raymr.counter("combined").add()
            yield key, value

    monkeypatch.setattr(mapper, "TRIAL_BYTES", 2**20)
    pairs = raymr.from_items([0]).map(lambda _: ((n % 5, "x" * 10_000) for n in range(1000)))
    keys = pairs.reduce(lambda key, _: [key], combiner=useless)
    assert keys.count() == 5
    assert 0 < keys.stats.counters["combined"] < 300


@pytest.mark.parametrize("kind", [pa.int8(), pa.uint64(), pa.float32(), pa.string(), pa.bool_()])
def test_a_table_of_two_columns_is_pairs(kind):
    column = pa.array([1, None, 0, 1]).cast(kind)
    groups = raymr.from_arrow({"k": column, "v": column}).reduce(lambda k, v: [repr((k, [*v]))])
    counts = Counter(column.to_pylist())
    assert sorted(groups) == sorted(repr((key, [key] * count)) for key, count in counts.items())


@pytest.mark.parametrize("key", [lambda n: n * 7919 % 500, lambda n: (str(n % 9), n * 31 % 50 / 2)])
def test_a_limited_sort_drops_only_records_that_lose(key):
    data = in_one_task(range(3000))
    assert data.top(7, key).collect() == heapq.nlargest(7, range(3000), key)
    assert data.sort(key).take(7) == data.sort(key).limit(7).collect()
    assert data.sort(key).limit(7).collect() == heapq.nsmallest(7, range(3000), key)


def test_nan_stays_the_largest_in_a_limited_sort():
    data = in_one_task(range(3000))
    assert data.top(2, lambda n: float("nan" if n == 2000 else -n)).collect() == [2000, 0]
