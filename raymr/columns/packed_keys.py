"""Keys as one run of bytes, a third of their size as a column. Any run of whole keys unpacks.

A key starts with its text's length. Then comes the text, or after a 0, a number in eight bytes. A
long text starts with `LONG` instead, and has its length in the next eight.
"""

from collections.abc import Sequence

import numpy as np

from raymr.columns.keys import Keys, hash_texts
from raymr.columns.texts import SLACK, Texts, buffer
from raymr.kernels.compiled import Array, Out, kernel, load_word, store_word

U = np.uint64
LONG = 255


def pack(keys: Keys, order: Array) -> tuple[Array, Array]:
    """The keys in this order, and the byte at which each starts and the last one ends."""
    texts = keys.every_text()
    codes = keys.codes.astype(np.int64, copy=False)
    data = buffer(texts.text_bytes + 9 * len(keys))
    offsets = np.zeros(len(keys) + 1, np.int64)
    _pack(codes, texts.data, texts.starts, texts.ends, order, data, offsets)
    return data[: offsets[-1]].copy(), offsets


def unpack(runs: Sequence[Array]) -> Keys:
    data = np.concatenate([*runs, np.zeros(SLACK, np.uint8)])
    columns = np.empty((3, len(data) // 2), np.int64)
    codes, starts, ends = columns[:, : _unpack(data, len(data) - SLACK, *columns)]
    hash_texts(data, starts, ends, codes)
    return Keys(codes, Texts(data, starts, ends))


@kernel
def _pack(
    codes: Array, data: Array, starts: Array, ends: Array, order: Array, out: Out, offsets: Out
) -> None:
    at = 0
    for place in range(len(order)):
        row = U(order[place])
        start, length = starts[row], ends[row] - starts[row]
        out[U(at)], at = min(length, LONG), at + 1
        if length == 0 or length >= LONG:
            store_word(out, at, U(length if length else codes[row]))
            at += 8
        done = 0
        while done < length:
            store_word(out, at + done, load_word(data, start + done))
            store_word(out, at + done + 8, load_word(data, start + done + 8))
            done += 16
        at = offsets[place + 1] = at + length


@kernel
def _unpack(data: Array, size: int, codes: Out, starts: Out, ends: Out) -> int:
    at = row = 0
    while at < size:
        length = int(np.int64(data[U(at)]))
        at += 1
        if length == 0 or length == LONG:
            codes[row], at = load_word(data, at), at + 8
            length = codes[row] if length else 0
        starts[row], ends[row] = at, at + length
        at, row = at + length, row + 1
    return row
