"""Walking and rewriting a plan, and what its nodes know."""

import itertools
import random

import pyarrow as pa
import pytest

import raymr
from raymr.columns.sort_key import by
from raymr.plan.facts import Facts, Ordering, Partitioning
from raymr.plan.node import Node, Usage, frozen, rewrite_plan, walk
from raymr.plan.query import look_up_plan

FACTS = Facts(None, True, Partitioning(("a", "b")), Ordering(by("a", "b", "c")))


@frozen
class Add(Node):
    number: int

    def derive(self):
        return Facts()

    def __str__(self):
        return f"add {self.number}"


def random_plan(seed):
    rng, nodes = random.Random(seed), [Add((), 1)]
    for number in range(12):
        nodes.append(Add(tuple(rng.choices(nodes[-4:], k=rng.randint(1, 3))), number))
    return nodes[-1]


def paths(node):
    return [node, *(found for below in node.inputs for found in paths(below))]


@pytest.mark.parametrize("seed", range(5))
def test_a_walk_has_each_node_once_after_its_inputs(seed):
    order = walk(root := random_plan(seed))
    assert len(order) == len(set(order))
    assert set(order) == set(paths(root))
    assert all(set(node.inputs) <= set(order[:place]) for place, node in enumerate(order))


@pytest.mark.parametrize("seed", range(5))
def test_rewriting_keeps_what_is_shared_and_copies_nothing_needlessly(seed):
    root = random_plan(seed)
    new = rewrite_plan(root, lambda node, inputs: Add(inputs, -node.number))
    assert [-node.number for node in paths(new)] == [node.number for node in paths(root)]
    assert len(set(paths(new))) == len(set(paths(root)))
    assert rewrite_plan(root, Node.over) is root


def test_a_file_that_is_read_twice_counts_once(save):
    def usage(data):
        return Usage.total(walk(look_up_plan(data.node)))

    once = raymr.read_lines(save("a\n" * 100))
    twice = once.union(raymr.read_lines("in").apply(str))
    assert len(usage(twice).files) == 1
    assert usage(once).user_code is False
    assert usage(twice).user_code is True


def test_facts_last_as_far_as_their_columns_do():
    for size in range(4):
        for names in itertools.combinations("abc", size):
            after = FACTS.changed(None, {name: name.upper() for name in names})
            prefix = itertools.takewhile(names.__contains__, "abc")
            assert after.ordering.key == by(*map(str.upper, prefix))
            assert after.is_partitioned_within(("A", "B")) == (names[:2] == ("a", "b"))


def test_groups_are_together_only_if_their_keys_hold_the_partitionings():
    assert FACTS.is_partitioned_within(("c", "b", "a"))
    assert not FACTS.is_partitioned_within(("a", "c"))
    assert not Facts().is_partitioned_within(("a",))


def test_an_order_that_nobody_asked_for_ends_at_the_next_step():
    assert Facts(ordering=Ordering(by("a"), asked=False)).changed(None, {"a": "a"}).ordering is None


def test_only_a_schema_without_columns_is_blank():
    schemas = None, pa.schema([]), pa.schema({"a": pa.null()})
    assert [Facts.of(schema).is_blank for schema in schemas] == [False, True, False]
