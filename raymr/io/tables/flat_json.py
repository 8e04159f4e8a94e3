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
from raymr.io.text.json_tokens import (
    ABSENT,
    CLOSE,
    COLON,
    COMMA,
    ESCAPED,
    FALSE,
    INTEGER,
    NULL,
    QUOTE,
    REAL,
    TRUE,
    after_spaces,
    bare_value,
    has_key,
    text_end,
    unescape,
)
from raymr.kernels.compiled import Array, Out, kernel

U = np.uint64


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
    texts = pa.array(unescape(values[rows]), pa.large_string())
    return values.patched(rows, Texts.from_arrow(texts))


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
            at, length = after_spaces(data, at + 1), 0
            for _ in range(count):
                key = 0 if key + 1 == count else key + 1
                first, stop = key_offsets[key], key_offsets[key + 1]
                if has_key(data, at, end, keys, first, stop - first):
                    length = stop - first
                    break
            at = after_spaces(data, at + length)
            if not length or at >= end or data[U(at)] != COLON:
                return False
            start = after_spaces(data, at + 1)
            quoted = data[U(start)] == QUOTE
            stop, kind = text_end(data, start + 1, end) if quoted else bare_value(data, start)
            # A repeated name would hide its first value, whose escapes may be damaged.
            if kind == ABSENT or stop >= end or kinds[key, row] != ABSENT:
                return False
            starts[key, row], ends[key, row], kinds[key, row] = start + quoted, stop, kind
            at = after_spaces(data, stop + quoted)
            mark = data[U(at)] if at < end else 0
        if mark != CLOSE or at + 1 != end:
            return False
    return True
