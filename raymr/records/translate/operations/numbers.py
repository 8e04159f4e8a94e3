"""Arithmetic and comparisons. A bool counts as an integer, as in Python."""

from collections.abc import Callable

import numpy as np

from raymr.kernels.compiled import Array
from raymr.records.translate.values import Bools, Floats, Guarded, Ints, Numbers, Value

# Python divides and compares larger integers exactly, where numpy first rounds them to floats.
EXACT_AS_FLOAT = 2**53
Binary = Callable[[Numbers, Numbers], Value | Guarded | None]


def _are_integers(*values: Numbers) -> bool:
    return not any(isinstance(value, Floats) for value in values)


def _integers(value: Numbers) -> Array:
    return value.array.astype(np.int64, copy=False)


def _floats(value: Numbers) -> Array:
    return value.array.astype(np.float64, copy=False)


def _is_rounded(value: Numbers) -> Array | bool:
    return isinstance(value, Ints) and np.abs(value.array) > EXACT_AS_FLOAT


def additive(function: np.ufunc) -> Binary:
    def form(left: Numbers, right: Numbers) -> Guarded:
        if _are_integers(left, right):
            return Ints.guarded(function(_integers(left), _integers(right)))
        return Floats.guarded(function(_floats(left), _floats(right)))

    return form


def multiply(left: Numbers, right: Numbers) -> Guarded:
    product = _floats(left) * _floats(right)
    if _are_integers(left, right):
        return Ints.guarded(_integers(left) * _integers(right), np.abs(product) >= Ints.LIMIT)
    return Floats.guarded(product)


def divide(left: Numbers, right: Numbers) -> Guarded:
    unsure = (right.array == 0) | _is_rounded(left) | _is_rounded(right)
    return Floats.guarded(_floats(left) / _floats(right), unsure)


def integer_division(function: np.ufunc) -> Binary:
    def form(left: Ints, right: Ints) -> Guarded:
        return Guarded(Ints(function(left.array, right.array)), right.array == 0)

    return form  # type: ignore[return-value]


def bitwise(function: np.ufunc) -> Binary:
    def form(left: Numbers, right: Numbers) -> Value | Guarded | None:
        if isinstance(left, Bools) and isinstance(right, Bools):
            return Bools(function(left.array, right.array))
        if _are_integers(left, right):
            return Ints.guarded(function(_integers(left), _integers(right)))
        return None

    return form


def shift_right(value: Ints, bits: int) -> Ints | None:
    return Ints(value.array >> bits) if 0 <= bits < 64 else None


def comparison(function: np.ufunc) -> Binary:
    def form(left: Numbers, right: Numbers) -> Value | Guarded:
        result = Bools(function(left.array, right.array))
        if _are_integers(left, right) or left.kind is right.kind:
            return result
        return Guarded(result, np.zeros(len(left), bool) | _is_rounded(left) | _is_rounded(right))

    return form


def extreme(outdoes: np.ufunc) -> Binary:
    """`min` or `max` of two. The first wins a tie, which shows where one is -0.0."""

    def form(first: Numbers, second: Numbers) -> Value | None:
        if first.kind is not second.kind:
            return None
        return type(first)(np.where(outdoes(second.array, first.array), second.array, first.array))

    return form


def negate(value: Ints | Floats) -> Value:
    return type(value)(-value.array)


def absolute(value: Ints | Floats) -> Value:
    return type(value)(np.abs(value.array))


def is_nonzero(value: Numbers) -> Bools:
    return value if isinstance(value, Bools) else Bools(value.array != 0)


def to_float(value: Numbers) -> Floats:
    return Floats(_floats(value))


def to_integer(rounding: np.ufunc) -> Callable[[Numbers], Value | Guarded]:
    def form(value: Numbers) -> Value | Guarded:
        if _are_integers(value):
            return Ints(_integers(value))
        whole = rounding(value.array)
        return Ints.guarded(whole.astype(np.int64), np.abs(whole) >= Ints.LIMIT)

    return form
