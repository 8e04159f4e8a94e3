"""Batches of lines, as bytes without their line ends, with the keys of Hadoop Streaming."""

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.columns.texts import SLACK, Texts, join_rows
from raymr.engine.compiled import Array
from raymr.io.text.blocks import Block
from raymr.io.text.fields import TAB, split_lines


def lines_of(block: Block) -> Batch:
    return Batch(value=split_lines(block))


def output_lines(data: bytes) -> Batch:
    return lines_of(Block(None, 0, bytearray(data + bytes(SLACK)), len(data)))  # type: ignore[arg-type]


def text_of(lines: Batch) -> bytes:
    joined = join_rows([lines.value], [b"\n"])
    return joined.data[: joined.text_bytes].tobytes()


def keys_of(fields: int, lines: Batch) -> Texts:
    data, starts, ends = lines.value.data, lines.value.starts, lines.value.ends
    low, high = starts.min(), ends.max()
    tabs = np.append(np.flatnonzero(data[low:high] == TAB) + low, high)
    key_ends = tabs.take(np.searchsorted(tabs, starts) + fields - 1, mode="clip")
    return Texts(data, starts, np.minimum(key_ends, ends))


def argsort_lines(fields: int, lines: Batch) -> Array:
    """By the key's bytes, as Hadoop does."""
    return by("key").argsort(Batch(key=keys_of(fields, lines)))
