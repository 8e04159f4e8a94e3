"""How lines are cut into fields, and the rows that come of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from raymr.columns.texts import Texts, count_bytes
from raymr.io.text.blocks import TextBlock
from raymr.kernels.compiled import Array, Out, kernel

U = np.uint64
SPACES = " "
WIDE_SPACE_STARTS = b"\xc2\xe1\xe2\xe3"  # the first bytes of white space beyond ASCII


@dataclass(frozen=True)
class Dialect:
    """How a line is cut. `first` follows its first field and `rest` the others.

    `SPACES` stands for any run of white space. A separator that ends in a space, such as ": ",
    counts only before white space or the line's end.
    """

    first: str
    rest: str
    quotes: bool = True
    comments: bool = False  # pass over lines that start with "# " or "% "
    aliases: tuple[tuple[str, str], ...] = ()  # other spellings of separators, such as ("，", ",")
    needless_quotes: bool = True  # if not, only a field with a tab or a line end has quotes
    trim: bool = True
    trim_quoted: bool = True
    backslashes: bool = False  # inside quotes, one makes the next character plain
    blank_lines: bool = False  # whether they are rows
    aligned: bool = False  # several separators count as one
    brackets: str = ""  # the pair around each row, as in `<A, B>`

    def is_simple(self, block: TextBlock) -> bool:
        """Whether single bytes separate all of the block's fields, in one way."""
        if self.first == self.rest == SPACES:
            has_wide_spaces = not block.is_ascii and count_bytes(block.data, WIDE_SPACE_STARTS)
            return not (has_wide_spaces or self.blank_lines)
        return self.first == self.rest != "\n" and len(self.first.encode()) == 1


@dataclass(frozen=True)
class Rows:
    """A block's rows. Row i has fields `offsets[i]` up to `offsets[i + 1]`."""

    block: TextBlock
    fields: Texts
    offsets: Array
    line_starts: Array
    unclosed: Array  # starts of lines whose opening quote has no end
    used: int  # bytes of the block that were read: all, unless a quoted field goes on past it
    multiline: bool
    has_quotes: bool

    def __len__(self) -> int:
        return len(self.line_starts)

    @cached_property
    def widths(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def width_range(self) -> tuple[int, int]:
        return _width_range(self.offsets) if len(self) else (0, 0)

    def column(self, number: int) -> Texts:
        least, most = self.width_range
        fields = self.fields
        if not least == most > number:
            return fields[self.offsets[:-1] + number]
        return Texts(
            fields.data, fields.starts[number::most].copy(), fields.ends[number::most].copy()
        )

    def any_starts_with(self, is_wanted: Array) -> bool:
        """Whether a line starts with a byte for which that table is true."""
        return _any_byte_among(self.fields.data, self.line_starts, is_wanted)

    def only(self, wanted: Array) -> "Rows":
        rows = np.flatnonzero(wanted)
        offsets = np.zeros(len(rows) + 1, np.int64)
        starts, ends = np.empty((2, len(self.fields)), np.int64)
        _keep_rows(self.fields.starts, self.fields.ends, self.offsets, rows, starts, ends, offsets)
        fields = Texts(self.fields.data, starts[: offsets[-1]], ends[: offsets[-1]])
        return replace(self, fields=fields, offsets=offsets, line_starts=self.line_starts[wanted])

    def drop_empty_fields(self) -> "Rows":
        """A row that has no other fields goes too."""
        filled = self.fields.lengths > 0
        if filled.all():
            return self
        offsets = np.append(0, np.cumsum(filled))[self.offsets]
        left = np.diff(offsets) > 0
        offsets = offsets[np.append(True, left)]
        line_starts = self.line_starts[left]
        return replace(self, fields=self.fields[filled], offsets=offsets, line_starts=line_starts)

    def filled_widths(self) -> Array:
        """Each row's number of fields, not counting empty ones at its end."""
        widths = np.empty(len(self), np.int64)
        _count_filled(self.fields.starts, self.fields.ends, self.offsets, widths)
        return widths


@kernel
def _keep_rows(
    starts: Array,
    ends: Array,
    offsets: Array,
    rows: Array,
    new_starts: Out,
    new_ends: Out,
    new_offsets: Out,
) -> None:
    count = 0
    for place, row in enumerate(rows):
        for field in range(offsets[row], offsets[row + 1]):
            new_starts[U(count)], new_ends[U(count)] = starts[U(field)], ends[U(field)]
            count += 1
        new_offsets[place + 1] = count


@kernel
def _count_filled(starts: Array, ends: Array, offsets: Array, widths: Out) -> None:
    for row in range(len(widths)):
        stop = offsets[row + 1]
        while stop > offsets[row] and starts[stop - 1] >= ends[stop - 1]:
            stop -= 1
        widths[row] = stop - offsets[row]


@kernel
def _width_range(offsets: Array) -> tuple[int, int]:
    least = most = offsets[1] - offsets[0]
    for row in range(len(offsets) - 1):
        width = offsets[U(row + 1)] - offsets[U(row)]
        least, most = min(least, width), max(most, width)
    return least, most


@kernel
def _any_byte_among(data: Array, places: Array, is_wanted: Array) -> bool:
    found = False
    for place in places:
        found |= is_wanted[data[U(place)]]
    return found
