"""One try at a task: where it runs, what it reports, and whether a repeat matches it."""

import os
import threading

import numpy as np
import pytest

import raymr
from raymr.engine.context import current, running
from raymr.engine.scheduling.attempt import Call, execute, run_here
from raymr.engine.scheduling.redone import Likeness, likeness
from raymr.engine.settings import Settings
from raymr.engine.shuffle.mapper import Route
from raymr.engine.stores.ledger import Ledger
from raymr.engine.stores.store import HeapStore
from raymr.engine.task import Checksum, Labelled, Made


def call_of(function, name="test"):
    return Call(name, function, [], Settings(), "run")


def test_empty_chunks_are_not_stored_but_their_labels_are_reported():
    items = [np.arange(2), np.arange(0), Labelled(0), Labelled("b", np.arange(3))]
    attempt = run_here(call_of(lambda: items), store := HeapStore(Settings(), Ledger()))
    assert [made[:3] for made in attempt.outcome.made] == [(2, 16, None), (0, 0, 0), (3, 24, "b")]
    assert [chunk.tolist() for chunk in store.get(attempt.refs)] == [[0, 1], [0, 1, 2]]


def test_an_error_becomes_the_outcome():
    assert isinstance(
        run_here(call_of(lambda: 1 / 0), HeapStore(Settings(), Ledger())).outcome, ZeroDivisionError
    )


def test_calls_that_take_turns_each_keep_their_context_until_they_are_closed():
    places = []

    def endless():
        try:
            while True:
                yield np.arange(1)
        finally:
            places.append(current().place)

    first, second = (execute(call_of(endless, name), endless) for name in "ab")
    next(first)
    next(second)
    assert running.get(None) is None
    first.close()
    second.close()
    assert places == ["a", "b"]


def test_tasks_run_in_order_in_the_callers_thread_for_any_number_of_workers():
    with raymr.connect(workers=3):
        data = raymr.from_items(range(9)).apply(lambda n: (n, os.getpid(), threading.get_ident()))
        assert data.collect() == [(n, os.getpid(), threading.get_ident()) for n in range(9)]
    assert data.stats.engine == "inline"
    assert data.stats.workers == 3


CHUNK = Made(4, 32, Route(0, np.array([0, 1, 4])), Checksum(1, 2))
REORDERED = CHUNK._replace(checksum=Checksum(1, 9))


@pytest.mark.parametrize(
    ("now", "wanted"),
    [
        ([CHUNK, CHUNK._replace(nbytes=40)], Likeness.SAME),
        ([CHUNK, CHUNK._replace(checksum=None)], Likeness.SAME),
        ([CHUNK, REORDERED], Likeness.DOUBTFUL),
        ([REORDERED, CHUNK._replace(checksum=Checksum(9, 9))], Likeness.DIFFERENT),
        ([CHUNK], Likeness.DIFFERENT),
        ([CHUNK, CHUNK._replace(label=Route(1, np.array([0, 1, 4])))], Likeness.DIFFERENT),
        ([CHUNK, CHUNK._replace(label=Route(0, np.array([0, 2, 4])))], Likeness.DIFFERENT),
        ([CHUNK, Made(5, 32, None)], Likeness.DIFFERENT),
    ],
)
def test_the_least_alike_chunk_decides(now, wanted):
    assert likeness([CHUNK, CHUNK], now) == likeness(now, [CHUNK, CHUNK]) == wanted
