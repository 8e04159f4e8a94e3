"""Deciding how a graph's text is laid out. Where two readings fit, it asks."""

import re
from dataclasses import dataclass, replace
from statistics import mode
from typing import NoReturn

from raymr.engine.errors import InputError
from raymr.io.graphs.columns import LIST_WORDS, are_whole_numbers, pick_columns, word_of
from raymr.io.graphs.foreign import refuse_foreign
from raymr.io.graphs.header import Header, find_header
from raymr.io.graphs.options import EdgeOptions
from raymr.io.graphs.separators import (
    BRACKETED,
    FULL_WIDTH,
    QUOTED,
    Separators,
    choose_separators,
    look_like_lists,
    narrow,
)
from raymr.io.tables.layout import title_note
from raymr.io.text.head import Head, Row, is_number, plain, separated
from raymr.io.text.rows import SPACES, Dialect

ANY_WIDTH = 2**62
EMPTY_OR_RULE = re.compile(r'[\s,;|"]*|(?=.*[-=]{3})[-=+|:\s]*')
KONECT_BANNER = re.compile(r"\s*%\s*(sym|asym|bip)\b")
# NetworkX ends each edge with its attributes: `A B {'weight': 3}`.
ATTRIBUTES = re.compile(r"([^\s,{]+[\s,][^\s,{]+)[\s,]\{.*\}")
# A list as Python or JSON prints it, `A: ['B', 'C']`, and what makes it a plain one.
PRINTED_LIST = re.compile(r'([^\t,;|\[]+[\t:,;|>] *|[^\s,]+ )"?\[[^\[]*\]"?')
LIST_MARKS = (
    ("', '", ","),
    ("', ", ","),
    (", '", ","),
    ("['", ""),
    ("']", ""),
    ("[", ""),
    ("]", ""),
)


@dataclass(frozen=True)
class Layout:
    """A row gives an edge from the first of `columns` to each other, or else is a list."""

    description: str
    dialect: Dialect
    skip: int = 0
    columns: tuple[int, ...] = ()
    width: int = ANY_WIDTH
    foreign: bytes = b""  # bytes that no name held at the file's start, and that hint at a list
    brackets: str = ""  # the pair around each row, as in `<A, B>`
    aligned: bool = False  # several tabs separate as one does
    listed: bool = False  # the second column holds a list, with commas
    names: tuple[str, ...] = ()
    numbered: bool = False  # its names are whole numbers, so `7.0` is 7


def choose_layout(head: Head, options: EdgeOptions, weights_allowed: bool) -> Layout:
    options = replace(options, delimiter=options.delimiter or head.delimiter)
    lines = [x for x in head.lines(options.comments) if not EMPTY_OR_RULE.fullmatch(x.fields[0])]
    if not lines:
        return Layout("no edges", plain(SPACES), head.end)
    if not options.layout:
        refuse_foreign(head)
    header = find_header(head, lines, options)
    names, body = header.names, lines[header.lines :]
    texts = [line.fields[0] for line in body or lines[-1:]]
    if has_attributes := all(map(ATTRIBUTES.fullmatch, texts)):
        texts = [ATTRIBUTES.sub(r"\1", text) for text in texts]
    if has_attributes or KONECT_BANNER.match(head.above):
        options = replace(options, layout=options.layout or "edges")
    printed = _are_printed_lists(texts)
    texts = [QUOTED.sub("Q", narrow(text)) for text in texts]
    brackets = _brackets(texts)

    asked = _settled_layout(options, names, brackets, printed)
    separators = _separators(texts, options.delimiter, asked, header)
    dialect = _dialect(separators, options.comments)
    if printed and asked == "lists":
        dialect = replace(dialect, aliases=LIST_MARKS + dialect.aliases)
    rows = [row for row in head.rows(dialect) if body and row.offset >= body[0].offset]
    marked = separators.first != separators.rest
    if marked and not asked and (separators.rival or _singular_header(names)):
        _ask_about_separators(head, rows, separators)

    note = ", header" * bool(names) + title_note(header.titles)
    layout = Layout(note, dialect, head.skip_to(body), (0, 1), brackets=brackets)
    if not marked and _are_quoted_lists(head, rows, asked):
        return replace(layout, description=f"owners and quoted lists{note}", listed=True)
    if not (marked or options.layout or options.wanted_columns) and _aligned(dialect, names, rows):
        return _as_edges(head, replace(layout, aligned=True), 2, [*filter(None, names)], options)
    lists = asked == "lists" or marked
    if lists or (not asked and _are_lists(head, rows, options, weights_allowed)):
        description = f"lists like {f'A{separators.first}B{separators.rest}C'!r}{note}"
        numbered = are_whole_numbers((name for row in rows for name in row.fields), options.missing)
        return Layout(
            description, dialect, layout.skip, foreign=_foreign_to_owners(rows), numbered=numbered
        )
    width = max(2, len(names) or mode([len(row.filled) for row in rows] or [2]))
    return _as_edges(head, layout, width, names, options)


