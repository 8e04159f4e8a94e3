import random
from itertools import pairwise

import numpy as np
import pytest

import raymr
from raymr.plan.facts import Facts
from raymr.plan.node import Node, Usage, frozen, rewritten, walk
from raymr.plan.query import looked_up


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
    return [node, *(own for below in node.inputs for own in paths(below))]


@pytest.mark.parametrize("seed", range(5))
def test_a_walk_has_each_node_once_after_its_inputs(seed):
    order = walk(root := random_plan(seed))
    assert len(order) == len(set(order)) and set(order) == set(paths(root))
    assert all(set(node.inputs) <= set(order[:place]) for place, node in enumerate(order))


@pytest.mark.parametrize("seed", range(5))
def test_rewriting_keeps_what_is_shared_and_copies_nothing_needlessly(seed):
    root = random_plan(seed)
    new = rewritten(root, lambda node, inputs: Add(inputs, -node.number))
    assert [-node.number for node in paths(new)] == [node.number for node in paths(root)]
    assert len(set(paths(new))) == len(set(paths(root)))
    assert rewritten(root, Node.over) is root


def test_a_file_that_is_read_twice_counts_once(save):
    def usage(data):
        return Usage.total(walk(looked_up(data.node)))

    once = raymr.read_lines(save("a\n" * 100))
    twice = once.union(raymr.read_lines("in").apply(str))
    assert len(usage(twice).files) == 1 and usage(twice).seconds == usage(once).seconds > 0
    assert (usage(once).user_code, usage(twice).user_code) == (False, True)


def test_a_run_is_expected_to_take_as_long_as_its_slowest_step(save):
    def seconds_per_byte(data):
        usage = Usage.total(walk(looked_up(data.node)))
        return usage.seconds / usage.files[0].size

    np.save("grid.npy", np.ones((3, 3)))
    edges, grid = save("1 2\n"), raymr.read_matrix("grid.npy")
    jobs = [
        raymr.smooth(grid),
        raymr.components(edges),
        raymr.pagerank(edges, rounds=20),
        grid @ grid,
        raymr.friends(edges),
        raymr.pagerank(edges, rounds=1000),
    ]
    assert all(a < b for a, b in pairwise(map(seconds_per_byte, jobs)))
