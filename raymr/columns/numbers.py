"""Numbers to text and back. Integers take eight digits at a time."""

from collections.abc import Sequence

import numpy as np

from raymr.columns.arrow import from_numpy
from raymr.columns.texts import Texts, buffer, join_rows
from raymr.kernels.compiled import Array, Out, helper, kernel, load_word, store_word, trailing_zeros

U = np.uint64
ZEROS = U(0x3030303030303030)
EIGHT_DIGITS = U(10**8)
MINUS, ZERO, NINE, COMMA = b"-09,"
NOTHING = np.empty(0, np.int32)
MAX_DIGITS = 19
# From here on Arrow writes a float with an exponent, which needs no ".0" to mark it as a float.
EXPONENT_FROM = 1e10


def parse_integers(texts: Texts) -> tuple[Array, Array]:
    """Values, and which texts are canonical: just as a 64-bit integer is printed."""
    values, canonical = np.empty(len(texts), np.int64), np.empty(len(texts), bool)
    _parse(texts.data, texts.starts, texts.ends, values, canonical)
    return values, canonical


def format_numbers(values: Array) -> Texts:
    if values.dtype.kind == "c":
        signs = Texts.from_bytes([b"+", b"-"])[np.signbit(values.imag).astype(np.int64)]
        parts = [format_numbers(values.real), signs, format_numbers(np.abs(values.imag))]
        return join_rows(parts, [b"", b"", b"j"])
    if values.dtype.kind == "f":
        whole = (values == np.trunc(values)) & (np.abs(values) < EXPONENT_FROM)
        points = Texts.from_bytes([b"", b".0"])[whole.astype(np.int64)]
        return join_rows([Texts.from_arrow(from_numpy(values)), points], [b"", b""])
    data = buffer((MAX_DIGITS + 1) * len(values))
    offsets = np.zeros(len(values) + 1, np.int64)
    _format(np.ascontiguousarray(values, np.int64), data, offsets)
    return Texts.from_offsets(data, offsets)


def format_lines(
    columns: Sequence[Array], separators: bytes, offsets: Array = NOTHING, items: Array = NOTHING
) -> Array:
    """Rows of integers as text, in one pass. `offsets` and `items` add a last column of lists."""
    kind = np.result_type(*columns)
    alike = tuple(np.ascontiguousarray(column, kind) for column in columns)
    data = buffer((MAX_DIGITS + 2) * (sum(map(len, columns)) + len(items)))
    return data[: _format_lines(alike, np.frombuffer(separators, np.uint8), offsets, items, data)]


@helper
def _read_digits(data: Array, at: int, count: int) -> tuple[np.uint64, np.uint64]:
    """The value of 1 to 8 digits, and a word that is not zero if any of them is no digit."""
    word = (load_word(data, at) ^ ZEROS) << U(64 - 8 * count)
    wrong = ((word + U(0x7676767676767676)) | word) & U(0x8080808080808080)
    word = (word * U(10) + (word >> U(8))) & U(0x00FF00FF00FF00FF)
    word = (word * U(100) + (word >> U(16))) & U(0x0000FFFF0000FFFF)
    return (word * U(10000) + (word >> U(32))) & U(0xFFFFFFFF), wrong


@helper
def _read_any(data: Array, start: int, end: int) -> tuple[np.uint64, bool | np.bool_]:
    negative = data[start] == MINUS
    start += negative
    if not 0 < end - start <= MAX_DIGITS or (data[start] == ZERO and end - start + negative > 1):
        return U(0), False
    value = U(0)
    for at in range(start, end):
        if not ZERO <= data[at] <= NINE:
            return U(0), False
        value = value * U(10) + U(data[at] - ZERO)
    return U(0) - value if negative else value, value <= U(2**63 - 1) + U(negative)


@kernel
def _parse(data: Array, starts: Array, ends: Array, values: Out, canonical: Out) -> None:
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        count, first = end - start, data[U(start)]
        if ZERO < first <= NINE and 0 < count <= 16:  # nearly all numbers
            value, wrong = _read_digits(data, start, count if count <= 8 else count - 8)
            if count > 8:
                more, also_wrong = _read_digits(data, end - 8, 8)
                value, wrong = value * EIGHT_DIGITS + more, wrong | also_wrong
            values[row], canonical[row] = value, wrong == 0
        elif first > NINE or (first < ZERO and first != MINUS):  # nearly all text
            values[row], canonical[row] = 0, False
        else:
            values[row], canonical[row] = _read_any(data, start, end)


@helper
def _spread_digits(value: np.uint64) -> np.uint64:
    """The eight digits of a number below 10**8, one a byte, in the order they are written."""
    high = value // U(10000)
    word = high | (value - high * U(10000)) << U(32)
    high = (word * U(10486) >> U(20)) & U(0x0000007F0000007F)
    word = high | (word - high * U(100)) << U(16)
    high = (word * U(103) >> U(10)) & U(0x000F000F000F000F)
    return high | (word - high * U(10)) << U(8)


@helper
def _write(number: int, out: Array, at: int) -> int:
    """Write a number at `at`, and return where it ends."""
    value = U(number)
    if number < 0:
        out[at], at, value = MINUS, at + 1, U(0) - value
    lead, scale = value, U(1)
    while lead >= EIGHT_DIGITS:
        lead, scale = lead // EIGHT_DIGITS, scale * EIGHT_DIGITS
    digits = _spread_digits(lead)
    zeros = trailing_zeros(digits | U(1 << 56)) >> 3
    store_word(out, at, (digits | ZEROS) >> U(8 * zeros))
    at += 8 - zeros
    while scale > 1:
        scale //= EIGHT_DIGITS
        store_word(out, at, _spread_digits(value // scale % EIGHT_DIGITS) | ZEROS)
        at += 8
    return at


@kernel
def _format(values: Array, out: Out, offsets: Out) -> None:
    at = 0
    for row in range(len(values)):
        at = offsets[row + 1] = _write(values[row], out, at)


@kernel
def _format_lines(
    columns: tuple[Array, ...], separators: Array, offsets: Array, items: Array, out: Out
) -> int:
    at = start = length = 0
    for row in range(len(columns[0])):
        if row and length <= 8 and columns[0][row] == columns[0][row - 1]:
            store_word(out, at, load_word(out, start))  # results come grouped by their first column
        else:
            start, length = at, _write(columns[0][row], out, at) - at
        at += length + 1
        out[U(at - 1)] = separators[0]
        for number in range(1, len(columns)):
            at = _write(columns[number][row], out, at) + 1
            out[U(at - 1)] = separators[number]
        if len(offsets):
            for item in range(offsets[row], offsets[row + 1]):
                at = _write(items[U(item)], out, at) + 1
                out[U(at - 1)] = COMMA
            out[U(at - 1)] = separators[-1]
    return at
