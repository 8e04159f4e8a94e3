"""Lines that cannot be read: an error, unless --max-bad-lines leaves room for them."""

import codecs
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.texts import Texts
from raymr.engine.context import MAX_NOTES, Tally, current
from raymr.io.storage.files import File
from raymr.io.text.blocks import LINE_END, TextBlock, line_number, numbered_lines
from raymr.kernels.compiled import Array

COUNTER = "bad lines passed over"
PLACES = "places of bad lines"
SHOWN_CHARACTERS = 60


@dataclass(frozen=True, order=True)
class BadLine:
    name: str
    offset: int
    file: File = field(compare=False)
    problem: str = field(compare=False)

    def __str__(self) -> str:
        return f"{self.name} line {line_number(self.file, self.offset)}: {self.problem}"


def reject(
    block: TextBlock, starts: Sequence[int] | Array, problem: str | Callable[[int], str]
) -> None:
    """Count the lines at these places of the block as bad. A function gets a line's index."""
    if not len(offsets := np.array(starts, np.int64)):
        return
    tally, source, notes = current().tally, current().source, []
    for number, start in enumerate(offsets[:MAX_NOTES].tolist()):
        text = (
            f"{show_line(block, start)} {problem if isinstance(problem, str) else problem(number)}"
        )
        notes.append(BadLine(block.file.name, block.offset + start, block.file, text))
    tally.notes = sorted(tally.notes + notes)[:MAX_NOTES]
    tally.seen[source] = {min([*tally.seen[source], *notes])}
    tally.counters[COUNTER] += len(offsets)
    tally.totals[f"{COUNTER} {source}"] += len(offsets)
    tally.see(PLACES, (block.file.place.path, (offsets + block.offset).tobytes()))


def listed(tally: Tally, files: Iterable[File]) -> Iterator[bytes]:
    """The lines of these files that were passed over, each after its file's name and its number."""
    found = defaultdict[str, set[int]](set)
    for path, offsets in tally.seen[PLACES]:
        found[path].update(np.frombuffer(offsets, np.int64).tolist())
    for file in files:
        if offsets := sorted(found.pop(file.place.path, ())):
            name = re.sub(r"[\t\r\n]", " ", file.name).encode()
            yield from (b"%b\t%d\t%b\n" % (name, *own) for own in numbered_lines(file, offsets))


def check(tally: Tally, source: str, allowed: float) -> None:
    if tally.totals[f"{COUNTER} {source}"] > allowed:
        first = min(tally.seen[source])
        if allowed:
            raise InputError(f"More lines are bad than --max-bad-lines {allowed}. First, {first}")
        raise InputError(f"{first} Or pass over such lines with --max-bad-lines N.")


def show_line(block: TextBlock, start: int) -> str:
    line = LINE_END.split(block.text[start : start + 4 * SHOWN_CHARACTERS], maxsplit=1)[0]
    text = bytes(line).decode(errors="replace")
    return repr(text[:SHOWN_CHARACTERS] + "..." * (len(text) > SHOWN_CHARACTERS))


def decodable(block: TextBlock) -> list[TextBlock]:
    """The block, without the lines that are not UTF-8."""
    if block.file.verbatim or block.is_ascii or _is_utf8(block):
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
    return [block.part(start, stop) for start, stop in [*good, (start, block.size)] if stop > start]


def _is_utf8(block: TextBlock) -> bool:
    try:
        Texts.from_offsets(block.data, np.array([0, block.size])).to_arrow().validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
