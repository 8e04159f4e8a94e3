"""How often each word occurs: python examples/word_count.py FILE..."""

import sys

import raymr


def words(line):
    for word in line.lower().split():
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


def word_count(paths):
    return raymr.read_lines(paths).map(words).reduce(total, combiner=total)


if __name__ == "__main__":
    print(word_count(sys.argv[1:]).top(10, key=lambda pair: pair[1]).collect())
