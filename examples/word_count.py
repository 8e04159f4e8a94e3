"""How often each word occurs: python examples/word_count.py FILE..."""

import sys

import raymr


def word_count(paths):
    return raymr.read_lines(paths).map(lambda line: line.lower().split()).count_by()


if __name__ == "__main__":
    print(word_count(sys.argv[1:]).top(10, key=lambda pair: pair[1]).collect())
