from concurrent.futures import ThreadPoolExecutor

import pytest

import raymr
from raymr.engine import session
from raymr.engine.session import current_settings
from raymr.plan.node import Usage, walk
from raymr.plan.query import optimise_plan


def in_a_thread():
    with ThreadPoolExecutor() as threads:
        return threads.submit(current_settings).result()


def test_a_session_holds_from_the_call_until_it_is_closed_in_any_order():
    first, second = raymr.connect(workers=3), raymr.connect(memory="5MB")
    assert current_settings().workers == 3
    assert in_a_thread().memory == "5MB"
    first.close()
    assert current_settings().workers is None
    assert current_settings().memory == "5MB"
    second.close()
    second.close()
    assert current_settings().engine == "inline"
    assert current_settings().workers is None


def test_a_block_holds_only_for_its_thread():
    with raymr.connect(workers=3):
        assert current_settings().workers == 3
        assert in_a_thread().workers is None


@pytest.mark.parametrize(
    ("job", "cpus", "takes_ray"),
    [
        (raymr.topk, 2, False),
        (raymr.topk, 64, True),
        (lambda path: raymr.topk(path, regex="a"), 2, True),
        (raymr.triangles, 2, True),
    ],
)
def test_auto_takes_ray_where_its_start_pays(save, monkeypatch, job, cpus, takes_ray):
    with open(save("1 2\n" * 300_000), "a") as file:
        file.truncate(900 * 10**6)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(cpus))
    assert (
        session._pays_for_ray(Usage.total(walk(optimise_plan(job("in").node))).seconds) == takes_ray
    )
