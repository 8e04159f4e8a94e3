"""How one file is cut into splits, fetched and parsed, and the reader for text."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.engine.context import current
from raymr.io.storage.files import File
from raymr.io.text import bad_lines
from raymr.io.text.blocks import MAX_LINE_BYTES, TextBlock, read_blocks
from raymr.io.text.fields import split_fields, split_lines
from raymr.io.text.rows import Dialect, Rows

# Data is about this many times its compressed size.
COMPRESSION_RATIO = 4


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

    def parse(self, pieces: Iterator[Any]) -> Iterator[Any]: ...


def followed_by(reader: Any, convert: Callable[[Any], Any]) -> Reader:
    """A reader that has a `convert`, with a further one after it."""
    return replace(reader, convert=partial(_in_turn, reader.convert, convert))


def _in_turn(first: Callable[[Any], Any], second: Callable[[Any], Any], piece: Any) -> Any:
    return second(first(piece))


@dataclass(frozen=True)
class Promise:
    """How many rows a file says it has. Tasks total the rows that they find under `key`."""

    rows: int
    key: str = ""


@dataclass(frozen=True)
class TextReader:
    """Reads from byte `skip` on. `convert` gets `Rows` if there is a dialect, or else blocks."""

    file: File
    description: str
    convert: Callable[[Any], Any]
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
        blocks = (good for block in pieces for good in bad_lines.decodable(block))
        for item in _rows(blocks, self.dialect) if self.dialect else blocks:
            if self.promise:
                current().tally.totals[self.promise.key] += len(item)
            yield self.convert(item)

    def check_rows(self, found: int) -> None:
        if self.promise and found != self.promise.rows:
            raise InputError(
                f"{self.file.name} promises {self.promise.rows} entries but holds {found}. "
                "Was it cut short? If not, mend its size line."
            )


def lines_of(block: TextBlock) -> Batch:
    """A `convert` that gives a table of one column."""
    return Batch(value=split_lines(block))


def _rows(blocks: Iterable[TextBlock], dialect: Dialect) -> Iterator[Rows]:
    def checked(rows: Rows) -> Rows:
        problem = "opens a quote that is never closed. Close it, or see --no-quotes and --escape."
        bad_lines.reject(rows.block, rows.unclosed, problem)
        return rows

    rest = None
    for block in blocks:
        block = rest + block if rest else block
        rows = split_fields(block, dialect, last=block.size > MAX_LINE_BYTES)
        rest = block.after(rows.used)
        yield checked(rows)
    if rest:
        yield checked(split_fields(rest, dialect))
