"""Random chains of steps on Python records, against plain Python."""

import copy
import dataclasses
import datetime as dt
import enum
import random
import uuid
import zlib
from collections import Counter, defaultdict, namedtuple
from decimal import Decimal

import numpy as np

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


@dataclasses.dataclass
class Box:
    n: int
    held: object


# Each makes a mutable value of a number.
MAKERS = [
    lambda n: [n, "a"],
    lambda n: [n, [n]],
    lambda n: {0: n, "a": "b"},
    lambda n: {0: n, "a": {"b": [n]}},
    lambda n: {n},
    lambda n: Counter({0: n}),
    lambda n: defaultdict(list, {0: n}),
    lambda n: (n, defaultdict(list)),
    lambda n: (n, [n]),
    lambda n: [[n]] * 2,
    lambda n: Pair(n, [n]),
    lambda n: Box(n, "a"),
    lambda n: Box(n, [n]),
    lambda n: np.array([n, 1]),
]


def change(value):
    """Changes everything mutable in it."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            change(item)
    match value:
        case list():
            value.append(len(value))
        case dict():
            value[len(value)] = 1
        case set():
            value.add(len(value))
        case Box():
            value.n += 1
            change(value.held)
        case np.ndarray():
            value += 1
    return value


def digest(value):
    return zlib.crc32(ascii(value).encode())


def reusing(make):
    held = make(0)

    def reuse(pair):
        for _ in range(2):
            yield pair[0], change(held)
        yield pair[0], digest(held)

    return reuse


def retaining():
    kept = [None]

    def retain(pair):
        before = digest(kept)
        change(kept[0])
        kept[0] = pair
        return pair[0], (before, pair[1])

    return retain


def looking_up(pair):
    """It only reads, unless it meets a defaultdict."""
    try:
        return pair[1][7] != 0 and pair[1][1][7] != 0
    except (LookupError, TypeError):
        return True


def merging_into_one_list():
    reused = []

    def merge(a, b):
        reused[:] = [a[0] + b[0]]
        return reused

    return merge


# Each makes a step's name and a new function for it.
UNRULY = [
    lambda make: ("map_values", lambda value: make(digest(value) % 5)),
    lambda make: ("map", reusing(make)),
    lambda make: ("map", lambda pair: [pair, pair]),
    lambda make: ("apply", retaining()),
    lambda make: ("apply", lambda pair: (pair[0], change(pair[1]))),
    lambda make: ("apply", lambda pair: (pair[0], getattr(pair[1], "held", pair[0]))),
    lambda make: ("map_values", change),
    lambda make: ("filter", lambda pair: digest(change(pair)) % 4),
    lambda make: ("filter", lambda pair: pair[0] != 1),
    lambda make: ("filter", looking_up),
    lambda make: ("key_by", lambda pair: digest(change(pair)) % 3),
]
AS_MAPPERS = {
    "map": lambda function, pair: function(pair),
    "apply": lambda function, pair: [function(pair)],
    "filter": lambda function, pair: [pair] if function(copy.deepcopy(pair)) else [],
    "key_by": lambda function, pair: [(function(pair), pair)],
    "map_values": lambda function, pair: [(pair[0], function(pair[1]))],
}


def check_unruly_functions(seed, engines=("inline",)):
    """They change, reuse and keep their records. The model copies each as it is yielded.

    All the records come from one, so that each function sees them all, in order.
    """
    rng = random.Random(seed)

    def answer(dataset):
        with raymr.connect(engine=rng.choice(engines)):
            return dataset.collect()

    pairs = [(n % 3, n) for n in range(5)]
    data = raymr.from_items([0]).map(lambda _: [(n % 3, n) for n in range(5)])
    for step in [UNRULY[0], *rng.choices(UNRULY, k=rng.randint(1, 5))]:
        make = rng.choice(MAKERS)
        verb, function = step(make)
        data = getattr(data, verb)(step(make)[1])
        pairs = frozen(made for pair in pairs for made in AS_MAPPERS[verb](function, pair))
    assert shown(answer(data)) == shown(pairs), data.explain()
    groups = groups_of(pairs)
    listed = data.reduce(lambda key, values: [(key, list(values))])
    assert sorted(shown(answer(listed))) == sorted(shown(groups.items())), data.explain()
    texts = data.map_values(lambda value: [ascii(value)]).reduce_by_key(merging_into_one_list())
    assert dict(answer(texts)) == {key: ["".join(map(ascii, v))] for key, v in groups.items()}
    top = answer(data.top(2, key=lambda pair: digest(change(pair))))
    best = sorted(pairs, key=lambda pair: digest(change(copy.deepcopy(pair))), reverse=True)
    assert shown(top) == shown(best[:2]), data.explain()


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
