"""Which separators the lines of a graph file use."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from raymr.io.text.head import is_number
from raymr.io.text.rows import SPACES

HARD = "\t;|,"  # where several are in every line, the later ones are more likely part of a name
FULL_WIDTH = {"，": ",", "：": ":"}
QUOTED = re.compile(r'"((?:[^"]|"")*)"')
BRACKETED = re.compile(r"(<[^<>]*>|\([^()]*\)|\[[^\[\]]*\]),?")  # a whole row, such as `<A, B>`


class Separators(NamedTuple):
    """`first` follows a line's first name and `rest` the others. If they differ, it is a list.

    `rival` is the separator of a reading as edges that fits as well.
    """

    first: str
    rest: str
    rival: str | None = None


def narrow(line: str) -> str:
    """A full-width comma is typed with no space after it, since it looks as if it had one."""
    return line.replace("，", ", ").replace("：", ":")


def choose_separators(lines: Sequence[str], layout: str | None, hint: str = "") -> Separators:
    """`lines` are trimmed, with quoted names blanked out. The header's separator is the `hint`."""
    may_be_lists = layout != "edges"
    if may_be_lists and (marked := _marked_lists(lines)):
        return marked
    if _most(lines, _has_arrow):
        return Separators("->", "->")
    divided = [line for line in lines if re.search(rf"[\s{HARD}]", line)]
    hard = max(HARD, key=lambda s: (sum(s in line for line in divided), s == hint))
    if may_be_lists and hard == "," and (lists := _space_then_commas(divided)):
        return lists
    if (
        not _most(divided, lambda line: hard in line)
        or (hard == "\t" and _ragged_tabs(divided))
        or ((hard == "," or not may_be_lists) and _spaced_numbers(divided))
    ):
        return Separators(SPACES, SPACES)
    rows = [[field.strip() for field in line.rstrip(hard).split(hard)] for line in lines]
    if may_be_lists and max(map(len, rows)) == 2:
        return _list_in_second_field(rows, hard, lines, layout) or Separators(hard, hard)
    return Separators(hard, hard)


def _has_arrow(line: str) -> bool:
    return bool(re.match(r"[^\t,]*->", line))


def _spaced_numbers(lines: Sequence[str]) -> bool:
    """`1 2 0,5` or `1<TAB>2 5`: two ends and more columns, not a name that holds spaces."""
    numbers = all(re.fullmatch(r"\d+\s+\d+(\s+[-+.,\de]+)*", line) for line in lines)
    return numbers and any(" " in line for line in lines)


def _most(items: Sequence[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(item)) for item in items) > len(items)


def _marked_lists(lines: Sequence[str]) -> Separators | None:
    """`A -> B C`, `A: B, C` or `A:B,C`."""
    if _most(lines, _has_arrow):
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
        return Separators(marker, rest, SPACES if all(len(x.split()) == 2 for x in lines) else None)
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
    lists = [line for line in lines if "," in line]
    if not lists or not all(re.fullmatch(r"[^\s,]+\s+[^\s,]+(\s*,\s*[^\s,]*)*", x) for x in lines):
        return None
    rows = [line.replace(",", " ").split() for line in lines]
    could_be_names = all(line.count(",") == 1 for line in lines) and not look_like_lists(rows)
    return Separators(SPACES, ",", "," if could_be_names else None)


def _ragged_tabs(lines: Sequence[str]) -> bool:
    """Typed by hand, with tabs in some lines and spaces in others."""
    some_without = any("\t" not in line for line in lines)
    return some_without and not any(re.search(r"\t.*\S +\S|\S +\S.*\t|,", x) for x in lines)


def _list_in_second_field(
    rows: Sequence[list[str]], hard: str, lines: Sequence[str], layout: str | None
) -> Separators | None:
    """`A<TAB>B,C`, `A,B;C` or `A, B C`, unless the owners show that names hold such characters."""
    owners, seconds = [row[0] for row in rows], [row[1] for row in rows if row[1:]]
    if hard != "," and any("," in second for second in seconds):
        return None if any("," in owner for owner in owners) else Separators(hard, ",")
    for inner in ";|".replace(hard, ""):
        lists = [[row[0], *row[1].split(inner)] for row in rows if inner in row[-1] and row[1:]]
        if lists and (layout or look_like_lists(lists, owners)):
            return Separators(hard, inner)
    if any(" " in owner for owner in owners) or not any(" " in second for second in seconds):
        return None
    words = [" ".join(row).split() for row in rows]
    loose_comma = hard == "," and _most(lines, lambda line: ", " in line)
    if layout or _all_numbers(words) or (loose_comma and _most(seconds, lambda s: " " in s)):
        return Separators(hard, SPACES)
    if look_like_lists([row for row in words if len(row) > 2], owners):
        return Separators(hard, SPACES, None if loose_comma else hard)
    return Separators(hard, SPACES, hard) if loose_comma else None


def _all_numbers(rows: Sequence[list[str]]) -> bool:
    return all(is_number(word) for row in rows for word in row)


def look_like_lists(rows: Sequence[list[str]], owners: Sequence[str] = ()) -> bool:
    """The words are numbers, or many of those listed own a list too."""
    known = set(owners) or {row[0] for row in rows}
    listed = [word for row in rows for word in row[1:]]
    return _all_numbers(rows) or 3 * sum(word in known for word in listed) >= len(listed)
