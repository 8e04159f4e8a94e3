"""Classes made inside a test travel by value, as those of a script do."""

import typing
from dataclasses import dataclass
from functools import cached_property

import raymr
from raymr.engine.shipping import pickling
from tests.support import python


def test_a_bound_method_runs_on_a_copy(engine):
    class Seen:
        def __init__(self):
            self.texts = []

        def parse(self, text):
            self.texts.append(text)
            return int(text)

    seen, data = Seen(), raymr.from_items(["1"])
    assert data.apply(seen.parse).collect() == [1]
    assert seen.texts == []


def test_records_come_back_in_their_own_class(engine):
    @dataclass(slots=True, frozen=True)
    class Vector:
        x: int

        def __call__(self, n):
            return Vector(self.x + n)

    class Text:
        def __init__(self, n):
            self.n = n

        @cached_property
        def size(self):
            return self.n + 1

    data = raymr.from_items([1])
    assert data.apply(Vector(1)).shuffle().collect() == [Vector(2)]
    assert data.apply(Text).shuffle().apply(lambda text: text.size).collect() == [2]


def test_a_script_runs_with_its_globals_as_they_are_now():
    code = """
import functools, raymr
class Item:
    def cost(self):
        return 10 * RATE
@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
with raymr.connect(engine="ray", workers=1):
    items = raymr.from_items([Item()]).cache()
    for RATE in (2, 3):
        print(items.apply(lambda item: item.cost()).collect())
    print(raymr.from_items([80]).apply(fibonacci).collect())
"""
    assert python(code).stdout == "[20]\n[30]\n[23416728348467685]\n"


def test_a_typed_named_tuple_of_the_scripts(engine):
    class Point(typing.NamedTuple):
        x: int

        def twice(self):
            return 2 * self.x

    points = (
        raymr.from_items([1]).apply(Point).apply(lambda point: (point, point.twice())).collect()
    )
    assert points == [(Point(1), 2)]
    assert type(points[0][0]) is Point


def test_a_copy_of_a_class_does_not_overwrite_the_one_defined_here():
    class Rate:
        value = 1

    pickled = pickling.dumps(Rate)
    Rate.value = 2
    assert pickling.loads(pickled, updates_classes=True) is Rate
    assert Rate.value == 2
