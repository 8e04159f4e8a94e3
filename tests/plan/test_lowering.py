from pathlib import Path

import polars as pl
import pytest

import raymr
from tests.frames import stage_names, table
from tests.support import python

c = pl.col


def counted(record):
    raymr.counter("calls").add()
    yield record


@pytest.mark.parametrize(
    "twice",
    [
        lambda a: a.join(a),
        lambda a: a.cache().join(a),
        lambda a: a.join(a.filter(c("key") >= 0), on="key"),
    ],
)
def test_a_dataset_used_twice_runs_once(engine, twice):
    both = twice(raymr.from_items((n, n) for n in range(50)).map(counted))
    assert (both.count(), both.stats.counters["calls"]) == (50, 50)


def test_a_matrix_used_twice_is_read_once(save):
    matrix = raymr.read_matrix(save("1,1\t2\n2,2\t3\n"))
    square = raymr.matmul(matrix, matrix)
    assert (square.collect(), square.stats.records_read) == ([(1, 1, 4), (2, 2, 9)], 2)


@pytest.mark.parametrize(
    ("step", "wanted"),
    [
        (lambda data, _: data.map(lambda row: [(row[0] + 1,)]), 1200),
        (lambda data, _: data.with_columns(c("n") + 1), 1200),
        (lambda data, one: data.union(one), 0),
    ],
)
def test_long_chains_need_no_deep_stack(step, wanted):
    data = one = table(n=[0])
    for _ in range(1200):
        data = step(data, one)
    assert set(data) == {(wanted,)}
    assert len(data.explain().splitlines()) > 1200


def test_counting_does_not_sort():
    data = table(n=range(100)).sort("n")
    assert (data.count(), stage_names(data)) == (100, ["load", "count"])


def test_a_limit_leaves_later_tasks_unrun(engine):
    first = raymr.from_items(range(80)).map(counted).limit(3)
    assert first.collect() == [0, 1, 2]
    assert first.stats.counters["calls"] <= 10
    assert raymr.from_items(range(80)).limit(75).collect() == list(range(75))


def test_a_cache_does_not_turn_off_sorting():
    pairs = raymr.grandparents([("a", "p"), ("p", "z"), ("b", "q"), ("q", "y")]).cache()
    pairs.map(lambda row: [row[::-1]]).write("out.tsv", sort=True)
    assert Path("out.tsv").read_text() == "y\tb\nz\ta\n"


def test_small_built_in_jobs_do_not_import_polars(save):
    save("1 2\n2 3\n")
    code = "import raymr, sys; raymr.topk('in').write('a'); raymr.grandparents('in').collect()"
    assert python(f"{code}; print({{'polars', 'pandas'}} & {{*sys.modules}})").stdout == "set()\n"
