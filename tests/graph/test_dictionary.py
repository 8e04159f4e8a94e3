import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.columns.batch import Batch
from raymr.columns.keys import Keys
from raymr.columns.texts import Texts
from raymr.engine.task import Task
from raymr.graph import dictionary
from raymr.graph.dictionary import Dictionary, Sent, by_name, sending
from raymr.plan.node import Usage
from raymr.plan.running import running
from tests.support import KEYS

LONG_KEYS = st.sampled_from([253, 254, 255, 256, 70_000]).map("x".__mul__)
BATCHES = st.lists(st.tuples(KEYS, KEYS | LONG_KEYS), min_size=1, max_size=30)


def as_batch(pairs):
    a, b = (Keys.parse(Texts.from_bytes(map(str.encode, own))) for own in zip(*pairs, strict=True))
    return Batch(a=a, b=b)


def number(batches, partitions):
    """The pairs as numbers, the name of each number, and the stages that ran."""
    with running(Usage()) as coordinator:
        book = Dictionary(coordinator)
        tasks = [Task("pairs", lambda pairs=pairs: [as_batch(pairs)] * 2) for pairs in batches]
        routed = coordinator.route_through("send", tasks, by_name(partitions), sending)
        (tasks,) = book.numbered([Sent(*routed)])
        pairs = [pair for batch in coordinator.chunks("merge", tasks) for pair in batch.records()]
        names = [name for page in coordinator.take(book.pages) for name in page.name.tolist()]
        return pairs, names, [stage.action for stage in coordinator.stats.stages]


@given(st.lists(BATCHES, max_size=4), st.sampled_from([1, 3, 300]), st.sampled_from([300, "1GB"]))
def test_each_key_has_one_number_and_keeps_its_place(batches, partitions, memory):
    with raymr.connect(memory=memory):
        pairs, names, _ = number(batches, partitions)
    assert [(names[a], names[b]) for a, b in pairs] == [p for own in batches for p in own * 2]
    assert len(names) == len(set(names))


def test_splitting_stops_at_a_hot_key():
    with raymr.connect(memory="4KB"):
        _, names, stages = number([[("hot", f"n{n}")] * 10 for n in range(200)], partitions=1)
    assert len(names) == 201
    assert 1 <= stages.count("split partitions") <= 2


def test_too_many_names_are_refused(monkeypatch):
    monkeypatch.setattr(dictionary, "MAX_NAMES", 2)
    with pytest.raises(raymr.InputError, match="over 2 names"):
        raymr.grandparents([("a", "b"), ("b", "c")]).count()
