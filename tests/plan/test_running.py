"""What a result reads and runs, how often, and when it starts again."""

from pathlib import Path

import polars as pl
import pytest

import raymr
from raymr.base.errors import RestartError
from raymr.plan.facts import OrderNeed
from raymr.plan.job import Job, Want, fuse_step
from raymr.plan.query import run_plan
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
    assert both.count() == 50
    assert both.stats.counters["calls"] == 50


def test_a_matrix_used_twice_is_read_once(save):
    matrix = raymr.read_matrix(save("1,1\t2\n2,2\t3\n"))
    square = raymr.matmul(matrix, matrix)
    assert square.collect() == [(1, 1, 4), (2, 2, 9)]
    assert square.stats.records_read == 2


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
    assert data.count() == 100
    assert stage_names(data) == ["load", "count"]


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


def test_simple_column_steps_import_neither_polars_nor_tqdm(save):
    save("k,v\na,1\nb,2\n", "in.csv")
    code = """
import raymr, sys
with raymr.connect(engine="inline"):
    raymr.read_table("in.csv").distinct().count_by("k").sort("k").collect()
print({"polars", "tqdm"} & {*sys.modules})
"""
    assert python(code).stdout == "set()\n"


def test_a_job_is_told_what_its_result_wants():
    told = []

    def build(_, rows, want):
        told.append(want)
        return rows.tasks

    rows = table(k=[1])
    data = raymr.Dataset(Job((rows.node,), ["pass on"], build, rows.schema, Want.LISTED), rows.kind)
    assert data.collect() == [(1,)]
    data.write("out")
    assert told == [Want.LISTED, Want.ROWS]


def test_a_fused_job_needs_neither_a_stage_nor_sorted_input():
    rows = table(k=[2, 1]).sort("k")
    data = raymr.Dataset(Job((rows.node,), ["pass on"], fuse_step(iter), rows.schema), rows.kind)
    assert data.collect() == [(2,), (1,)]
    assert stage_names(data) == ["load", "collect"]


def run(consume, check=lambda _: None):
    started = []
    node = raymr.from_items([1]).node
    return list(run_plan(node, OrderNeed.ALL, check, consume, started.append)), started


def test_a_run_that_starts_again_has_new_stats_and_may_not_do_so_for_ever(caplog):
    def consume(coordinator, _):
        if coordinator.scheduler.may_restart:
            raise RestartError
        return ["done"]

    items, started = run(consume)
    assert items == ["done"]
    assert len(set(map(id, started))) == 4
    assert caplog.text.count("starts again") == 3


def test_a_run_may_not_start_again_once_it_has_yielded():
    def consume(coordinator, _):
        for _ in range(2):
            yield not coordinator.scheduler.has_delivered

    assert run(consume)[0] == [True, False]


def test_a_failed_check_runs_nothing():
    def refuse(_):
        raise raymr.InputError("refused")

    consumed = []
    with pytest.raises(raymr.InputError, match="refused"):
        run(lambda *given: consumed.append(given), refuse)
    assert not consumed


def test_each_result_looks_its_files_up_anew(save):
    data = raymr.read_table("*.csv")
    save("n\n1\n", "a.csv")
    assert data.collect() == [(1,)]
    save("n\n2.5\n", "b.csv")
    assert data.collect() == [(1.0,), (2.5,)]


def test_a_few_records_are_shared_out_over_tasks_and_counted_as_read():
    with raymr.connect(workers=2):
        data = raymr.from_items(range(8))
        assert data.collect() == list(range(8))
    assert data.stats.stages[-1].tasks > 1
    assert data.stats.records_read == 8


def test_a_folder_that_is_filtered_out_is_not_read(save):
    save("n\n1\n", "t/day=1/in.csv"), save("n\n2\n3\n", "t/day=2/in.csv")
    first = raymr.read_table("t").filter(pl.col("day") == 1).select("n")
    assert first.collect() == [(1,)]
    assert first.stats.records_read == 1
    assert "only folders where" in first.explain()
    assert "row groups" not in first.explain()


def test_a_field_that_only_a_late_line_has_is_a_column_of_all(save):
    data = raymr.read_table(save('{"a": 1}\n' * 40 + '{"b": "x"}\n', "in.jsonl"))
    with raymr.connect(split_size=100):
        assert data.collect() == [(1, None)] * 40 + [(None, "x")]
