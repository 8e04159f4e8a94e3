"""Java's hashes of keys, so that each reducer gets the keys that it would get from Hadoop."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from raymr.columns.batch import Batch
from raymr.columns.texts import Texts
from raymr.kernels.compiled import Array, Out, kernel
from raymr.records.streaming.keys import Fields, Spec

KeyHash = Callable[[Texts], Array]

# Java replaces such a sequence once, and Python once for each of its bytes.
SURROGATE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]?")


@dataclass(frozen=True)
class Reducers:
    hash_keys: KeyHash
    count: int

    def __call__(self, chunk: Batch) -> Array:
        hashes = self.hash_keys(chunk.column("key", Texts))
        return ((hashes & 0x7FFFFFFF) % self.count).astype(np.int32)


def hash_bytes(keys: Texts) -> Array:
    """HashPartitioner, which is the default."""
    return _with_bytes(np.ones(len(keys), np.uint32), keys)


def hash_characters(keys: Texts) -> Array:
    """KeyFieldBasedPartitioner without options."""
    keys = _as_utf8(keys)
    hashes = np.zeros(len(keys), np.uint32)
    _add_utf16_units(keys.data, keys.starts, keys.ends, hashes)
    return hashes


def hash_parts(separator: bytes, specs: tuple[Spec, ...], keys: Texts) -> Array:
    """KeyFieldBasedPartitioner with options."""
    keys = _as_utf8(keys)
    hashes = np.zeros(len(keys), np.uint32)
    for spec in specs:
        hashes = _with_bytes(hashes, spec.part_of(keys, separator).texts)
    return hashes


def hash_first_fields(fields: Fields, keys: Texts) -> Array:
    return _with_bytes(np.zeros(len(keys), np.uint32), fields.pairs(keys).column("key", Texts))


def _with_bytes(hashes: Array, texts: Texts) -> Array:
    _add_bytes(texts.data.view(np.int8), texts.starts, texts.ends, hashes)
    return hashes


def _as_utf8(keys: Texts) -> Texts:
    """With U+FFFD for the bytes that Java cannot decode."""
    texts = keys.to_arrow()
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid:
        raw = texts.view(pa.large_binary()).to_pylist()
        decoded = (SURROGATE.sub(b"\xff", key).decode(errors="replace") for key in raw)
        return Texts.from_bytes(key.encode() for key in decoded)
    return keys


@kernel
def _add_bytes(data: Array, starts: Array, ends: Array, hashes: Out) -> None:
    for row in range(len(starts)):
        for at in range(starts[row], ends[row]):
            hashes[row] = 31 * np.int64(hashes[row]) + data[at]


@kernel
def _add_utf16_units(data: Array, starts: Array, ends: Array, hashes: Out) -> None:
    for row in range(len(starts)):
        at = starts[row]
        while at < ends[row]:
            code = np.int64(data[at])
            at += 1
            if code >= 0xC0:
                further = 1 + (code >= 0xE0) + (code >= 0xF0)
                code &= 0x3F >> further
                for _ in range(further):
                    code = code << 6 | data[at] & 0x3F
                    at += 1
            if code > 0xFFFF:
                hashes[row] = 31 * np.int64(hashes[row]) + 0xD800 + (code - 0x10000 >> 10)
                code = 0xDC00 + (code & 0x3FF)
            hashes[row] = 31 * np.int64(hashes[row]) + code
