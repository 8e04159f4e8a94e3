"""The textbook's two rounds: python examples/common_friends.py examples/data/friends.txt

This shuffles a record for every pair and shared friend, which `raymr.friends` avoids.
"""

import sys
from itertools import combinations

import raymr


def pairs_that_list(friend, people):
    for pair in combinations(sorted(people), 2):
        yield pair, friend


def shared(pair, friends):
    yield *pair, sorted(friends)


def common_friends(lists):
    listed_by = raymr.read_edges(lists).distinct().select("target", "source")
    return listed_by.reduce(pairs_that_list).reduce(shared)


if __name__ == "__main__":
    print(common_friends(sys.argv[1]).sort().collect())
