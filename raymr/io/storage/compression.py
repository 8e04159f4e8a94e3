"""The codecs that raymr reads, and the packed formats that it refuses by name."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.units import KB

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

Stream: TypeAlias = pa.NativeFile | io.RawIOBase | io.BufferedIOBase
Decompressor = bz2.BZ2Decompressor | lzma.LZMADecompressor

# What the decompressors raise for a damaged file.
DAMAGE = OSError, EOFError, zlib.error, lzma.LZMAError, pa.ArrowInvalid


class Packed(NamedTuple):
    """A format that is known by its ending or by `magic`, a pattern for its first bytes."""

    description: str
    suffixes: str
    magic: bytes
    remedy: str


ARCHIVE = "Unpack it, and name the files."
CODEC = "Unpack it, or compress it as .gz, .bz2, .xz or .zst and with that ending."
CONTAINER = "Convert it to text or Parquet."
PACKED = [
    Packed("a tar archive", ".tar .tgz", rb".{257}ustar[\0 ]", ARCHIVE),
    Packed("a zip archive", ".zip", rb"PK\x03\x04", f"{ARCHIVE} Save a spreadsheet as CSV."),
    Packed("a 7z or RAR archive", ".7z .rar", rb"7z\xbc\xaf|Rar!\x1a", ARCHIVE),
    Packed("compressed with gzip", "", rb"\x1f\x8b", CODEC),
    Packed("compressed with bzip2", "", rb"BZh\d1AY&SY", CODEC),
    Packed("compressed with xz", "", rb"\xfd7zXZ", CODEC),
    Packed("compressed with zstd", "", rb"\x28\xb5\x2f\xfd", CODEC),
    Packed(
        "compressed with deflate",
        ".deflate .zz",
        rb"x[\x01^\x9c\xda].*[\x00\xc0\xc1\xf5-\xff]|x\x9c",
        CODEC,
    ),
    Packed("compressed with Snappy", ".snappy .sz", rb"\xff\x06\0\0sNaPpY", CODEC),
    Packed("compressed with LZ4", ".lz4", rb"\x04\x22\x4d\x18", CODEC),
    Packed("compressed with LZO", ".lzo .lzo_deflate", rb"\x89LZO", CODEC),
    Packed("compressed with LZMA or LZW", ".lzma .lz", rb"\x5d\0\0|\x1f\x9d|LZIP\x01", CODEC),
    Packed("compressed with Brotli", ".br", rb"(?!)", CODEC),
    Packed("a Hadoop SequenceFile", "", rb"SEQ[\x01-\x06]", "Convert it with `hadoop fs -text`."),
    Packed("an Avro, ORC or Arrow file", ".avro .orc", rb"Obj\x01|ARROW1\0\0", CONTAINER),
    Packed(
        "a Parquet file", "", rb"PAR1\x15", "Read it as a table, with no compression around it."
    ),
]


def refuse_packed(name: str, suffix: str, start: bytes) -> None:
    """`start` is the first bytes of what should be text."""
    for packed in PACKED:
        if suffix in packed.suffixes.split() or re.match(packed.magic, start, re.DOTALL):
            raise InputError(f"{name} is {packed.description}. {packed.remedy}")


class Members(io.RawIOBase):
    """Reads a file that holds several compressed members in a row.

    Python's own readers take a damaged later member for trailing bytes, and stop without an error.
    """

    def __init__(self, new_decompressor: Callable[[], Decompressor], stream: Stream) -> None:
        self._new_decompressor = new_decompressor
        self._stream = stream
        self._member = new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        text = b""
        while not text:
            data = b""
            if self._member.eof:
                data = self._skip_padding(self._member.unused_data)
                if not data:
                    return 0
                self._member = self._new_decompressor()
            elif self._member.needs_input:
                data = self._stream.read(64 * KB)
                if not data:
                    raise EOFError("its last member has no end")
            text = self._member.decompress(data, len(target))
        target[: len(text)] = text
        return len(text)

    def _skip_padding(self, data: bytes) -> bytes:
        """The first bytes of the next member, or none at the end of the file."""
        while not data.lstrip(b"\0"):
            data = self._stream.read(64 * KB)
            if not data:
                break
        return data.lstrip(b"\0")


def _open_members(new_decompressor: Callable[[], Decompressor], stream: Stream) -> Stream:
    return io.BufferedReader(Members(new_decompressor, stream))


DECOMPRESSORS: dict[str, Callable[[Stream], Stream]] = {
    ".gz": gzip.open,
    ".bz2": partial(_open_members, bz2.BZ2Decompressor),
    ".xz": partial(_open_members, lzma.LZMADecompressor),
    ".zst": partial(pa.CompressedInputStream, compression="zstd"),
}
