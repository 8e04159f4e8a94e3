"""Telling a graph file's titles and header from its rows, before its separators are known."""

import re
from statistics import mode
from typing import NamedTuple, NoReturn

from raymr.engine.errors import InputError
from raymr.io.graphs.columns import known_columns
from raymr.io.graphs.options import EdgeOptions
from raymr.io.graphs.separators import BRACKETED, HARD, QUOTED, narrow
from raymr.io.text.head import MAX_TITLE_LINES, Head, Row, find_column, is_number, plain
from raymr.io.text.rows import SPACES


class Header(NamedTuple):
    titles: int
    names: list[str]  # empty if there is no header
    separator: str = ""

    @property
    def lines(self) -> int:
        return self.titles + bool(self.names)


class Cut(NamedTuple):
    """A line cut on its own: rough, but enough to tell a header from a row."""

    line: Row
    cells: list[str]
    separator: str


def find_header(head: Head, lines: list[Row], options: EdgeOptions) -> Header:
    if options.header is False:
        return Header(0, [])
    cuts = [_cut(line, options.delimiter) for line in lines]
    wanted = [name for name in options.wanted_columns if not name.isdecimal()]
    number = _by_names(head, cuts, wanted, options.header)
    if number is None and (number := _above_numbers(head, cuts, options.header)) is not None:
        widths = [len(cut.cells) for cut in cuts[number + 1 :]]
        width = len(_names(head, cuts[number:]))
        if width < 2 or not min(widths) <= width <= max(widths):
            return Header(number + 1, [])
    if number is None and not (options.header or wanted or _has_row_numbers(head, cuts)):
        return Header(0, [])
    number = number or 0
    names = _names(head, cuts[number:])
    labels = [cut.cells[0] for cut in cuts[number + 1 :]]
    if len(labels) > 2 and names[1 : len(labels) + 1] == labels and not options.wanted_columns:
        raise InputError(
            f"{head.place(lines[number])} names the columns as the rows are named, like an "
            "adjacency matrix. Save it as edges, or name an edge's ends with --columns A,B."
        )
    return Header(number, names, cuts[number].separator)


def _cut(line: Row, delimiter: str | None) -> Cut:
    text = narrow(line.fields[0])
    if BRACKETED.fullmatch(text):
        text = text.rstrip(",")[1:-1]
    text = QUOTED.sub(lambda name: re.sub(rf"[ {HARD}]", "_", name[1]), text)
    given = plain(delimiter).first if delimiter else None
    separator = given or next((s for s in (*HARD, "->", ":") if s in text), SPACES)
    text = text.rstrip(HARD)
    if all(map(is_number, words := re.split(rf"(?:[\s{HARD}:]|->)+", text))):
        return Cut(line, words, separator)
    cells = text.split(None if separator == SPACES else separator)
    return Cut(line, [cell.strip() for cell in cells] or [""], separator)


def _names(head: Head, cuts: list[Cut]) -> list[str]:
    """The first line's cells, as names for the columns of the others."""
    header, *body = cuts
    return head.names(
        Row(header.line.offset, header.cells), [Row(c.line.offset, c.cells) for c in body]
    )


def _by_names(head: Head, cuts: list[Cut], wanted: list[str], certain: bool | None) -> int | None:
    """The line that holds the wanted column names, or else known ones."""
    for number, (_, cells, _) in enumerate(cuts[: MAX_TITLE_LINES + 1]):
        named = all(find_column(name, cells) is not None for name in wanted)
        if not (named if wanted else known_columns(cells)):
            continue
        if certain:
            return number
        # `u v` and `user1 user2` are everyday edges too.
        letters = max(map(len, cells)) == 1
        numbered = all(re.fullmatch(r"\w+(\d|[AB])", cell) for cell in cells[:2])
        nodes = not wanted and (letters or numbered) and _named_elsewhere(cuts, cells)
        if (numbered and nodes) or (letters and _rows_above(cuts, number, any_width=True)):
            continue
        if nodes or _rows_above(cuts, number):
            _ask(head, cuts, number)
        return number
    return None


def _named_elsewhere(cuts: list[Cut], names: list[str]) -> bool:
    others = " ".join(cut.line.fields[0] for cut in cuts if cut.cells != names)
    return not set(names).isdisjoint(re.findall(r"\w+", others))


def _above_numbers(head: Head, cuts: list[Cut], certain: bool | None) -> int | None:
    """The last line of text, if the ends below it are all numbers, or a further column is."""
    start = next((n for n, cut in enumerate(cuts) if any(map(is_number, cut.cells))), 0)
    if not 0 < start <= MAX_TITLE_LINES + 1:
        return None
    width, rows = len(cuts[start - 1].cells), [cut.cells for cut in cuts[start:]]
    ends = all(is_number(cell) for row in rows for cell in row[:2] if cell)
    further = all(len(row) == width for row in rows) and any(
        all(is_number(row[n]) for row in rows) for n in range(2, width)
    )
    if not ends and not further:
        return None
    if not certain and _rows_above(cuts, start - 1):
        _ask(head, cuts, start - 1)
    return start - 1


def _has_row_numbers(head: Head, cuts: list[Cut]) -> bool:
    names = _names(head, cuts)
    return len(names) > 2 and not names[0] and all(is_number(cut.cells[0]) for cut in cuts[1:])


def _rows_above(cuts: list[Cut], number: int, any_width: bool = False) -> bool:
    """Whether a line above this one is written like those below, and so may be no title."""
    below = cuts[number + 1 :] or cuts[number:]
    width = mode(len(cut.cells) for cut in below)
    spaced = mode(cut.separator for cut in below) == SPACES
    return any(
        (any_width or len(cut.cells) == width > 1) and all(cut.cells[:2])
        for cut in cuts[:number]
        if spaced or cut.separator != SPACES
    )


def _ask(head: Head, cuts: list[Cut], number: int) -> NoReturn:
    line = cuts[number].line
    titles = f" under {number} title line{'s' * (number > 1)}" if number else ""
    raise InputError(
        f"{head.place(line)}: {line.fields[0]!r:.60} could be a header{titles}, "
        "or an edge like the others. Pass --header or --no-header."
    )
