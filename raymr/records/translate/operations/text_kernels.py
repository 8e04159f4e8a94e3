"""Loops over spans of UTF-8. They find new spans, and copy no text."""

import numpy as np

from raymr.io.text.fields import space_at
from raymr.io.text.json_tokens import has_key
from raymr.kernels.compiled import (
    Array,
    Out,
    count_ones,
    find_bytes,
    helper,
    kernel,
    load_word,
    swap_bytes,
    trailing_zeros,
)

U = np.uint64
HIGH_BITS = U(0x8080808080808080)
ASCII_SPACES = tuple(byte for byte in range(128) if chr(byte).isspace())
WIDE_SPACE_LEADS = 0xC2, 0xE1, 0xE2, 0xE3
PLUS, MINUS, POINT, ZERO, NINE = b"+-.09"
# A float holds integers of this many digits, and their powers of ten. So one division is exact.
EXACT_DIGITS = 15


@helper
def _lowest_bits(count: int) -> np.uint64:
    return ~U(0) if count >= 64 else (U(1) << U(count)) - U(1)


@kernel
def find_words(
    data: Array, starts: Array, ends: Array, bounds: Out, offsets: Out, has_wide_space: Out
) -> None:
    """Cuts at ASCII white space. `bounds` gets a row of starts and a row of ends."""
    edges_found = 0
    for row in range(len(starts)):
        end, in_word = ends[row], U(0)
        for base in range(starts[row], end + 1, 64):
            inside = _lowest_bits(end - base)
            letters = ~find_bytes(data, base, ASCII_SPACES) & inside
            edges, in_word = letters ^ (letters << U(1) | in_word), letters >> U(63)
            while edges:
                bounds[U(edges_found & 1), U(edges_found >> 1)] = base + trailing_zeros(edges)
                edges_found += 1
                edges &= edges - U(1)
            leads = find_bytes(data, base, WIDE_SPACE_LEADS) & inside
            while leads:
                has_wide_space[row] |= space_at(data, base + trailing_zeros(leads)) > 0
                leads &= leads - U(1)
        offsets[row + 1] = edges_found >> 1


@kernel
def find_parts(
    data: Array,
    starts: Array,
    ends: Array,
    separator: Array,
    length: int,
    most_cuts: int,
    bounds: Out,
    offsets: Out,
) -> None:
    count = 0
    for row in range(len(starts)):
        start, end, cuts_left = starts[row], ends[row], most_cuts
        base = start
        while base < end and cuts_left:
            found = find_bytes(data, base, (separator[0],)) & _lowest_bits(end - base)
            while found and cuts_left:
                at = base + trailing_zeros(found)
                found &= found - U(1)
                if length == 1 or (at >= start and has_key(data, at, end, separator, 0, length)):
                    bounds[0, U(count)], bounds[1, U(count)] = start, at
                    count, start, cuts_left = count + 1, at + length, cuts_left - 1
            base += 64
        bounds[0, U(count)], bounds[1, U(count)] = start, end
        count = offsets[row + 1] = count + 1


@kernel
def strip_ends(
    data: Array, starts: Out, ends: Out, unwanted: Array, left: bool, right: bool, wide: Out
) -> None:
    """`wide` marks the rows that are left with white space beyond ASCII at an end."""
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        while left and start < end and unwanted[data[U(start)]]:
            start += 1
        while right and start < end and unwanted[data[U(end - 1)]]:
            end -= 1
        starts[row], ends[row] = start, end
        if start < end and (data[U(start)] | data[U(end - 1)]) > 127:
            last = end - 1
            while data[U(last)] & 0xC0 == 0x80:
                last -= 1
            wide[row] = space_at(data, start) > 1 or space_at(data, last) > 1


@kernel
def count_characters(data: Array, starts: Array, ends: Array, counts: Out) -> None:
    for row in range(len(starts)):
        count, end = ends[row] - starts[row], ends[row]
        for at in range(starts[row], end, 8):
            word = load_word(data, at)
            continuations = word & ~(word << U(1)) & HIGH_BITS & _lowest_bits(8 * (end - at))
            if continuations:
                count -= np.int64(count_ones(continuations))
        counts[row] = count


@kernel
def compare(
    data: Array,
    starts: Array,
    ends: Array,
    other: Array,
    other_starts: Array,
    other_ends: Array,
    signs: Out,
) -> None:
    """UTF-8 has the order of its code points."""
    for row in range(len(starts)):
        length, other_length = ends[row] - starts[row], other_ends[row] - other_starts[row]
        shared = min(length, other_length)
        sign = (length > other_length) - (length < other_length)
        for done in range(0, shared, 8):
            inside = _lowest_bits(8 * (shared - done))
            word = load_word(data, starts[row] + done) & inside
            other_word = load_word(other, other_starts[row] + done) & inside
            if word != other_word:
                sign = 1 if swap_bytes(word) > swap_bytes(other_word) else -1
                break
        signs[row] = sign


@kernel
def combine_flags(data: Array, starts: Array, ends: Array, flags: Array, combined: Out) -> None:
    """For each text, all the bits that `flags` has for any of its bytes."""
    for row in range(len(starts)):
        bits = 0
        for at in range(starts[row], ends[row]):
            bits |= flags[data[U(at)]]
        combined[row] = bits


@kernel
def parse_decimals(data: Array, starts: Array, ends: Array, values: Out, unsure: Out) -> None:
    """A sign, a few digits and perhaps a point."""
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        first = data[U(start)]
        digits = whole = points = others = 0
        scale = 1.0
        for at in range(start + (first == MINUS or first == PLUS), end):
            byte = data[U(at)]
            if ZERO <= byte <= NINE:
                digits, whole = digits + 1, 10 * whole + (byte - ZERO)
                scale *= 10.0 if points else 1.0
            elif byte == POINT:
                points += 1
            else:
                others += 1
        unsure[row] = others > 0 or points > 1 or not 0 < digits <= EXACT_DIGITS
        values[row] = 0.0 if unsure[row] else whole / scale * (-1.0 if first == MINUS else 1.0)
