"""What is known of a result before it is computed, and what a format has to do with it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from raymr.columns.row import plain_names


@dataclass(frozen=True)
class OutputSpec:
    """Only a matrix has a shape. A table of `lines` is written as the strings that they are.

    Text has a `header`, and is `exact` enough to read back as the same values, always, never, or,
    for None, where the rows have names. A `standalone` file has no manifest to give its types.
    """

    schema: pa.Schema = field(default_factory=lambda: pa.schema([]))
    shape: tuple[int, int] | None = None
    dtype: str | None = None
    index_base: int = 0
    lines: bool = False
    header: bool | None = False
    exact: bool | None = False
    standalone: bool = False
    compression: str | None = None
    keeps_empty_parts: bool = False

    def header_for(self, names: Sequence[str], width: int) -> Sequence[str]:
        if self.header:
            return names or (("value",) if width == 1 else plain_names(width))
        return names if self.header is None else ()


@dataclass(frozen=True)
class Format:
    """`write` gets a binary stream and what `encode` made, and returns the size of any header."""

    name: str
    encode: Callable[[OutputSpec, Iterable[Any]], Iterable[Any]]
    write: Callable[[OutputSpec, Any, Iterable[Any]], int | None]
    for_matrices: bool = False
    takes_tiles: bool = False
