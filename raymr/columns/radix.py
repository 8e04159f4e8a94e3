"""Sorting integers by their digits, lowest first. Bits in which they all agree cost nothing."""

import numpy as np

from raymr.engine.compiled import Array, Out, kernel

U = np.uint64
# A pass writes to a place for each value of a digit. Beyond the cache, only so many stay fast.
DIGIT_BITS, CACHED_DIGIT_BITS = 9, 12
CACHED_BYTES = 2**20
MIN_LENGTH = 2048


def sort_integers(numbers: Array, sorted_bits: int = 0) -> Array:
    """Signed integers in order. `numbers` is overwritten, and may be what is returned.

    The caller may know that they are in order of their lowest `sorted_bits` already.
    """
    if len(numbers) < MIN_LENGTH:
        return np.sort(numbers)
    width = 8 * numbers.itemsize
    varying = int(_varying_bits(numbers)) % 2**width >> sorted_bits << sorted_bits
    most = CACHED_DIGIT_BITS if numbers.nbytes <= CACHED_BYTES else DIGIT_BITS
    passes = -(-varying.bit_count() // most)
    spare, bits = np.empty_like(numbers), -(-varying.bit_count() // max(passes, 1))
    while varying:
        shift = (varying & -varying).bit_length() - 1
        counts = np.zeros(1 << min(bits, width - shift), np.int64)
        _sort_by_digit(numbers, U(shift), U(1 << width - 1), counts, spare)
        numbers, spare, varying = spare, numbers, varying >> shift + bits << shift + bits
    return numbers


@kernel
def _varying_bits(numbers: Array) -> np.uint64:
    first, varying = U(numbers[0]), U(0)
    for row in range(len(numbers)):
        varying |= U(numbers[row]) ^ first
    return varying


@kernel
def _sort_by_digit(
    numbers: Array, shift: np.uint64, sign: np.uint64, counts: Out, out: Out
) -> None:
    """Stable. With the `sign` bit flipped, negative numbers come first."""
    mask, total = U(len(counts) - 1), 0
    for row in range(len(numbers)):
        counts[(U(numbers[row]) ^ sign) >> shift & mask] += 1
    for at in range(len(counts)):
        counts[at], total = total, total + counts[at]
    for row in range(len(numbers)):
        digit = (U(numbers[row]) ^ sign) >> shift & mask
        place = counts[digit]
        out[U(place)], counts[digit] = numbers[row], place + 1
