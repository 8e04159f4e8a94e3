"""The files that each word occurs in: python examples/inverted_index.py FILE..."""

import operator
import sys

import raymr


def occurrences(record):
    path, line = record
    for word in line.lower().split():
        yield word, {path}


def inverted_index(paths):
    lines = raymr.read_lines(paths, with_path=True)
    return lines.map(occurrences).reduce_by_key(operator.ior).map_values(sorted)


if __name__ == "__main__":
    print(inverted_index(sys.argv[1:]).sort().take(10))
