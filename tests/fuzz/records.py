"""Random chains of steps on Python records, against plain Python."""

import copy
import dataclasses
import datetime as dt
import enum
import random
import uuid
from collections import Counter, namedtuple
from decimal import Decimal

import raymr

Colour = enum.Enum("Colour", "RED BLUE")
Pair = namedtuple("Pair", "a b")
Point = dataclasses.make_dataclass("Point", ["x", "name"], frozen=True)
NOON = dt.datetime(2026, 1, 1, 12)
KEYS = [
    [0, 1, 2, -1, 2**40],
    ["", "7", "007", "a\0", "é", None],
    [(1, "a"), (1, "b"), (2, None), None],
    [0.5, -1.0, 3, 2**70, "\ud83d", b"", (), (1,), Decimal("2.5"), NOON, NOON.date(), NOON.time()],
    [Colour.RED, Colour.BLUE, Point(1, "a"), Point(1, "b"), uuid.UUID(int=5), frozenset({1, 2})],
]
VALUES = [
    [1],
    [1, 2, None, -(2**63)],
    [1, 1.0, True, "1", b"1", 2**64, -0.0],
    [(1, "a"), (None, "b"), Pair(1, 2.5), None, (1, (2, [3]))],
    [NOON, NOON.replace(tzinfo=dt.UTC), dt.timedelta(3), dt.timedelta.max],
    [[], [1], {"a": [1]}, Point(1, "a"), Colour.RED],
]


def groups_of(pairs):
    groups = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def reusing_a_list(pair):
    reused = []
    for _ in range(2):
        reused.append(pair[1])
        yield pair[0], reused


def spoiling(key, values):
    """It changes what it is given."""
    values = list(values)
    yield key, sorted(map(ascii, values))
    for value in values:
        if isinstance(value, list | dict):
            value.clear()


def extend(a, b):
    a += b
    a.sort()
    return a


def frozen(records):
    return [copy.deepcopy(record) for record in records]


STEPS = [
    (
        lambda d: d.map(reusing_a_list),
        lambda p: frozen(r for pair in p for r in reusing_a_list(pair)),
    ),
    (lambda d: d.map_values(lambda v: (v, 0)), lambda p: [(k, (v, 0)) for k, v in p]),
    (lambda d: d.filter(lambda r: r[1] is not None), lambda p: [r for r in p if r[1] is not None]),
    (lambda d: d.key_by(lambda r: r[0]), lambda p: [(r[0], r) for r in p]),
    (lambda d: d.union(d), lambda p: p + p),
    (lambda d: d.shuffle(), lambda p: p),
    (lambda d: d.count_by(lambda r: r[0]), lambda p: list(Counter(k for k, _ in p).items())),
    (
        lambda d: d.reduce(spoiling),
        lambda p: [(k, sorted(map(ascii, v))) for k, v in groups_of(p).items()],
    ),
    (
        lambda d: d.map_values(lambda v: [ascii(v)]).reduce_by_key(extend),
        lambda p: [(k, sorted(map(ascii, v))) for k, v in groups_of(p).items()],
    ),
    (
        lambda d: d.reduce(lambda k, v: [(k, next(v))], sort_values=ascii),
        lambda p: [(k, min(v, key=ascii)) for k, v in groups_of(p).items()],
    ),
    (
        lambda d: d.sort(lambda r: ascii(r[1]), reverse=True).distinct(lambda r: r[0]),
        lambda p: [(k, max(v, key=ascii)) for k, v in groups_of(p).items()],
    ),
    (
        lambda d: d.join(d.distinct(lambda r: r[0]).map_values(lambda _: [0]), "outer"),
        lambda p: [(key, (value, [0])) for key, value in p],
    ),
]


# These choose by position. Each comes with the number of records that it keeps of so many.
CHOICES = [
    (lambda d: d.sample(0.6), lambda count: None),
    (lambda d: d.limit(9), lambda count: min(count, 9)),
    (lambda d: d.shuffle(1).limit(9), lambda count: min(count, 9)),
    (lambda d: d.sort(lambda r: r[1] is None).limit(9), lambda count: min(count, 9)),
    (lambda d: d.distinct(lambda r: r[1] is None), lambda count: None),
    (lambda d: d.with_index().filter(lambda r: r[0] % 2).apply(lambda r: r[1]), lambda n: n // 2),
]


def check(seed, engines=("inline",)):
    """What a step has chosen in one result, it has to choose in every later one."""
    rng = random.Random(seed)

    def answer(dataset):
        with raymr.connect(engine=rng.choice(engines)):
            return dataset.collect()

    keys, values = rng.choice(KEYS), rng.choice(VALUES)
    pairs = [(rng.choice(keys), rng.choice(values)) for _ in range(rng.choice([0, 1, 40, 40]))]
    made = [(raymr.from_items(pairs), pairs)]
    settings = {"partitions": rng.choice([None, 1, 7, 257]), "memory": rng.choice([3000, "1GB"])}
    with raymr.connect(engine="inline", **settings):
        for _ in range(rng.randint(1, 5)):
            data, pairs = made[-1]
            draw = rng.random()
            if draw < 0.2:
                step, kept = rng.choice(CHOICES)
                data = step(data)
                chosen = answer(data)
                assert not Counter(shown(chosen)) - Counter(shown(pairs)), data.explain()
                assert kept(len(pairs)) in (None, len(chosen)), data.explain()
                pairs = chosen
            elif draw < 0.35:
                other, others = rng.choice(made)
                data, pairs = data.union(other), pairs + others
            else:
                step, plain = rng.choice(STEPS)
                data, pairs = step(data), plain(pairs)
            made.append((data.cache() if rng.random() < 0.2 else data, pairs))
        for data, pairs in made[-1], rng.choice(made):
            assert Counter(shown(answer(data))) == Counter(shown(pairs)), data.explain()


def shown(pairs):
    """A value's text tells its type too."""
    return [(key, type(key), ascii(value)) for key, value in pairs]
