"""Sorting integers by their digits. Bits in which they all agree cost nothing."""

import numpy as np

from raymr.kernels.compiled import Array, Out, helper, kernel

U = np.uint64
# The highest digit cuts the numbers into runs that fit the CPU's cache. Each run is then sorted
# by the other digits, lowest first.
RUN_LENGTH = 2**14
MAX_TOP_BITS = 8
MAX_DIGIT_BITS = 12
MIN_LENGTH = 4096


def sort_integers(numbers: Array, sorted_bits: int = 0) -> Array:
    """Signed integers in order. `numbers` is overwritten, and may be what is returned.

    The caller may know that they are in order of their lowest `sorted_bits` already.
    """
    if len(numbers) < MIN_LENGTH:
        return np.sort(numbers)
    width = 8 * numbers.itemsize
    varying = int(_varying_bits(numbers))
    bits = [bit for bit in range(sorted_bits, width) if varying >> bit & 1]
    if not bits:
        return numbers
    top_bits = min((len(numbers) // RUN_LENGTH | 1).bit_length(), MAX_TOP_BITS)
    top = max(0, bits[-1] + 1 - top_bits)
    digits = [(top, bits[-1] + 1 - top), *_digits([bit for bit in bits if bit < top])]
    spare = np.empty_like(numbers)
    counts = np.empty((2, 1 << MAX_DIGIT_BITS), np.int64)
    _sort(numbers, spare, np.array(digits, U), U(1 << width - 1), *counts)
    return spare if len(digits) % 2 else numbers


def _digits(bits: list[int]) -> list[tuple[int, int]]:
    """The first bit and the width of digits that cover these bits."""
    digits = []
    while bits:
        covered = [bit for bit in bits if bit < bits[0] + MAX_DIGIT_BITS]
        digits.append((covered[0], covered[-1] + 1 - covered[0]))
        bits = bits[len(covered) :]
    return digits


@kernel
def _varying_bits(numbers: Array) -> np.uint64:
    first, varying = U(numbers[0]), U(0)
    for row in range(len(numbers)):
        varying |= U(numbers[row]) ^ first
    return varying


@helper
def _sort_by_digit(numbers: Array, out: Array, digit: Array, sign: np.uint64, ends: Array) -> int:
    """Stable. With the `sign` bit flipped, negative numbers come first."""
    shift, values, total = digit[0], 1 << int(digit[1]), 0
    mask = U(values - 1)
    for value in range(values):
        ends[value] = 0
    for row in range(len(numbers)):
        ends[(U(numbers[row]) ^ sign) >> shift & mask] += 1
    for value in range(values):
        ends[value], total = total, total + ends[value]
    for row in range(len(numbers)):
        bucket = (U(numbers[row]) ^ sign) >> shift & mask
        place = ends[bucket]
        out[U(place)], ends[bucket] = numbers[row], place + 1
    return values


@kernel
def _sort(
    numbers: Out, spare: Out, digits: Array, sign: np.uint64, ends: Out, scratch: Out
) -> None:
    """Each digit moves the numbers to the other array."""
    start = 0
    for run in range(_sort_by_digit(numbers, spare, digits[0], sign, ends)):
        source, target = spare[start : ends[run]], numbers[start : ends[run]]
        for digit in range(1, len(digits) if len(source) else 0):
            _sort_by_digit(source, target, digits[digit], sign, scratch)
            source, target = target, source
        start = ends[run]
