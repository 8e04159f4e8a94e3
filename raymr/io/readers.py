"""How one file is cut into splits, fetched and parsed, and the reader for text."""

from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, TypeVar

from raymr.base.errors import InputError
from raymr.base.messages import Message
from raymr.columns.batch import Batch
from raymr.engine.context import Tally, current
from raymr.io.storage.files import File
from raymr.io.text import bad_lines, quotes
from raymr.io.text.blocks import MAX_LINE_BYTES, TextBlock, read_blocks
from raymr.io.text.fields import split_fields, split_lines
from raymr.io.text.rows import Dialect, Rows

T = TypeVar("T")
# Makes a chunk of what a reader has parsed: a block, rows, or an Arrow table.
Convert = Callable[[Any], Sized]

# Data is about this many times its compressed size.
COMPRESSION_RATIO = 4
UNCLOSED_QUOTE = Message("opens a quote that is never closed. ", quotes.REMEDY)


class Split(NamedTuple):
    """A range of a file in its reader's unit, such as bytes or row groups, and about its size."""

    reader: "Reader"
    start: int
    stop: int
    size: int


class Reader(Protocol):
    @property
    def file(self) -> File: ...

    @property
    def description(self) -> str: ...

    def splits(self, size: int) -> Iterable[Split]: ...

    def fetch(self, start: int, stop: int) -> Iterator[Any]:
        """A split's raw pieces. This may run in the driver, so it leaves the work to `parse`."""

    def parse(self, pieces: Iterator[Any]) -> Iterator[Sized]: ...


def as_is(piece: T) -> T:
    return piece


def in_turn(first: Convert, second: Convert, piece: object) -> Sized:
    return second(first(piece))


@dataclass(frozen=True)
class Promise:
    """How many rows a file says it has. `key` is the subject of its `RowsFound`."""

    rows: int
    key: str = ""


@dataclass
class RowsFound:
    count: int = 0

    def add(self, other: "RowsFound") -> None:
        self.count += other.count


@dataclass(frozen=True)
class TextReader:
    """Reads from byte `skip` on. `convert` gets `Rows` if there is a dialect, or else blocks."""

    file: File
    description: str
    convert: Convert
    dialect: Dialect | None = None
    skip: int = 0
    promise: Promise | None = None
    titles: int = 0  # among the lines that it skips

    def splits(self, size: int) -> Iterator[Split]:
        end = max(self.file.size, self.skip)
        if not self.file.splittable:
            yield Split(self, self.skip, end, end * COMPRESSION_RATIO)
            return
        count = max(1, -(-(end - self.skip) // size))
        cuts = [self.skip + (end - self.skip) * n // count for n in range(count + 1)]
        for start, stop in pairwise(cuts):
            yield Split(self, start, stop, stop - start)

    def fetch(self, start: int, stop: int) -> Iterator[TextBlock]:
        return read_blocks(self.file, start, stop)

    def parse(self, pieces: Iterator[TextBlock]) -> Iterator[Any]:
        blocks = (good for block in pieces for good in bad_lines.decodable_parts(block))
        for item in _split_rows(blocks, self.dialect) if self.dialect else blocks:
            if self.promise:
                current().tally.finding(RowsFound, self.promise.key).count += len(item)
            yield self.convert(item)

    def check_promise(self, tally: Tally) -> None:
        """Call it once all of the file has been read."""
        if not self.promise:
            return
        found = tally.finding(RowsFound, self.promise.key).count
        if found != self.promise.rows:
            raise InputError(
                f"{self.file.name} promises {self.promise.rows} entries but holds {found}. "
                "Was it cut short? If not, mend its size line."
            )


def lines_of(block: TextBlock) -> Batch:
    """A `convert` that gives a table of one column."""
    return Batch(value=split_lines(block))


def _split_rows(blocks: Iterable[TextBlock], dialect: Dialect) -> Iterator[Rows]:
    """A row whose quoted field goes on in the next block is carried over to that one."""
    rest = None
    for block in blocks:
        block = rest + block if rest else block
        rows = split_fields(block, dialect, last=block.size > MAX_LINE_BYTES)
        rest = block.after(rows.used)
        yield _reject_unclosed(rows)
    if rest:
        yield _reject_unclosed(split_fields(rest, dialect))


def _reject_unclosed(rows: Rows) -> Rows:
    bad_lines.reject(rows.block, rows.unclosed, UNCLOSED_QUOTE)
    return rows
