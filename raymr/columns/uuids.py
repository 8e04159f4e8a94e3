"""Columns of UUIDs as their text, and back."""

import numpy as np
import pyarrow as pa

from raymr.columns import arrow

TEXT_BYTES = 36
DIGIT_PLACES = np.delete(np.arange(TEXT_BYTES), [8, 13, 18, 23])
PATTERN = "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"


def to_text(column: pa.Array) -> pa.Array:
    start, count = column.offset, len(column)
    raw = memoryview(column.buffers()[1] or b"")[16 * start : 16 * (start + count)]
    text = np.full((count, TEXT_BYTES), ord("-"), np.uint8)
    text[:, DIGIT_PLACES] = np.frombuffer(raw.hex().encode(), np.uint8).reshape(count, 32)
    offsets = np.arange(count + 1) * TEXT_BYTES
    buffers = [arrow.validity(column), pa.py_buffer(offsets), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.large_string(), count, buffers)


def from_text(text: pa.Array) -> pa.Array:
    from pyarrow import compute

    if not compute.all(compute.match_substring_regex(text, PATTERN), min_count=0).as_py():
        raise ValueError("some values are not UUIDs")
    digits = compute.replace_substring(text, "-", "").fill_null("0" * 32)
    raw = bytes.fromhex("".join(digits.to_pylist()))
    return pa.Array.from_buffers(pa.uuid(), len(text), [arrow.validity(text), pa.py_buffer(raw)])
