"""Lines that cannot be read: an error, unless `max_bad_lines` leaves room for them."""

import codecs
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.messages import Flag, Message, Part, Placeholder
from raymr.columns.texts import Texts
from raymr.engine.context import Tally, current
from raymr.io.storage.files import File
from raymr.io.text.blocks import LINE_END, TextBlock, line_number, numbered_lines
from raymr.io.text.rows import Rows
from raymr.kernels.compiled import Array

COUNTER = "bad lines passed over"
HEADER = b"file\tline\ttext\n"
SHOWN_LINES = 3
SHOWN_CHARACTERS = 60

# A function gets the line's index among the lines that are rejected together.
Problem = Part | Callable[[int], Part]


@dataclass(frozen=True, order=True)
class BadLine:
    name: str
    offset: int
    file: File = field(compare=False)
    excerpt: str = field(compare=False)
    problem: Part = field(compare=False)

    @property
    def message(self) -> Message:
        """This reads the file up to the line, to learn its number."""
        number = line_number(self.file, self.offset)
        return Message(f"{self.name} line {number}: {self.excerpt} ", self.problem)


@dataclass
class BadLines:
    """Those of one input. `places` has files' paths, each with some offsets as int64 bytes."""

    count: int = 0
    first: list[BadLine] = field(default_factory=list)
    places: set[tuple[str, bytes]] = field(default_factory=set)

    def add(self, other: "BadLines") -> None:
        self.count += other.count
        self.first = sorted(self.first + other.first)[:SHOWN_LINES]
        self.places |= other.places


def reject(block: TextBlock, starts: Sequence[int] | Array, problem: Problem) -> None:
    """Count the lines that start at these places of the block as bad."""
    if not len(starts):
        return
    offsets = np.array(starts, np.int64)
    first = [
        BadLine(
            block.file.name,
            block.offset + start,
            block.file,
            _excerpt(block, start),
            problem(number) if callable(problem) else problem,
        )
        for number, start in enumerate(offsets[:SHOWN_LINES].tolist())
    ]
    place = block.file.place.path, (offsets + block.offset).tobytes()
    context = current()
    context.tally.finding(BadLines, context.source).add(BadLines(len(offsets), first, {place}))
    context.tally.counters[COUNTER] += len(offsets)


def drop_rows(rows: Rows, is_bad: Array, problem: Problem) -> Rows:
    """Reject the rows that the mask picks, and return the others."""
    if not is_bad.any():
        return rows
    reject(rows.block, rows.line_starts[is_bad], problem)
    return rows.only(~is_bad)


def first_bad_lines(tally: Tally) -> list[BadLine]:
    """The few to show to the user, out of all the run's inputs."""
    return sorted(line for found in tally.findings(BadLines) for line in found.first)[:SHOWN_LINES]


def list_bad_lines(files: Iterable[File], tally: Tally) -> Iterator[bytes]:
    """The lines of these files that were passed over, each after its file's name and its number."""
    yield HEADER
    by_path = defaultdict[str, set[int]](set)
    for found in tally.findings(BadLines):
        for path, packed in found.places:
            by_path[path].update(np.frombuffer(packed, np.int64).tolist())
    for file in files:
        if offsets := sorted(by_path.pop(file.place.path, ())):
            name = re.sub(r"[\t\r\n]", " ", file.name).encode()
            for number, line in numbered_lines(file, offsets):
                yield b"%b\t%d\t%b\n" % (name, number, line)


def check(tally: Tally, source: str, allowed: float) -> None:
    found = tally.finding(BadLines, source)
    if found.count <= allowed:
        return
    first = found.first[0].message
    if allowed:
        raise InputError(
            "More lines are bad than ", Flag("max_bad_lines", allowed), ". First, ", first
        )
    raise InputError(
        first, " Or pass over such lines with ", Flag("max_bad_lines", Placeholder("N")), "."
    )


def _excerpt(block: TextBlock, start: int) -> str:
    line = LINE_END.split(block.text[start : start + 4 * SHOWN_CHARACTERS], maxsplit=1)[0]
    text = bytes(line).decode(errors="replace")
    return repr(text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}...")


def decodable_parts(block: TextBlock) -> list[TextBlock]:
    """The block, without the lines that are not UTF-8."""
    if block.file.verbatim or block.is_ascii or _is_utf8(block):
        return [block]
    good, bad = [], []
    start = 0
    for line in re.finditer(rb"[^\r\n]*(?:\r\n|\r|\n|$)", block.text):
        try:
            codecs.utf_8_decode(line[0], "strict", True)
        except UnicodeDecodeError:
            good.append((start, line.start()))
            bad.append(line.start())
            start = line.end()
    problem = f"is not {block.file.encoding} text. Name the file's encoding with "
    reject(block, bad, Message(problem, Flag("encoding"), "."))
    return [block.part(start, stop) for start, stop in [*good, (start, block.size)] if stop > start]


def _is_utf8(block: TextBlock) -> bool:
    try:
        Texts.from_offsets(block.data, np.array([0, block.size])).to_arrow().validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
