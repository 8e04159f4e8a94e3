import pytest

import raymr
from raymr.base.errors import RestartError
from raymr.plan.facts import OrderNeed
from raymr.plan.query import results


def run(consume, check=lambda _: None):
    started = []
    node = raymr.from_items([1]).node
    return list(results(node, OrderNeed.ALL, check, consume, started.append)), started


def test_a_run_that_starts_again_has_new_stats_and_may_not_do_so_for_ever(caplog):
    def consume(coordinator, _):
        if coordinator.scheduler.may_restart:
            raise RestartError
        return ["done"]

    items, started = run(consume)
    assert items == ["done"] and len(set(map(id, started))) == 4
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
