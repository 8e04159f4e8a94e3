"""Counters in the threads that users' functions start."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import raymr

# Inline, a class's methods see the driver's own globals, so runs can meet through these.
shared = {}


def count(name="calls", times=1):
    for _ in range(times):
        raymr.counter(name).add()


def in_a_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    thread.join()


def counters_of(function, items):
    with raymr.connect(engine="inline"):
        (data := raymr.from_items(items).apply(function)).count()
    return data.stats.counters


def test_a_thread_counts_and_so_does_one_that_it_starts():
    assert counters_of(lambda _: in_a_thread(in_a_thread, count), range(3)) == {"calls": 3}


def test_a_pool_that_outlasts_its_task_counts_for_each():
    class Pooled:
        def __init__(self):
            self.pool = ThreadPoolExecutor(4)

        def __call__(self, _):
            list(self.pool.map(count, ["calls"] * 4, [500] * 4))

        def close(self):
            self.pool.shutdown()

    assert counters_of(Pooled, range(8)) == {"calls": 16_000}


class Meeting:
    @staticmethod
    def count_together(name, in_shared_pool):
        shared["both"].wait(60)
        if in_shared_pool:
            shared["pool"].submit(count, name).result()
        else:
            in_a_thread(count, name)
        shared["both"].wait(60)


@pytest.mark.parametrize("in_shared_pool", [False, True])
def test_two_runs_at_once_keep_their_counts_apart(in_shared_pool):
    def run(name):
        return counters_of(lambda _: Meeting.count_together(name, in_shared_pool), [0])

    with ThreadPoolExecutor(1) as pool, ThreadPoolExecutor(2) as drivers:
        shared.update(both=threading.Barrier(2), pool=pool)
        assert list(drivers.map(run, "ab")) == [{"a": 1}, {"b": 1}]


class Waiting:
    @staticmethod
    def for_the_outsider():
        shared["both"].wait(60)
        shared["both"].wait(60)


def test_a_thread_that_no_task_started_counts_nothing():
    shared["both"] = both = threading.Barrier(2)
    with ThreadPoolExecutor(1) as driver:
        run = driver.submit(counters_of, lambda _: Waiting.for_the_outsider(), [0])
        both.wait(60)
        in_a_thread(count)
        both.wait(60)
    assert run.result() == {}
