import numpy as np

from raymr.engine.context import current, running
from raymr.engine.scheduling.attempt import Call, execute, run_here
from raymr.engine.settings import Settings
from raymr.engine.stores.store import HeapStore, Ledger
from raymr.engine.task import Labelled


def call_of(function, name="test"):
    return Call(name, function, [], Settings(), "run")


def test_empty_chunks_are_not_stored_but_their_labels_are_reported():
    items = [np.arange(2), np.arange(0), Labelled(0), Labelled("b", np.arange(3))]
    attempt = run_here(call_of(lambda: items), store := HeapStore(Settings(), Ledger()))
    assert [own[:3] for own in attempt.outcome.made] == [(2, 16, None), (0, 0, 0), (3, 24, "b")]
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

    first, second = (execute(call_of(endless, name), list) for name in "ab")
    next(first), next(second)
    assert running.get(None) is None
    first.close(), second.close()
    assert places == ["a", "b"]
