"""Reading a byte range of a text file as blocks of whole lines."""

import codecs
import mmap
import re
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from io import BufferedReader

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.base.units import KB, MB
from raymr.columns.texts import SLACK
from raymr.io.storage.compression import refuse_packed
from raymr.io.storage.files import File
from raymr.io.storage.remote import OVERHANG_BYTES, WINDOW_BYTES
from raymr.kernels.compiled import Array

# A block and the arrays that are made from it stay in the CPU's cache.
BLOCK_BYTES = 1 * MB
MAX_LINE_BYTES = 64 * MB
LINE_END = re.compile(rb"\r\n|\r|\n")
BYTE_ORDER_MARK = re.compile(codecs.BOM_UTF8)


@dataclass(frozen=True)
class TextBlock:
    """Whole lines from `offset` of a file's text. `raw` goes on for `SLACK` bytes past `size`."""

    file: File
    offset: int
    raw: bytearray
    size: int

    def __len__(self) -> int:
        return self.size

    @property
    def nbytes(self) -> int:
        return self.size

    @property
    def data(self) -> Array:
        return np.frombuffer(self.raw, np.uint8)

    @property
    def text(self) -> memoryview:
        return memoryview(self.raw)[: self.size]

    @cached_property
    def is_ascii(self) -> bool:
        return bool(self.data.max() < 128)

    def after(self, count: int) -> "TextBlock":
        return TextBlock(self.file, self.offset + count, self.raw[count:], self.size - count)

    def part(self, start: int, stop: int) -> "TextBlock":
        return TextBlock(
            self.file, self.offset + start, self.raw[start : stop + SLACK], stop - start
        )

    def __add__(self, other: "TextBlock") -> "TextBlock":
        raw = self.raw[: self.size] + other.raw
        return TextBlock(self.file, self.offset, raw, self.size + other.size)


def read_blocks(file: File, start: int = 0, stop: int | None = None) -> Iterator[TextBlock]:
    """The lines that start from byte `start` up to byte `stop`."""
    stop = file.size if stop is None else stop
    with file.open(stop - start + OVERHANG_BYTES if file.splittable else WINDOW_BYTES) as raw:
        stream = file.as_text(raw)
        first, length = 0, None
        if file.splittable:
            first = _line_start(stream, start, stop)
            if first >= stop:
                return
            limit = min(stop + MAX_LINE_BYTES + 2, file.size)
            length = (stop if stop == file.size else _line_start(stream, stop, limit)) - first
            stream.seek(first)
        blocks = _cut_blocks(file, stream, first, length, BLOCK_BYTES)
        with closing(_read_ahead(blocks) if file.compression else blocks) as blocks:
            for block in _strip_marks(blocks):
                if block.offset < start:
                    block = block.after(min(start - block.offset, block.size))
                if block.size:
                    yield block


def _read_ahead(blocks: Iterator[TextBlock]) -> Generator[TextBlock, None, None]:
    """A compressed file is one task, so a second core may be free to decompress its next block."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, blocks, None)
        while block := coming.result():
            coming = thread.submit(next, blocks, None)
            yield block


def may_hold(file: File, start: int, stop: int, byte: int) -> bool:
    """False if the lines of that range surely lack the byte.

    Searching a mapped file takes a fifth of the time of reading it.
    """
    if file.place.is_local and file.splittable:
        with (
            file.open() as raw,
            suppress(OSError, ValueError),  # not every file system can map
            open(file.place.path, "rb") as handle,
            mmap.mmap(handle.fileno(), file.size, access=mmap.ACCESS_READ) as mapped,
        ):
            end = _line_start(raw, stop, min(stop + MAX_LINE_BYTES + 2, file.size))
            return mapped.find(bytes([byte]), start, end) >= 0
    return True


def first_blocks(file: File, block_bytes: int) -> Iterator[TextBlock]:
    """The blocks from the file's start, for a caller that stops after a few."""
    with file.open_start() as raw:
        yield from _strip_marks(_cut_blocks(file, file.as_text(raw), 0, None, block_bytes))


