"""Deciding how a graph's text is laid out. Where two readings fit, it asks."""

import re
from dataclasses import dataclass, replace
from statistics import mode
from typing import NoReturn

from raymr.engine.errors import InputError
from raymr.io.fields import SPACES, Dialect
from raymr.io.graphs.columns import LIST_WORDS, known_columns, pick_columns, word_of
from raymr.io.graphs.options import EdgeOptions
from raymr.io.graphs.separators import FULL_WIDTH, HARD, Separators, choose_separators
from raymr.io.head import MAX_TITLE_LINES, Head, Row, find_column, is_number, plain, separated
from raymr.io.tables import title_note

ANY_WIDTH = 2**62


@dataclass(frozen=True)
class Layout:
    """A row gives an edge from the first of `columns` to each other, or else is a list."""

    description: str
    dialect: Dialect
    skip: int = 0
    columns: tuple[int, ...] = ()
    width: int = ANY_WIDTH
    foreign: bytes = b""  # bytes that no name held at the file's start, and that hint at a list
    brackets: bool = False  # `<A, B>`
    aligned: bool = False  # several tabs separate as one does
    listed: bool = False  # the second column holds a list, with commas


def choose_layout(head: Head, options: EdgeOptions, weights_allowed: bool) -> Layout:
    lines = [line for line in head.lines(options.comments) if line.fields[0].strip(HARD + ' "')]
    if not lines:
        return Layout("no edges", plain(SPACES), head.end)
    titles, names = _header(head, lines, options)
    body = lines[titles + bool(names) :]
    texts = [_blank_quotes(line.fields[0]) for line in body or lines[-1:]]
    brackets = all(re.fullmatch(r"<.*>", text) for text in texts)
    has_list_column = len(names) == 2 and word_of(names[1]) in LIST_WORDS
    as_edges = brackets or options.wanted_columns or len(names) > 2
    asked = options.layout or ("edges" if as_edges else "lists" if has_list_column else None)
    separators = _separators(texts, options.delimiter, asked)
    dialect = _dialect(separators, texts, options.comments)
    rows = [row for row in head.rows(dialect) if body and row.offset >= body[0].offset]
    note = ", header" * bool(names) + title_note(titles)
    marked = separators.first != separators.rest
    if marked and not asked and (separators.rival or _singular_header(names)):
        _ask_about_separators(head, rows, separators)

    width = max(2, len(names) or mode([len(row.filled) for row in rows] or [2]))
    layout = Layout("", dialect, head.skip_to(body), (0, 1), width, brackets=brackets)
    quoted_lists = all(len(row.filled) <= 2 for row in rows) and any(
        "," in "".join(row.fields[1:]) for row in rows
    )
    if asked == "lists" and not marked and quoted_lists:
        return replace(layout, description=f"owners and quoted lists{note}", listed=True)
    if not asked and not marked and not names and _aligned(dialect, rows):
        layout = replace(layout, aligned=True, width=2)
    elif (
        marked
        or asked == "lists"
        or (not asked and _are_lists(head, rows, names, options, weights_allowed))
    ):
        description = f"lists like {_spelled(separators)}{note}"
        return Layout(description, dialect, layout.skip, foreign=_foreign_to_owners(rows, dialect))

    if names or options.wanted_columns:
        numbered = names or [str(number + 1) for number in range(width)]
        columns = pick_columns(head.file.name, numbered, options.wanted_columns)
        layout = replace(layout, columns=tuple(columns), width=len(numbered))
        note += ", columns " + " and ".join(numbered[column] for column in columns)
    if options.layout:
        layout = replace(layout, width=ANY_WIDTH)
    elif not names and "," not in dialect.first and not re.search(b',|"', head.block.text):
        layout = replace(layout, foreign=b",")
    return replace(layout, description=f"{separated(dialect.first)} edges{note}")


def _blank_quotes(line: str) -> str:
    return re.sub(r'"(?:[^"]|"")*"', "Q", line.translate(str.maketrans(FULL_WIDTH)))


def _separators(texts: list[str], delimiter: str | None, layout: str | None) -> Separators:
    found = choose_separators(texts, layout)
    if delimiter is None:
        return found
    given = plain(delimiter).first
    fits = given in (found.first.strip(), found.first) or (
        layout == "lists" and given == found.rest
    )
    return found._replace(rival=None) if fits else Separators(given, given)


def _dialect(separators: Separators, texts: list[str], comments: bool) -> Dialect:
    first, rest, _ = separators
    if rest == SPACES and first not in (SPACES, ","):
        # The first lists may just be too short to show their commas.
        return Dialect(
            first, rest, comments=comments, aliases=(("：", ":"), ("，", " "), (",", " "))
        )
    aliases = tuple(pair for pair in FULL_WIDTH.items() if pair[1] in first + rest)
    return Dialect(first, rest, comments=comments, aliases=aliases)


