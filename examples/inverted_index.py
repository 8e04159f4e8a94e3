"""The files that each word occurs in: python examples/inverted_index.py FILE..."""

import sys

import raymr


def occurrences(record):
    path, line = record
    for word in line.lower().split():
        yield word, path


def distinct(word, paths):
    for path in dict.fromkeys(paths):
        yield word, path


def postings(word, paths):
    yield word, sorted(set(paths))


def inverted_index(paths):
    lines = raymr.read_lines(paths, with_path=True)
    return lines.map(occurrences).reduce(postings, combiner=distinct)


if __name__ == "__main__":
    print(inverted_index(sys.argv[1:]).sort().take(10))
