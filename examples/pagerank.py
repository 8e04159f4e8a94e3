"""PageRank by a loop over cache(): python examples/pagerank.py examples/data/follows.txt"""

import sys

import raymr

DAMPING = 0.85


def both_ends(edge):
    source, target = edge
    yield source, [target]
    yield target, []


def out_links(page, lists):
    yield page, sorted({target for targets in lists for target in targets})


def shares(record):
    page, (targets, rank) = record
    yield page, 0.0
    for target in targets:
        yield target, rank / len(targets)


def new_rank(page, received):
    yield page, 1 - DAMPING + DAMPING * sum(received)


def pagerank(edges, rounds=20):
    """A page that links nowhere passes nothing on."""
    links = raymr.read_edges(edges).map(both_ends).reduce(out_links).cache()
    ranks = links.map(lambda record: [(record[0], 1.0)])
    for _ in range(rounds):
        ranks = links.join(ranks).map(shares).reduce(new_rank).cache()
    return ranks


if __name__ == "__main__":
    print(pagerank(sys.argv[1]).top(10, key=lambda pair: pair[1]).collect())
