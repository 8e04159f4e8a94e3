"""Lines that cannot be read: an error, unless --max-bad-lines leaves room for them."""

import codecs
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from raymr.columns.texts import SLACK, Texts
from raymr.engine.context import MAX_NOTES, Tally, current
from raymr.engine.errors import InputError
from raymr.io.storage.files import File
from raymr.io.text.blocks import LINE_END, Block, line_number

COUNTER = "bad lines passed over"
SHOWN_CHARACTERS = 60


@dataclass(frozen=True, order=True)
class BadLine:
    name: str
    offset: int
    file: File = field(compare=False)
    problem: str = field(compare=False)

    def __str__(self) -> str:
        return f"{self.name} line {line_number(self.file, self.offset)}: {self.problem}"


def reject(block: Block, starts: Iterable[int], problem: str | Callable[[int], str]) -> None:
    """Count the lines at these places of the block as bad. A function gets a line's index."""
    tally, count = current().tally, 0
    for count, start in enumerate(starts, 1):
        if count <= MAX_NOTES:
            text = problem if isinstance(problem, str) else problem(count - 1)
            shown = f"{show_line(block, start)} {text}"
            note = BadLine(block.file.name, block.offset + int(start), block.file, shown)
            tally.notes = sorted([*tally.notes, note])[:MAX_NOTES]
    if count:
        tally.counters[COUNTER] += count


def check(tally: Tally, allowed: int) -> None:
    if tally.counters[COUNTER] > allowed:
        first = tally.notes[0]
        if allowed:
            raise InputError(f"More lines are bad than --max-bad-lines {allowed}. First, {first}")
        raise InputError(f"{first} Or pass over such lines with --max-bad-lines N.")


def show_line(block: Block, start: int) -> str:
    line = LINE_END.split(block.text[start : start + 4 * SHOWN_CHARACTERS], maxsplit=1)[0]
    text = bytes(line).decode(errors="replace")
    return repr(text[:SHOWN_CHARACTERS] + "..." * (len(text) > SHOWN_CHARACTERS))


def decodable(block: Block) -> list[Block]:
    """The block, without the lines that are not UTF-8."""
    if block.raw.isascii() or _is_utf8(block):
        return [block]
    good, bad, start = [], [], 0
    for line in re.finditer(rb"[^\r\n]*(?:\r\n|\r|\n|$)", block.text):
        try:
            codecs.utf_8_decode(line[0], "strict", True)
        except UnicodeDecodeError:
            good.append((start, line.start()))
            bad.append(line.start())
            start = line.end()
    problem = f"is not {block.file.encoding} text. Name the file's encoding with --encoding."
    reject(block, bad, problem)
    return [
        Block(block.file, block.offset + start, block.raw[start : stop + SLACK], stop - start)
        for start, stop in [*good, (start, block.size)]
        if stop > start
    ]


def _is_utf8(block: Block) -> bool:
    try:
        Texts.from_offsets(block.data, np.array([0, block.size])).to_arrow().validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
