import pickle

import numpy as np
import pytest

import raymr


def test_counters_add_up_whole_numbers_by_name():
    def count(n):
        raymr.counter("sum").add(np.int8(n))
        raymr.counter(n % 2).add()

    (data := raymr.from_items(range(100)).map(count)).count()
    assert data.stats.counters == {"sum": 4950, "0": 50, "1": 50}
    with pytest.raises(raymr.UserCodeError, match="TypeError"):
        raymr.from_items([0.5]).map(lambda n: raymr.counter("sum").add(n)).count()


def test_steps_share_one_copy_of_a_broadcast_value():
    shared = raymr.broadcast([1])
    ids = raymr.from_items(range(8)).apply(lambda _: id(shared.value))
    (pair,) = set(ids.apply(lambda first: (first, id(shared.value))))
    assert pair[0] == pair[1] != id(shared.value)


def test_a_broadcast_value_may_be_pickled_or_hold_another():
    outer = raymr.broadcast({"inner": raymr.broadcast(7)})
    assert pickle.loads(pickle.dumps(outer)).value["inner"].value == 7
    assert raymr.from_items([1]).apply(lambda n: n + outer.value["inner"].value).collect() == [8]


def test_a_counter_outside_a_job_counts_nothing():
    assert raymr.counter("calls").add() is None
