"""What is known of a result before it is computed, and what a format has to do with it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Protocol

import pyarrow as pa

from raymr.columns.batch import Batch
from raymr.columns.row import plain_names


class RecordChunk(Protocol):
    """What a writer needs of a chunk of Python records."""

    @property
    def names(self) -> tuple[str, ...]: ...

    def __len__(self) -> int: ...

    def records(self) -> Sequence[object]: ...

    def as_batch(self) -> Batch | None: ...

    def to_arrow(self) -> pa.Table: ...


ResultChunk = Batch | RecordChunk


class Piece(Protocol):
    """Rows that a format has encoded, on their way to whoever writes the file."""

    @property
    def nbytes(self) -> int: ...

    def __len__(self) -> int: ...


class Sink(Protocol):
    def write(self, data: bytes | memoryview, /) -> object: ...


class When(Enum):
    """The values are those of the `header` option."""

    ALWAYS = True
    NEVER = False
    IF_NAMED = None  # for a table's rows and for named tuples


@dataclass(frozen=True)
class OutputSpec:
    schema: pa.Schema = field(default_factory=lambda: pa.schema([]))
    shape: tuple[int, int] | None = None  # only a matrix has one
    dtype: str | None = None
    index_base: int = 0
    lines: bool = False  # each row is one string, which is written as it is
    header: When = When.NEVER
    exact: When = When.NEVER  # text is quoted so as to read back as the same values
    standalone: bool = False  # a single file, with no manifest to give its types
    compression: str | None = None
    keeps_empty_parts: bool = False

    def is_exact_for(self, names: Sequence[str]) -> bool:
        return self.exact is When.ALWAYS or (self.exact is When.IF_NAMED and bool(names))

    def header_for(self, names: Sequence[str], width: int) -> Sequence[str]:
        """Names are made up only where a header is always wanted."""
        if self.header is When.NEVER:
            return ()
        if names or self.header is When.IF_NAMED:
            return names
        return ("value",) if width == 1 else plain_names(width)


@dataclass(frozen=True)
class Format:
    """`encode` turns a task's chunks into pieces, of a type that each format chooses.

    `write` gets a binary stream and those pieces, and returns the size of any header.
    """

    name: str
    encode: Callable[[OutputSpec, Iterable[Any]], Iterable[Piece]]
    write: Callable[[OutputSpec, Any, Iterable[Any]], int | None]
    for_matrices: bool = False
    takes_tiles: bool = False
