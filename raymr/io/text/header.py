"""Telling a header from a row of data, and from the title lines above it."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from itertools import takewhile
from statistics import mode

from raymr.io.text.head import MAX_TITLE_LINES, Row
from raymr.io.text.numerals import Kind, is_value, kind_of

# So many rows show what a column holds.
JUDGED_ROWS = 40
YEAR = re.compile(r"(1[89]|2[01])\d\d")


class Verdict(Enum):
    HEADER = auto()  # words above numbers
    DATA = auto()  # numbers above numbers
    EITHER = auto()  # some of each, or numbers that could be labels
    UNKNOWN = auto()  # no column holds numbers


def column_kinds(rows: Sequence[Row]) -> list[Kind]:
    """What most of each column's values are."""
    counts = [Counter[Kind]() for _ in range(max((len(row.fields) for row in rows), default=0))]
    for row in rows[:JUDGED_ROWS]:
        for count, field in zip(counts, row.fields, strict=False):
            if (kind := kind_of(field)) is not Kind.NOTHING:
                count[kind] += 1
    return [count.most_common(1)[0][0] if count else Kind.NOTHING for count in counts]


def judge_top_row(top: Row, body: Sequence[Row], kinds: Sequence[Kind]) -> Verdict:
    """Each column of values votes: `top` has a name there, or a value like those below."""
    names = 0
    values = []
    for number, field in enumerate(top.fields):
        kind = kind_of(field)
        below = kinds[number] if number < len(kinds) else Kind.NOTHING
        if kind is Kind.NOTHING or below is Kind.WORD:
            continue
        if kind is not Kind.WORD and below in (kind, Kind.NOTHING):
            if _is_set_off(top, body, number):
                names += 1
            else:
                values.append(number)
        elif below is not Kind.NOTHING:
            names += 1
    if not values:
        return Verdict.HEADER if names else Verdict.UNKNOWN
    could_be_labels = _could_be_labels(top, body, values)
    if names > len(values) or (names and could_be_labels):
        return Verdict.HEADER
    return Verdict.EITHER if names or could_be_labels else Verdict.DATA


def _is_set_off(top: Row, body: Sequence[Row], number: int) -> bool:
    """A name such as `"2020"` is text if the numbers below, or the names beside, have no quotes."""
    is_quoted = [any(row.quoted[number : number + 1]) for row in (top, *body[:JUDGED_ROWS])]
    return is_quoted[0] and not (all(is_quoted) and all(top.quoted))


def _could_be_labels(top: Row, body: Sequence[Row], columns: Sequence[int]) -> bool:
    """Years above other numbers, pandas' 0, 1, 2, or 1, 2, 3 beside a column of row labels."""
    texts = [top.fields[number] for number in columns]
    if all(map(YEAR.fullmatch, texts)):
        below = (row.fields[number] for row in body for number in columns if row.fields[number:])
        return not all(map(YEAR.fullmatch, filter(is_value, below)))
    has_corner = columns[0] > 0
    from_zero = counts_up(texts, 0) or (texts == ["0"] and not top.fields[0])
    return from_zero or (has_corner and len(texts) > 2 and counts_up(texts, 1))


def counts_up(texts: Sequence[str], start: int) -> bool:
    return len(texts) > 1 and all(text == str(number) for number, text in enumerate(texts, start))


def count_titles(rows: Sequence[Row], is_spaced: bool) -> int:
    """The lines above the table. Between spaces, a title may have any number of words."""
    widths = [len(row.filled) for row in rows if len(row.filled) > 1]
    if not widths:
        return 0
    width = mode(reversed(widths))  # in a tie the later width wins, since titles come first
    first = rows[: min(MAX_TITLE_LINES, len(rows) - 1)]

    def is_remark(row: Row) -> bool:
        return len(row.filled) <= max(1, width // 2) or row.fields[0].startswith("# ")

    def is_prose(row: Row) -> bool:
        return not any(map(is_value, row.fields[: 2 if is_spaced else 1]))

    remarks = len(list(takewhile(is_remark, first)))
    is_table = 2 * len(widths) > len(rows) - remarks
    if remarks and is_table and _verdict_at(rows, remarks) is Verdict.HEADER:
        return remarks
    if 2 * len(widths) <= len(rows):
        return 0
    prose = list(takewhile(is_prose, first))
    if is_spaced and prose and not any(map(is_prose, rows[len(prose) :])):
        return len(prose) - 1 if len(prose[-1].filled) in (width - 1, width) else len(prose)
    lone = list(takewhile(lambda row: len(row.filled) <= 1, prose))
    is_padded = bool(lone) and len(lone[-1].fields) >= width
    if is_padded and _verdict_at(rows, len(lone)) is Verdict.DATA:
        return len(lone) - 1  # a header that names only its first column
    return len(lone)


def _verdict_at(rows: Sequence[Row], number: int) -> Verdict:
    body = rows[number + 1 :]
    return judge_top_row(rows[number], body, column_kinds(body))
