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
from raymr.columns.types import reads_as_text
from raymr.io.tables.numbers import with_nulls
from raymr.io.tables.schema import Types
from raymr.io.tables.values import parse_as
from raymr.kernels.compiled import Array, Out, helper, kernel, load_word, trailing_zeros

U = np.uint64
ABSENT, NULL, TRUE, FALSE, INTEGER, REAL, TEXT, ESCAPED = range(8)
QUOTE, BACKSLASH, CLOSE, COLON, COMMA, MINUS, PLUS, POINT, ZERO, NINE, SPACE, E = b'"\\}:,-+.09 e'
NULL_WORD, TRUE_WORD, FALSE_WORD = (
    int.from_bytes(w, "little") for w in (b"null", b"true", b"false")
)
ONES, HIGH_BITS = U(0x0101010101010101), U(0x8080808080808080)


def flat_columns(lines: Texts, names: Sequence[str], wanted: Types) -> dict[str, pa.Array] | None:
    """None if one of these trimmed lines is not of the usual kind, or has another field.

    It raises one of `MISFIT` if a value does not fit its type.
    """
    if not names or len(names) * len(lines) > lines.text_bytes:  # most of them are absent
        return None
    spelled = (json.dumps(name, ensure_ascii=False).encode(errors="replace") for name in names)
    keys = Texts.from_bytes(spelled)
    starts, ends = np.zeros((2, len(names), len(lines)), np.int64)
    kinds = np.zeros(starts.shape, np.uint8)
    offsets = np.append(0, keys.ends)
    if not _find_values(
        lines.data, lines.starts, lines.ends, keys.data, offsets, starts, ends, kinds
    ):
        return None
    columns = {name: pa.nulls(len(lines), kind) for name, kind in wanted.items()}
    for number, name in enumerate(names):
        # Escapes are checked in every column, so that a line is bad whichever are read.
        values = _unescape_values(Texts(lines.data, starts[number], ends[number]), kinds[number])
        if name in wanted and kinds[number].max() > NULL:
            columns[name] = _convert_values(values, kinds[number], wanted[name])
    return columns


def _unescape_values(values: Texts, kinds: Array) -> Texts:
    if kinds.max() < ESCAPED:
        return values
    rows = np.flatnonzero(kinds == ESCAPED)
    texts = json.loads('["' + '","'.join(values[rows].tolist()) + '"]')
    return values.patched(rows, Texts.from_arrow(pa.array(texts, pa.large_string())))


def _convert_values(values: Texts, kinds: Array, kind: pa.DataType) -> pa.Array:
    nulls = kinds <= NULL
    most = kinds.max()
    least = kinds[~nulls].min() if kinds.min() <= NULL else kinds.min()
    if kind == pa.string():
        return with_nulls(values.to_short_arrow(), nulls)
    if kind == pa.bool_() and most <= FALSE:
        return with_nulls(arrow.from_numpy(kinds == TRUE), nulls)
    if kind == pa.int64() and least == most == INTEGER:
        integers, is_plain = parse_integers(values)
        if (is_plain | nulls).all():
            return with_nulls(arrow.from_numpy(integers), nulls)
    if pa.types.is_integer(kind):
        fits = least == most == INTEGER
    elif pa.types.is_floating(kind):
        fits = least >= INTEGER and most <= REAL
    else:
        fits = pa.types.is_temporal(kind) or pa.types.is_decimal(kind) or reads_as_text(kind)
    if not fits:
        raise TypeError(kind)
    return parse_as(with_nulls(values.to_arrow(), nulls), kind)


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
def _text_end(data: Array, at: int, end: int) -> tuple[int, int]:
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
            stop, kind = _text_end(data, start + 1, end) if quoted else _bare_value(data, start)
            # A repeated name would hide its first value, whose escapes may be damaged.
            if kind == ABSENT or stop >= end or kinds[key, row] != ABSENT:
                return False
            starts[key, row], ends[key, row], kinds[key, row] = start + quoted, stop, kind
            at = _after_spaces(data, stop + quoted)
            mark = data[U(at)] if at < end else 0
        if mark != CLOSE or at + 1 != end:
            return False
    return True
