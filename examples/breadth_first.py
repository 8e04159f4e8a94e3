"""Breadth-first search: python examples/breadth_first.py examples/data/follows.txt ada"""

import sys

import raymr


def one_step_on(record):
    _, (steps, target) = record
    return target, steps + 1


def distances(edges, start):
    links = raymr.read_edges(edges).cache()
    reached = frontier = raymr.from_items([(start, 0)])
    while frontier.count():
        arrivals = frontier.join(links).apply(one_step_on).reduce_by_key(min)
        frontier = arrivals.join(reached, how="anti").cache()
        reached = reached.union(frontier).cache()
    return reached


if __name__ == "__main__":
    print(distances(*sys.argv[1:]).collect())