def _header(head: Head, lines: list[Row], options: EdgeOptions) -> tuple[int, list[str]]:
    """The number of title lines, and the column names if there are any."""
    if options.header is False:
        return 0, []
    wanted = [name for name in options.wanted_columns if not name.isdecimal()]
    table = [_cells(line.fields[0], options.delimiter) for line in lines]
    usual = len(table[-1])
    for number, cells in enumerate(table[: MAX_TITLE_LINES + 1]):
        named = all(find_column(name, cells) is not None for name in wanted)
        if named if wanted else known_columns(cells):
            if options.header or all(len(title) != usual for title in table[:number]):
                return number, cells
            if max(map(len, cells)) > 1:  # `u v` is an everyday edge
                _ask_about_header(head, lines[number], number)
    texts = next((n for n, cells in enumerate(table) if any(map(is_number, cells))), 0)
    if 0 < texts <= MAX_TITLE_LINES + 1 and _numbers_below(table[texts - 1], table[texts:]):
        if not options.header and any(len(title) == usual for title in table[: texts - 1]):
            _ask_about_header(head, lines[texts - 1], texts - 1)
        cells = table[texts - 1]
        fits = len(cells) > 1 and any(len(cells) >= len(row) for row in table[texts:])
        return (
            (texts - 1, cells)
            if fits and len(cells) <= max(map(len, table[texts:]))
            else (texts, [])
        )
    has_index = len(table[0]) > 2 and not table[0][0] and all(is_number(r[0]) for r in table[1:])
    return (0, table[0]) if options.header or wanted or has_index else (0, [])


def _cells(line: str, delimiter: str | None) -> list[str]:
    """A rough cut, enough to tell a header from a row."""
    line = (
        line.translate(str.maketrans(FULL_WIDTH)).rstrip(HARD).removeprefix("<").removesuffix(">")
    )
    line = re.sub(r'"((?:[^"]|"")*)"', lambda name: re.sub(rf"[ {HARD}]", "_", name[1]), line)
    if all(map(is_number, words := re.split(rf"(?:[\s{HARD}:]|->)+", line))):
        return words
    given = plain(delimiter).first if delimiter else None
    separator = given or next((s for s in (*HARD, "->", ":") if s in line), SPACES)
    return [cell.strip() for cell in line.split(None if separator == SPACES else separator)]


def _numbers_below(names: list[str], rows: list[list[str]]) -> bool:
    """The ends are numbers all the way down, or a further column is."""
    if all(is_number(cell) for row in rows for cell in row[:2] if cell):
        return True
    alike = all(len(row) == len(names) for row in rows)
    return alike and any(all(is_number(row[n]) for row in rows) for n in range(2, len(names)))


def _singular_header(names: list[str]) -> bool:
    return bool(names) and word_of(names[-1]) in ("parent", "father", "mother")


def _aligned(dialect: Dialect, rows: list[Row]) -> bool:
    gaps = any("" in row.filled and len(row.filled) > 2 for row in rows)
    return dialect.first == "\t" and gaps and all(sum(map(bool, row.fields)) <= 2 for row in rows)


def _are_lists(
    head: Head, rows: list[Row], names: list[str], options: EdgeOptions, weights_allowed: bool
) -> bool:
    """For rows with one separator throughout."""
    widths = [max(len(row.filled), min(len(row.fields), 2)) for row in rows]
    odd = next((row for row, width in zip(rows, widths, strict=True) if width != 2), None)
    if odd is None:
        return False
    if max(widths) == 1:
        raise InputError(
            f"{head.place(odd)}: {odd.fields[0]!r:.60} is one name, but an edge has two. "
            "Name what separates them with --delimiter."
        )
    if len(set(widths)) > 1:
        padded_weights = max(widths) == 3 and all(len(row.fields) == 3 for row in rows)
        if 2 * widths.count(2) <= len(rows) and not padded_weights:
            return True
        if options.max_bad_lines and not padded_weights:
            return False
    elif re.search(r"^\s*%", head.above, re.MULTILINE) or (
        weights_allowed and all(is_number(field) for row in rows for field in row.filled)
    ):
        return False
    owner, *listed = odd.filled or [""]
    as_edge = f"the edge {owner} -> {listed[0]} with more columns" if listed else "half an edge"
    raise InputError(
        f"{head.place(odd)} could be {as_edge:.100}, or {owner:.40}'s list of {listed!r:.100}. "
        "Mend the line, or pass --layout edges or --layout lists."
    )


def _foreign_to_owners(rows: list[Row], dialect: Dialect) -> bytes:
    """What an owner can hold only if the line lacks the separator after the owner."""
    return bytes(byte for byte in b", \t" if not any(chr(byte) in row.fields[0] for row in rows))


def _spelled(separators: Separators) -> str:
    first, rest, _ = separators
    return repr(f"A{first}B{rest}C")


def _ask_about_separators(head: Head, rows: list[Row], separators: Separators) -> NoReturn:
    row = max(rows, key=lambda row: len(row.filled))
    rival = head.rows(plain(separators.rival or separators.first))
    ends = next(other.fields for other in rival if other.offset == row.offset)
    raise InputError(
        f"{head.place(row)} could be {row.fields[0]:.40}'s list of {row.filled[1:]!r:.100}, or the "
        f"edge {' -> '.join(ends[:2]):.100}. Pass --layout lists or --layout edges."
    )


def _ask_about_header(head: Head, line: Row, above: int) -> NoReturn:
    raise InputError(
        f"{head.place(line)}: {line.fields[0]!r:.60} could be a header under {above} title lines, "
        "or an edge like those above it. Pass --header or --no-header."
    )
