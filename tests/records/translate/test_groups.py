"""Reducers, combiners and folds that run as columns, against the same functions in a loop."""

import random
from collections import defaultdict
from functools import reduce
from operator import add

import pytest

import raymr
from tests.records.translate.ways import exactly, reasons, rows_as_columns

rng = random.Random(0)
# One key has a third of the values.
PAIRS = [(f"k{rng.randrange(900) * (n % 3 > 0)}", rng.randrange(-99, 5000)) for n in range(9000)]


def groups_of(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups.items()


def total(key, values):
    yield key, sum(values)


def summary(key, values):
    ordered = sorted(values)
    yield key, ordered[len(ordered) // 2], sum(ordered) / len(ordered), max(ordered)


def sessions(key, times):
    start = last = next(times)
    for time in times:
        if time - last > 400:
            yield key, start, last
            start = time
        last = time
    yield key, start, last


def read_twice(key, values):
    return [(key, max(values), sum(values))]


@pytest.mark.parametrize("reducer", [total, summary, sessions])
def test_a_reducer_runs_as_columns_and_gives_the_same_records(reducer, engine):
    reduced = raymr.from_items(PAIRS).reduce(reducer, sort_values=lambda value: value)
    wanted = [r for key, values in groups_of(PAIRS) for r in reducer(key, iter(sorted(values)))]
    assert sorted(exactly(reduced.collect())) == sorted(exactly(wanted))
    assert rows_as_columns(reduced) > 700


def test_values_are_empty_once_they_have_been_read():
    reduced = raymr.from_items(PAIRS).reduce(read_twice)
    assert sorted(reduced.collect()) == sorted((k, max(v), 0) for k, v in groups_of(PAIRS))
    assert "it reads an iterator twice" in reasons(reduced)


@pytest.mark.parametrize(
    ("fold", "value_of"),
    [
        (add, lambda n: n / 8),
        (add, lambda n: n * 2**51),
        (lambda a, b: (a[0] + b[0], min(a[1], b[1])), lambda n: (n, -n / 3)),
        (lambda a, b: (a[1] + b[0], a[0] + b[1]), lambda n: (n, n)),
        (lambda a, b: a if len(a) >= len(b) else b, str),
    ],
)
def test_a_fold_gives_what_functools_reduce_does(fold, value_of):
    pairs = [(key, value_of(value)) for key, value in PAIRS]
    with raymr.connect(workers=1):
        folded = raymr.from_items(pairs).cache().reduce_by_key(fold)
        found = dict(folded)
    wanted = {key: reduce(fold, values) for key, values in groups_of(pairs)}
    assert sorted(exactly(found.items())) == sorted(exactly(wanted.items()))
    assert "as columns" in folded.explain()


def test_a_combiner_may_not_change_the_key():
    def renaming(key, values):
        yield key.replace("k7", "other"), sum(values)

    with pytest.raises(raymr.InputError, match="with the key that it was given"):
        raymr.from_items(PAIRS).reduce(total, combiner=renaming).count()


def test_groups_that_exceed_memory_are_reduced_in_python():
    with raymr.connect(memory="200KB", partitions=1):
        found = dict(raymr.from_items(PAIRS).reduce(total))
    assert found == {key: sum(values) for key, values in groups_of(PAIRS)}
