"""What the pages of a Parquet column tell, and Arrow does not."""

import re
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from raymr.kernels.compiled import Array, kernel

if TYPE_CHECKING:
    from pyarrow.parquet import ColumnChunkMetaData

# A dictionary that takes this many bytes for each row of its column is large.
LARGE_DICTIONARY_BYTES = 0.25
# A page's header starts with three of Thrift's integers: its type, its size and its stored size.
# A fourth is a checksum.
INTEGER = rb"\x15([\x80-\xff]{0,4}[\x00-\x7f])"
HEADER = re.compile(3 * INTEGER + rb"(?P<checksum>\x15)?")
HEADER_BYTES = 20
DICTIONARY_PAGE = 2
# LZ4 is left out, since writers frame it in two ways.
CODECS = {"SNAPPY", "GZIP", "BROTLI", "ZSTD"}


def has_large_dictionary(chunk: "ColumnChunkMetaData") -> bool:
    if chunk.physical_type != "BYTE_ARRAY" or not chunk.has_dictionary_page:
        return False
    size = chunk.data_page_offset - chunk.dictionary_page_offset
    return size > LARGE_DICTIONARY_BYTES * chunk.num_values


def has_checksums(raw: pa.NativeFile, chunk: "ColumnChunkMetaData") -> bool:
    header = HEADER.match(raw.read_at(HEADER_BYTES, chunk.data_page_offset))
    return bool(header and header["checksum"])


def longest_in_dictionary(raw: pa.NativeFile, chunk: "ColumnChunkMetaData") -> int | None:
    """Of a column of text. Arrow takes three times as long to tell, as it hashes each value.

    None leaves it to Arrow, which reads every layout, and has the messages for a damaged one.
    """
    start, stop = chunk.dictionary_page_offset, chunk.data_page_offset
    if not start or not 0 < stop - start <= chunk.total_compressed_size:
        return None
    raw.seek(start)
    stored = raw.read(stop - start)
    header = HEADER.match(stored)
    if not header:
        return None
    kind, size, stored_size = map(_as_integer, header.group(1, 2, 3))
    if kind != DICTIONARY_PAGE or size > chunk.total_uncompressed_size:
        return None
    page = memoryview(stored)[len(stored) - stored_size :]
    if chunk.compression in CODECS:
        try:
            page = pa.decompress(page, size, chunk.compression)
        except (OSError, pa.ArrowException):
            return None
    elif chunk.compression != "UNCOMPRESSED":
        return None
    longest = _longest_value(np.frombuffer(page, np.uint8))
    return None if longest < 0 else longest


def _as_integer(encoded: bytes) -> int:
    """Seven bits to a byte. The lowest bit of all is the sign, which a size does not need."""
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(encoded)) >> 1


@kernel
def _longest_value(page: Array) -> int:
    """Each value follows its length in four bytes. -1 if the values do not fill the page."""
    at = longest = 0
    while at + 4 <= len(page):
        length = 0
        for place in range(4):
            length |= int(page[at + place]) << 8 * place
        longest = max(longest, length)
        at += 4 + length
    return longest if at == len(page) else -1
