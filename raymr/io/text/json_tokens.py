"""JSON's single values, for kernels. The text that they read has to end in a bracket."""

import json

import numpy as np

from raymr.columns.texts import Texts
from raymr.kernels.compiled import Array, helper, load_word, trailing_zeros

U = np.uint64
ABSENT, NULL, TRUE, FALSE, INTEGER, REAL, TEXT, ESCAPED, OBJECT, ARRAY = range(10)
QUOTE, BACKSLASH, CLOSE, COLON, COMMA, MINUS, PLUS, POINT, ZERO, NINE, SPACE, E = b'"\\}:,-+.09 e'
NULL_WORD, TRUE_WORD, FALSE_WORD = (
    int.from_bytes(w, "little") for w in (b"null", b"true", b"false")
)
ONES, HIGH_BITS = U(0x0101010101010101), U(0x8080808080808080)


def unescape(texts: Texts) -> list[str]:
    """What stood between the quotes, as strings."""
    return json.loads('["' + '","'.join(texts.tolist()) + '"]')


@helper
def after_spaces(data: Array, at: int) -> int:
    while data[U(at)] == SPACE:
        at += 1
    return at


@helper
def _after_digits(data: Array, at: int) -> int:
    while ZERO <= data[U(at)] <= NINE:
        at += 1
    return at


@helper
def text_end(data: Array, at: int, end: int) -> tuple[int, int]:
    """From after an opening quote: the closing one, and the kind, which is ABSENT for a fault."""
    kind = TEXT
    while at < end:
        word = load_word(data, at)
        quotes, slashes = word ^ (ONES * U(QUOTE)), word ^ (ONES * U(BACKSLASH))
        # The lowest bit that is set marks the first quote, backslash or control character.
        found = ((quotes - ONES) | (slashes - ONES) | (word - ONES * U(32))) & ~word & HIGH_BITS
        if not found:
            at += 8
            continue
        at += trailing_zeros(found) >> 3
        if data[U(at)] != BACKSLASH:
            return at, kind if at < end and data[U(at)] == QUOTE else ABSENT
        at, kind = at + 2, ESCAPED
    return end, ABSENT


@helper
def bare_value(data: Array, start: int) -> tuple[int, int]:
    """Where a number or a word ends, and its kind."""
    first = start + (data[U(start)] == MINUS)
    at, kind = _after_digits(data, first), INTEGER
    if at == first:
        word = load_word(data, start)
        if word & U(2**40 - 1) == U(FALSE_WORD):
            return start + 5, FALSE
        word &= U(2**32 - 1)
        if word == U(NULL_WORD):
            return start + 4, NULL
        return start + 4, TRUE if word == U(TRUE_WORD) else ABSENT
    if data[U(first)] == ZERO and at > first + 1:
        return at, ABSENT
    if data[U(at)] == POINT:
        first = at + 1
        at, kind = _after_digits(data, first), REAL
    if at > first and data[U(at)] | 32 == E:
        first = at + 1 + (data[at + 1] == MINUS or data[at + 1] == PLUS)
        at, kind = _after_digits(data, first), REAL
    return at, kind if at > first else ABSENT


@helper
def has_key(data: Array, at: int, end: int, keys: Array, first: int, length: int) -> bool:
    if at + length > end:
        return False
    for done in range(0, length, 8):
        differs = load_word(data, at + done) ^ load_word(keys, first + done)
        if differs and trailing_zeros(differs) >> 3 < length - done:
            return False
    return True