def _as_edges(
    head: Head, layout: Layout, width: int, names: list[str], options: EdgeOptions
) -> Layout:
    """Add the columns, and what later rows are held to."""
    separator = layout.dialect.first
    description = f"{separated(separator)} edges{layout.description}"
    if names or options.wanted_columns:
        numbered = names or [str(number + 1) for number in range(width)]
        columns = pick_columns(head.file.name, numbered, options.wanted_columns)
        layout = replace(layout, columns=tuple(columns), names=tuple(names))
        description += ", columns " + " and ".join(numbered[column] for column in columns)
    if not (options.layout or names or "," in separator or re.search(b',|"', head.block.text)):
        layout = replace(layout, foreign=b",")
    unquoted = QUOTED.sub("", bytes(head.block.text).decode(errors="replace"))
    if narrow(unquoted) == unquoted:  # so a full-width comma is part of a name
        layout = replace(layout, dialect=replace(layout.dialect, aliases=()))
    rows = [row.fields for row in head.rows(layout.dialect) if row.offset >= layout.skip]
    ends = (row[number] for row in rows for number in layout.columns if row[number:])
    layout = replace(layout, numbered=are_whole_numbers(ends, options.missing))
    return replace(layout, description=description, width=ANY_WIDTH if options.layout else width)


def _are_printed_lists(texts: list[str]) -> bool:
    several = any("," in text.partition("[")[2] for text in texts)
    return several and all(map(PRINTED_LIST.fullmatch, texts))


def _brackets(texts: list[str]) -> str:
    rows = [BRACKETED.fullmatch(text) for text in texts]
    return rows[0][1][0] + rows[0][1][-1] if rows[0] and all(rows) else ""


def _settled_layout(
    options: EdgeOptions, names: list[str], brackets: str, printed: bool
) -> str | None:
    """Edges or lists, if that is clear before the separators are."""
    if options.layout:
        return options.layout
    if options.wanted_columns or brackets or len(names) > 2:
        return "edges"
    return "lists" if printed or (len(names) == 2 and word_of(names[1]) in LIST_WORDS) else None


def _separators(
    texts: list[str], delimiter: str | None, layout: str | None, header: Header
) -> Separators:
    given = plain(delimiter).first if delimiter else None
    found = choose_separators(texts, layout, given or header.separator)
    if given is None:
        return found
    fits = given in (found.first.strip(), found.first) or (
        layout == "lists" and given == found.rest
    )
    return found._replace(rival=None) if fits else Separators(given, given)


def _dialect(separators: Separators, comments: bool) -> Dialect:
    first, rest, _ = separators
    if rest == SPACES and first not in (SPACES, ","):
        # The first lists may just be too short to show their commas.
        return Dialect(
            first, rest, comments=comments, aliases=(("：", ":"), ("，", " "), (",", " "))
        )
    aliases = tuple(pair for pair in FULL_WIDTH.items() if pair[1] in first + rest)
    return Dialect(first, rest, comments=comments, aliases=aliases)


def _singular_header(names: list[str]) -> bool:
    return bool(names) and word_of(names[-1]) in ("parent", "father", "mother")


def _aligned(dialect: Dialect, names: list[str], rows: list[Row]) -> bool:
    """Two columns, lined up with as many tabs as it takes."""
    gaps = any("" in row.filled and len(row.filled) > 2 for row in rows)
    pairs = all(sum(map(bool, row.fields)) <= 2 for row in rows)
    two_names = not names or (names[0] and sum(map(bool, names)) == 2)
    return bool(dialect.first == "\t" and gaps and pairs and two_names)


def _are_quoted_lists(head: Head, rows: list[Row], asked: str | None) -> bool:
    """`A,"B,C"`, which is how a spreadsheet saves both a list and a name with a comma."""
    quoted = [row for row in rows if "," in "".join(row.fields[1:])]
    if asked == "edges" or not quoted or any(len(row.filled) > 2 for row in rows):
        return False
    lists = [[row.fields[0], *map(str.strip, row.fields[1].split(","))] for row in quoted]
    if not asked and look_like_lists(lists, [row.fields[0] for row in rows]):
        _ask_about_list(head, quoted[0], lists[0], quoted[0].fields)
    return asked == "lists"


def _are_lists(head: Head, rows: list[Row], options: EdgeOptions, weights_allowed: bool) -> bool:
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
        owned_once = 2 * len({row.fields[0] for row in rows}) > len(rows)  # unlike `e 1 2`
        if 2 * widths.count(2) <= len(rows) and owned_once and not padded_weights:
            return True
        if options.allowed_bad_lines and 2 * widths.count(2) > len(rows) and not padded_weights:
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


def _foreign_to_owners(rows: list[Row]) -> bytes:
    """What an owner can hold only if the line lacks the separator after the owner."""
    return bytes(byte for byte in b", \t" if not any(chr(byte) in row.fields[0] for row in rows))


def _ask_about_separators(head: Head, rows: list[Row], separators: Separators) -> NoReturn:
    row = max(rows, key=lambda row: len(row.filled))
    separator = separators.rival or separators.first
    rival = head.rows(_dialect(Separators(separator, separator), comments=False))
    ends = next(other.fields for other in rival if other.offset == row.offset)
    _ask_about_list(head, row, [row.fields[0], *row.filled[1:]], ends)


def _ask_about_list(head: Head, row: Row, names: list[str], ends: list[str]) -> NoReturn:
    raise InputError(
        f"{head.place(row)} could be {names[0]:.40}'s list of {names[1:]!r:.100}, or the "
        f"edge {' -> '.join(ends[:2]):.100}. Pass --layout lists or --layout edges."
    )
