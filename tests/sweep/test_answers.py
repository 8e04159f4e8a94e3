import math

from hypothesis import given
from hypothesis import strategies as st

from raymr.sweep.answers import digest


def of(rows):
    return digest(f"{key}\t{value}\n".encode() for key, value in rows)


@given(st.lists(st.integers(1, 999), min_size=2, unique=True), st.sampled_from([1e-20, -0.1, 1e20]))
def test_only_order_and_the_last_bits_of_floats_may_differ(numbers, scale):
    rows = [(key, number * scale) for key, number in enumerate(numbers)]
    (a, x), (b, y), *rest = rows
    assert of(rows).agrees(of((key, math.nextafter(value, 0)) for key, value in rows[::-1]))
    for start in [(a, x)], [(a, y), (b, x)], [(a, x), ("c", y)], [(a, x), (b, y * 1.001)]:
        assert not of(rows).agrees(of(start + rest))


def test_whole_numbers_and_repeats_count_exactly():
    assert not of([("a", 10**18)]).agrees(of([("a", 10**18 + 1)]))
    assert not of([("a", 1)] * 2).agrees(of([("b", 1)] * 2))
