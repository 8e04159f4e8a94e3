"""From a graph's names to dense numbers."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.columns.batch import Batch
from raymr.columns.keys import Keys
from raymr.columns.texts import Texts
from raymr.engine.task import Task
from raymr.graph import dictionary
from raymr.graph.dictionary import Dictionary, by_name, send_keys
from raymr.plan.node import Usage
from raymr.plan.running import running
from tests.support import KEYS

LONG_KEYS = st.sampled_from([253, 254, 255, 256, 70_000]).map("x".__mul__)
BATCHES = st.lists(st.tuples(KEYS, KEYS | LONG_KEYS), min_size=1, max_size=30)


def as_batch(pairs):
    a, b = (
        Keys.parse(Texts.from_bytes(map(str.encode, keys))) for keys in zip(*pairs, strict=True)
    )
    return Batch(a=a, b=b)


def number(batches, partitions):
    """The pairs as numbers, the name of each number, and the stages that ran."""
    with running(Usage()) as coordinator:
        book = Dictionary(coordinator)
        tasks = [Task("pairs", lambda pairs=pairs: [as_batch(pairs)] * 2) for pairs in batches]
        routed = coordinator.route_through("send", tasks, by_name(partitions), send_keys)
        tasks = book.number(routed)
        pairs = [pair for batch in coordinator.chunks("merge", tasks) for pair in batch.records()]
        names = [name for page in coordinator.take(book.pages) for (name,) in page.records()]
        assert coordinator.stats.retries == 0
        return pairs, names, [stage.action for stage in coordinator.stats.stages]


@given(st.lists(BATCHES, max_size=4), st.sampled_from([1, 3, 300]), st.sampled_from([300, "1GB"]))
def test_each_key_has_one_number_and_keeps_its_place(batches, partitions, memory):
    with raymr.connect(memory=memory):
        pairs, names, _ = number(batches, partitions)
    assert [(names[a], names[b]) for a, b in pairs] == [p for batch in batches for p in batch * 2]
    assert len(names) == len(set(names))


def test_splitting_stops_at_a_hot_key():
    with raymr.connect(memory="4KB"):
        _, names, stages = number([[("hot", f"n{n}")] * 10 for n in range(200)], partitions=1)
    assert len(names) == 201
    assert 1 <= stages.count("split partitions") <= 2


def test_numbers_come_back_through_several_splits(monkeypatch):
    monkeypatch.setattr("raymr.engine.shuffle.sizes.MAX_FAN_OUT", 2)
    given = [(f"left{n}", f"right{n}") for n in range(100)]
    with raymr.connect(memory="4KB"):
        pairs, names, stages = number([given], partitions=1)
    assert [(names[a], names[b]) for a, b in pairs] == given * 2
    assert stages.count("split partitions") > 2


def test_too_many_names_are_refused(monkeypatch):
    monkeypatch.setattr(dictionary, "MAX_NAMES", 2)
    with pytest.raises(raymr.InputError, match="over 2 names"):
        raymr.grandparents([("a", "b"), ("b", "c")]).count()


@pytest.mark.parametrize(
    ("name", "as_it_is"), [("99", True), ("-1", False), ("07", False), ("2000000000", False)]
)
def test_one_late_name_decides_whether_numbers_serve_as_they_are(save, name, as_it_is):
    path = [*map(str, range(40)), name]
    with raymr.connect(split_size=60):
        result = raymr.grandparents(save("".join(map("{} {}\n".format, path, path[1:]))))
        assert sorted(result) == sorted(zip(path, path[2:], strict=False))
    assert ("send names" not in [stage.action for stage in result.stats.stages]) == as_it_is


@pytest.mark.parametrize("memory", ["2KB", "1GB"])
def test_numbers_rank_by_value_before_texts_by_code_point(save, memory):
    texts = [start + end for start in ("é", "😀", "\uffee", "Z", "0", "long" * 9) for end in "019"]
    names = [*map(str, [-(2**63), *range(-20, 20), 2**63 - 1]), *sorted(texts)]
    ring = random.Random(0).sample(names, len(names))
    edges = save("".join(map("{} {}\n".format, ring, ring[1:] + ring[:1])))
    with raymr.connect(memory=memory, partitions=3):
        rows = raymr.grandparents(edges).collect()
    assert rows == [(name, (ring * 2)[ring.index(name) + 2]) for name in names]


def test_names_are_sorted_only_if_the_rows_need_it(save):
    def sorts(result, action):
        action(result)
        return "sort names" in [stage.action for stage in result.stats.stages]

    edges = save("a b\nb c\na c\n")
    actions = lambda rows: rows.count(), lambda rows: rows.write("out", overwrite=True), list
    plain, comparing = raymr.triangles(edges), raymr.triangles(edges, undirected=True)
    assert [sorts(plain, action) for action in actions] == [False, False, True]
    assert [sorts(comparing, action) for action in actions] == [False, True, True]
