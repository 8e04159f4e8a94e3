"""Breadth-first search: python examples/breadth_first.py examples/data/follows.txt ada"""

import sys

import raymr


def one_step_on(record):
    _, (steps, target) = record
    yield target, steps + 1


def first_arrivals(node, pairs):
    steps, known = next(pairs)
    if known is None:
        yield node, steps


def distances(edges, start):
    links = raymr.read_edges(edges).cache()
    reached = frontier = raymr.from_items([(start, 0)])
    while frontier.count():
        arrivals = frontier.join(links).map(one_step_on)
        frontier = arrivals.join(reached, how="left").reduce(first_arrivals).cache()
        reached = reached.union(frontier).cache()
    return reached


if __name__ == "__main__":
    print(distances(*sys.argv[1:]).collect())
