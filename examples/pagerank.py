"""PageRank by a loop over cache(): python examples/pagerank.py examples/data/follows.txt"""

import operator
import sys

import raymr

DAMPING = 0.85


def both_ends(edge):
    source, target = edge
    yield source, {target}
    yield target, set()


def shares(record):
    page, (targets, rank) = record
    yield page, 0.0
    for target in sorted(targets):
        yield target, rank / len(targets)


def pagerank(edges, rounds=20):
    """A page that links nowhere passes nothing on."""
    links = raymr.read_edges(edges).map(both_ends).reduce_by_key(operator.ior).cache()
    ranks = links.map_values(lambda _: 1.0)
    for _ in range(rounds):
        received = links.join(ranks).map(shares).reduce_by_key(operator.add)
        ranks = received.map_values(lambda total: 1 - DAMPING + DAMPING * total).cache()
    return ranks


if __name__ == "__main__":
    print(pagerank(sys.argv[1]).top(10, key=lambda pair: pair[1]).collect())
