"""Adjacency lists, in which one mark may follow the owner and another separate the names."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from raymr.io.text.numerals import is_number
from raymr.io.text.rows import SPACES, Dialect
from raymr.io.text.sniffer import QUOTED

FULL_WIDTH = {"，": ",", "：": ":"}
# A list as Python or JSON prints it, `A: ['B', 'C']`, and what makes it a plain one.
PRINTED_LIST = re.compile(r'([^\t,;|\[]+[\t:,;|>] *|[^\s,]+ )"?\[[^\[]*\]"?')
PRINTED_MARKS = (
    *((mark, ",") for mark in ("', '", "', ", ", '")),
    *((mark, "") for mark in ("['", "']", "[", "]")),
)


class Separators(NamedTuple):
    """`first` follows the owner. `rival` is the separator of a reading as edges that fits too."""

    first: str
    rest: str
    rival: str | None = None

    def dialect(self, lines: Sequence[str]) -> Dialect:
        names_hold_commas = any("," in line or "，" in line for line in lines)
        if self.rest == SPACES and self.first not in (SPACES, ",") and not names_hold_commas:
            # The first lists may just be too short to show their commas.
            return Dialect(self.first, SPACES, aliases=(("：", ":"), ("，", " "), (",", " ")))
        aliases = tuple(pair for pair in FULL_WIDTH.items() if pair[1] in self.first + self.rest)
        return Dialect(self.first, self.rest, aliases=aliases)


def are_printed_lists(lines: Sequence[str]) -> bool:
    has_several = any("," in line.partition("[")[2] for line in lines)
    return has_several and all(map(PRINTED_LIST.fullmatch, lines))


def list_separators(lines: Sequence[str], delimiter: str, is_sure: bool) -> Separators | None:
    """None if the sniffed delimiter is the only separator. If it `is_sure`, these are lists."""
    # A full-width comma is typed with no space after it, since it looks as if it had one.
    lines = [QUOTED.sub("Q", line.replace("，", ", ").replace("：", ":")) for line in lines]
    if marked := _marked_lists(lines):
        return marked
    if delimiter in (",", SPACES) and (spaced := _space_then_commas(lines)):
        return spaced
    rows = [[*map(str.strip, line.rstrip(delimiter).split(delimiter))] for line in lines]
    if delimiter == SPACES or max(map(len, rows)) != 2:
        return None
    return _list_in_second_field(rows, delimiter, lines, is_sure)


def _most(items: Sequence[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(item)) for item in items) > len(items)


def _marked_lists(lines: Sequence[str]) -> Separators | None:
    """`A -> B C`, `A: B, C` or `A:B,C`."""
    if _most(lines, lambda line: re.match(r"[^\t,]*->", line)):
        marker = "->"
    elif _most(lines, lambda line: re.match(r"[^\t,;|]*:(\s|$)", line)):
        marker = ":" if all(line.count(":") <= 1 for line in lines) else ": "
    elif _colons_follow_owners(lines) and not _colons_in_names(lines):
        marker = ":"
    else:
        return None
    owners, _, lists = zip(*(line.partition(marker) for line in lines), strict=True)
    spaced_owners = any(" " in owner.strip() for owner in owners)
    rest = next((s for s in ",;|" if any(s in items for items in lists)), None)
    rest = rest or ("," if spaced_owners else SPACES)
    # `u:1 2` and `u:2 3` may well be edges from names that share a prefix.
    tight = marker == ":" and not any(re.search(r":(\s|$)|\s:", line) for line in lines)
    pairs = all(len(line.split(None if rest == SPACES else rest)) == 2 for line in lines)
    doubtful = tight and pairs and 2 * len(set(owners)) <= len(owners)
    if tight and rest == "," and spaced_owners and not any("," in line for line in lines):
        are_two_words = all(len(line.split()) == 2 for line in lines)
        return Separators(marker, rest, SPACES if are_two_words else None)
    return Separators(marker, rest, rest if doubtful else None)


def _colons_follow_owners(lines: Sequence[str]) -> bool:
    one_each = all(re.fullmatch(r"[^:,\t]+:(?!//)[^:\t]*", line) for line in lines)
    return (one_each and any("," in line for line in lines)) or _most(lines, _colon_follows_owner)


def _colon_follows_owner(line: str) -> bool:
    """The first word holds one more colon than the others."""
    first, *others = re.split(r"\s*[,;|]\s*" if re.search("[,;|]", line) else r"\s+", line)
    spaced_owner = re.fullmatch(r"[^:\t]* [^:\t]*:[^:\t]* [^:\t]*", line)
    more = first.count(":") > max((other.count(":") for other in others), default=0)
    return bool(spaced_owner or (more and re.match(r"[^:\t]*:(?!//|:)[^\t]*$", line)))


def _colons_in_names(lines: Sequence[str]) -> bool:
    """A first word, colon and all, turns up again further along a line."""
    words = [re.split(r"[\s,;|]+", line) for line in lines]
    firsts = {first for first, *_ in words if ":" in first}
    return any(word in firsts for _, *others in words for word in others)


def _space_then_commas(lines: Sequence[str]) -> Separators | None:
    """`A B,C`."""
    lines = [line for line in lines if re.search(r"[\s,]", line)]
    are_lists = all(re.fullmatch(r"[^\s,]+\s+[^\s,]+(\s*,\s*[^\s,]*)*", line) for line in lines)
    if not are_lists or not any("," in line for line in lines):
        return None
    rows = [line.replace(",", " ").split() for line in lines]
    could_be_names = all(line.count(",") == 1 for line in lines) and not look_like_lists(rows)
    return Separators(SPACES, ",", "," if could_be_names else None)


def _list_in_second_field(
    rows: Sequence[list[str]], outer: str, lines: Sequence[str], is_sure: bool
) -> Separators | None:
    """`A<TAB>B,C`, `A,B;C` or `A, B C`, unless the owners show that names hold such characters."""
    owners, seconds = [row[0] for row in rows], [row[1] for row in rows if row[1:]]
    if outer != "," and any("," in second for second in seconds):
        return None if any("," in owner for owner in owners) else Separators(outer, ",")
    for inner in ";|".replace(outer, ""):
        lists = [[row[0], *row[1].split(inner)] for row in rows if inner in row[-1] and row[1:]]
        if lists and (is_sure or look_like_lists(lists, owners)):
            return Separators(outer, inner)
        if len(lists) > 1 and not any(inner in owner for owner in owners):
            return Separators(outer, inner, outer)
    if any(" " in owner for owner in owners) or not any(" " in second for second in seconds):
        return None
    words = [" ".join(row).split() for row in rows]
    loose_comma = outer == "," and _most(lines, lambda line: ", " in line)
    if is_sure or _all_numbers(words) or (loose_comma and _most(seconds, lambda s: " " in s)):
        return Separators(outer, SPACES)
    if look_like_lists([row for row in words if len(row) > 2], owners):
        return Separators(outer, SPACES, None if loose_comma else outer)
    return Separators(outer, SPACES, outer) if loose_comma else None


def _all_numbers(rows: Sequence[list[str]]) -> bool:
    return all(is_number(word) for row in rows for word in row)


def look_like_lists(rows: Sequence[list[str]], owners: Sequence[str] = ()) -> bool:
    """The words are numbers, or many of those listed own a list too."""
    known = set(owners) or {row[0] for row in rows}
    listed = [word for row in rows for word in row[1:]]
    return _all_numbers(rows) or 3 * sum(word in known for word in listed) >= len(listed)
