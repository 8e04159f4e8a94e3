"""The codecs that raymr reads, and the packed formats that it refuses by name."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.units import KB

DAMAGE = OSError, EOFError, zlib.error, lzma.LZMAError, pa.ArrowInvalid

ARCHIVE = "Unpack it, and name the files."
CODEC = "Unpack it, or compress it as .gz, .bz2, .xz or .zst and with that ending."
CONTAINER = "Convert it to text or Parquet."
# What a file is, its endings, how it starts, and the way out.
PACKED = [
    ("a tar archive", ".tar .tgz", rb".{257}ustar[\0 ]", ARCHIVE),
    ("a zip archive", ".zip", rb"PK\x03\x04", f"{ARCHIVE} Save a spreadsheet as CSV."),
    ("a 7z or RAR archive", ".7z .rar", rb"7z\xbc\xaf|Rar!\x1a", ARCHIVE),
    ("compressed with gzip", "", rb"\x1f\x8b", CODEC),
    ("compressed with bzip2", "", rb"BZh\d1AY&SY", CODEC),
    ("compressed with xz", "", rb"\xfd7zXZ", CODEC),
    ("compressed with zstd", "", rb"\x28\xb5\x2f\xfd", CODEC),
    (
        "compressed with deflate",
        ".deflate .zz",
        rb"x[\x01^\x9c\xda].*[\x00\xc0\xc1\xf5-\xff]|x\x9c",
        CODEC,
    ),
    ("compressed with Snappy", ".snappy .sz", rb"\xff\x06\0\0sNaPpY", CODEC),
    ("compressed with LZ4", ".lz4", rb"\x04\x22\x4d\x18", CODEC),
    ("compressed with LZO", ".lzo .lzo_deflate", rb"\x89LZO", CODEC),
    ("compressed with LZMA or LZW", ".lzma .lz", rb"\x5d\0\0|\x1f\x9d|LZIP\x01", CODEC),
    ("compressed with Brotli", ".br", rb"(?!)", CODEC),
    ("a Hadoop SequenceFile", "", rb"SEQ[\x01-\x06]", "Convert it with `hadoop fs -text`."),
    ("an Avro, ORC or Arrow file", ".avro .orc", rb"Obj\x01|ARROW1\0\0", CONTAINER),
    ("a Parquet file", "", rb"PAR1\x15", "Read it as a table, with no compression around it."),
]


def refuse_packed(name: str, suffix: str, start: bytes) -> None:
    """`start` is the first bytes of what should be text."""
    for what, suffixes, magic, remedy in PACKED:
        if suffix in suffixes.split() or re.match(magic, start, re.DOTALL):
            raise InputError(f"{name} is {what}. {remedy}")


class Members(io.RawIOBase):
    """Python's own readers take a damaged later member for trailing bytes, and just stop."""

    def __init__(self, new_decompressor: Callable[[], Any], stream: Any) -> None:
        self._new, self._stream = new_decompressor, stream
        self._member = new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        text = b""
        while not text:
            data = b""
            if self._member.eof:
                if not (data := self._after_padding(self._member.unused_data)):
                    return 0
                self._member = self._new()
            elif self._member.needs_input and not (data := self._stream.read(64 * KB)):
                raise EOFError("its last member has no end")
            text = self._member.decompress(data, len(target))
        target[: len(text)] = text
        return len(text)

    def _after_padding(self, data: bytes) -> bytes:
        while not (data := data.lstrip(b"\0")) and (data := self._stream.read(64 * KB)):
            pass
        return data


def _members(new_decompressor: Callable[[], Any], stream: Any) -> Any:
    return io.BufferedReader(Members(new_decompressor, stream))


DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": partial(_members, bz2.BZ2Decompressor),
    ".xz": partial(_members, lzma.LZMADecompressor),
    ".zst": partial(pa.CompressedInputStream, compression="zstd"),
}
