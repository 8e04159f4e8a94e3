"""The usual JSON line, an object of single values under known names, parsed in one compiled pass.

That takes a third of Arrow's time. Anything else in a block leaves it to the general parsers.
"""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.numbers import parse_integers
from raymr.columns.texts import Texts
from raymr.engine.compiled import Array, Out, helper, kernel, load_word, trailing_zeros
from raymr.io.tables.numbers import with_nulls

U = np.uint64
ABSENT, NULL, TRUE, FALSE, INTEGER, REAL, TEXT, ESCAPED = range(8)
QUOTE, BACKSLASH, CLOSE, COLON, COMMA, MINUS, PLUS, POINT, ZERO, NINE, SPACE, E = b'"\\}:,-+.09 e'
NULL_WORD, TRUE_WORD, FALSE_WORD = (
    int.from_bytes(w, "little") for w in (b"null", b"true", b"false")
)
ONES, HIGH_BITS = U(0x0101010101010101), U(0x8080808080808080)


def flat_columns(lines: Texts, names: Sequence[str]) -> dict[str, pa.Array] | None:
    """The columns that these trimmed lines have, or None if any is not of the usual kind."""
    keys = Texts.from_bytes(
        json.dumps(name, ensure_ascii=False).encode(errors="replace") for name in names
    )
    starts, ends = np.zeros((2, len(names), len(lines)), np.int64)
    kinds = np.zeros(starts.shape, np.uint8)
    if not names or not _find_values(
        lines.data,
        lines.starts,
        lines.ends,
        keys.data,
        np.append(0, keys.ends),
        starts,
        ends,
        kinds,
    ):
        return None
    columns = {}
    for name, own, *spans in zip(names, kinds, starts, ends, strict=True):
        if own.any():
            if (column := _column(Texts(lines.data, *spans), own)) is None:
                return None
            columns[name] = column
    return columns


def _column(values: Texts, kinds: Array) -> pa.Array | None:
    nulls, most = kinds <= NULL, kinds.max()
    least = kinds[~nulls].min(initial=most) if kinds.min() <= NULL else kinds.min()
    if most <= NULL:
        return pa.nulls(len(kinds))
    if most <= FALSE:
        return with_nulls(arrow.from_numpy(kinds == TRUE), nulls)
    if least == most == INTEGER:
        integers, plain = parse_integers(values)
        return with_nulls(arrow.from_numpy(integers), nulls) if (plain | nulls).all() else None
    if least >= INTEGER and most == REAL:
        return with_nulls(values.to_arrow(), nulls).cast(pa.float64())
    if least < TEXT:
        return None
    if most == ESCAPED:
        rows = np.flatnonzero(kinds == ESCAPED)
        texts = json.loads('["' + '","'.join(values[rows].tolist()) + '"]')
        values = values.patched(rows, Texts.from_arrow(pa.array(texts, pa.large_string())))
    return with_nulls(values.to_short_arrow(), nulls)


@helper
def _after_spaces(data: Array, at: int) -> int:
    while data[U(at)] == SPACE:
        at += 1
    return at


@helper
def _after_digits(data: Array, at: int) -> int:
    while ZERO <= data[U(at)] <= NINE:
        at += 1
    return at


@helper
def _text(data: Array, at: int, end: int) -> tuple[int, int]:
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
def _bare_value(data: Array, start: int) -> tuple[int, int]:
    """Where a number or a word ends, and its kind."""
    first = start + (data[U(start)] == MINUS)
    at, kind = _after_digits(data, first), INTEGER
    if at == first:
        word = load_word(data, start)
        if word & U(2**40 - 1) == U(FALSE_WORD):
            return start + 5, FALSE
        word &= U(2**32 - 1)
        return start + 4, NULL if word == U(NULL_WORD) else TRUE if word == U(TRUE_WORD) else ABSENT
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
def _has_key(data: Array, at: int, end: int, keys: Array, first: int, length: int) -> bool:
    if at + length > end:
        return False
    for done in range(0, length, 8):
        differs = load_word(data, at + done) ^ load_word(keys, first + done)
        if differs and trailing_zeros(differs) >> 3 < length - done:
            return False
    return True


@kernel
def _find_values(
    data: Array,
    line_starts: Array,
    line_ends: Array,
    keys: Array,
    key_offsets: Array,
    starts: Out,
    ends: Out,
    kinds: Out,
) -> bool:
    """Each line starts with a brace. The name after the last one found is tried first."""
    count = len(key_offsets) - 1
    for row in range(len(line_starts)):
        at, end, key, mark = line_starts[row], line_ends[row], count - 1, COMMA
        while mark == COMMA:
            at, length = _after_spaces(data, at + 1), 0
            for _ in range(count):
                key = 0 if key + 1 == count else key + 1
                first, stop = key_offsets[key], key_offsets[key + 1]
                if _has_key(data, at, end, keys, first, stop - first):
                    length = stop - first
                    break
            at = _after_spaces(data, at + length)
            if not length or at >= end or data[U(at)] != COLON:
                return False
            start = _after_spaces(data, at + 1)
            quoted = data[U(start)] == QUOTE
            stop, kind = _text(data, start + 1, end) if quoted else _bare_value(data, start)
            # A repeated name would hide its first value, whose escapes may be damaged.
            if kind == ABSENT or stop >= end or kinds[key, row] != ABSENT:
                return False
            starts[key, row], ends[key, row], kinds[key, row] = start + quoted, stop, kind
            at = _after_spaces(data, stop + quoted)
            mark = data[U(at)] if at < end else 0
        if mark != CLOSE or at + 1 != end:
            return False
    return True