def numbered_lines(file: File, offsets: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    """The lines at these rising offsets. Reading again spares good runs the counting of lines."""
    wanted = deque(offsets)
    number = 1
    with file.open() as raw:
        for block in _cut_blocks(file, file.as_text(raw), 0, None, BLOCK_BYTES):
            counted = 0
            while wanted and wanted[0] < block.offset + block.size:
                at = wanted.popleft() - block.offset
                number += _count_line_ends(block.raw[counted:at])
                counted = at
                end = LINE_END.search(block.raw, at, block.size)
                yield number, bytes(block.raw[at : end.start() if end else block.size])
            if not wanted:
                return
            number += _count_line_ends(block.raw[counted : block.size])


def line_number(file: File, offset: int) -> int:
    number = 1
    last = b""  # a CRLF may straddle two reads
    with file.open() as raw:
        stream = file.as_text(raw)
        while offset > 0 and (data := stream.read(min(offset, BLOCK_BYTES))):
            number += _count_line_ends(last + data) - _count_line_ends(last)
            offset -= len(data)
            last = data[-1:]
    return number


def _count_line_ends(data: bytes | bytearray) -> int:
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")


def _line_start(stream: pa.NativeFile, position: int, limit: int) -> int:
    """The first line start at or after `position`, or `limit` if none comes before that."""
    if position == 0:
        return 0
    at = position - 1
    step = 4 * KB
    while at < limit:
        stream.seek(at)
        end = LINE_END.search(stream.read(step + 1))
        if end and end.start() < step:
            return at + end.end()
        at += step
        step = min(4 * step, BLOCK_BYTES)
    return limit


def _cut_blocks(
    file: File, stream: pa.NativeFile | BufferedReader, offset: int, length: int | None, step: int
) -> Generator[TextBlock, None, None]:
    """Cut the stream's next `length` bytes, or all of them, after line ends."""
    rest = bytearray()
    while True:
        wanted = min(max(step, len(rest)), MAX_LINE_BYTES + 2 - len(rest))
        wanted = wanted if length is None else min(wanted, length)
        raw = bytearray(len(rest) + wanted + SLACK)
        raw[: len(rest)] = rest
        count = stream.readinto(memoryview(raw)[len(rest) : -SLACK]) if wanted else 0
        size = filled = len(rest) + count
        if offset == 0:
            refuse_packed(file.name, file.suffix, bytes(raw[: min(filled, 300)]))
        if filled > MAX_LINE_BYTES and not LINE_END.search(raw, 0, MAX_LINE_BYTES + 1):
            raise InputError(
                f"{file.name} line {line_number(file, offset)} is longer than 64 MB. "
                "Is this a text file with one record a line?"
            )
        if length is not None:
            length -= count
        if count and length != 0:
            # A last CR waits, since the next read may bring its LF.
            size = raw.rfind(b"\n", 0, filled) + 1
            size = max(size, raw.rfind(b"\r", size, filled - 1) + 1)
        rest = raw[size:filled]
        if size:
            yield TextBlock(file, offset, raw, size)
            offset += size
        if not count or length == 0:
            return


def _strip_marks(blocks: Iterable[TextBlock]) -> Iterator[TextBlock]:
    """Drop the byte order marks at the starts of lines, which `cat` carries into a file."""
    for block in blocks:
        if block.file.verbatim:
            yield block
            continue
        if block.offset == 0:
            _refuse_binary(block)
        # Both tests are ten times as fast as the pattern, and decoding needs the first anyway.
        may_have_marks = not block.is_ascii and codecs.BOM_UTF8[0] in block.raw
        marks = BYTE_ORDER_MARK.finditer(block.text) if may_have_marks else ()
        start = 0
        for mark in marks:
            if not mark.start() or block.raw[mark.start() - 1] in b"\r\n":
                yield from filter(len, [block.part(start, mark.start())])
                start = mark.end()
        yield from filter(len, [block.after(start) if start else block])


def _refuse_binary(block: TextBlock) -> None:
    end = LINE_END.search(block.raw, 0, block.size)
    if b"\0" in block.raw[: end.start() if end else block.size]:
        raise InputError(
            f"{block.file.name} line 1 holds zero bytes, so it is not {block.file.encoding} text. "
            "If it is text, name its encoding, such as ",
            Flag("encoding", "utf-16"),
            ".",
        )
