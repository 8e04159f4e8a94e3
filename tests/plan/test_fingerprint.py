import numpy as np
import polars as pl

import raymr
from raymr.plan.fingerprint import fingerprint
from raymr.plan.query import looked_up
from tests.frames import table


def of(data):
    return fingerprint(looked_up(data.node), None)


def plans():
    a, b = table(k=[1, 2]), table(k=[1, 3])
    return [
        *(a, b, table(j=[1, 2]), raymr.from_items([1]), raymr.from_items([1.0])),
        *(a.union(b), b.union(a), a.union(a), a.join(b, on="k"), a.join(b, "left", on="k")),
        *(a.sort("k"), a.sort("k", reverse=True), a.sample(0.5), a.sample(0.5, seed=1)),
        *(a.with_columns(x=0.0), a.with_columns(x=-0.0), a.select(pl.col("k") + 1)),
        *(a.map(list), a.apply(list), a.filter(list), a.key_by(list), a.apply(tuple)),
    ]


def test_plans_have_one_fingerprint_if_they_are_built_alike_and_only_then():
    first, second = ([of(data).digest for data in plans()] for _ in range(2))
    assert first == second and len(set(first)) == len(first)


def test_a_cache_does_not_count():
    data = table(k=[1])
    assert of((kept := data.cache()).limit(1)) == of(data.limit(1))
    assert kept.stats is None


def test_the_classes_of_earlier_steps_are_known():
    class Box:
        pass

    assert Box in of(raymr.from_items([1]).apply(lambda _: Box()).limit(1)).classes


def test_a_broadcast_value_counts():
    for value in (1, 2):
        shared = raymr.broadcast(np.array([value]))
        rows = raymr.from_items([0]).apply(lambda _, shared=shared: int(shared.value[0]))
        assert rows.checkpoint("kept").collect() == [value]
