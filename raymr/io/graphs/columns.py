"""Which columns of a table hold the ends of its edges."""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.io.graphs.options import EdgeOptions, WeightedEdgeOptions
from raymr.io.text.head import require_column
from raymr.io.text.numerals import MISSING, WHOLE_ID

# Words for an edge's first end, and patterns for its other ends. A header holds some of each.
FAMILIES = [
    ("child name person id", r"parent\d* parents father mother"),
    ("source src", "target dst dest destination"),
    ("from", "to"),
    ("u", "v"),
    ("user person name id", r"friend\d* friends friendlist"),
    ("node vertex", "neighbor neighbors neighbour neighbours"),
    ("follower", "followee"),
    *((f"{word}1 {word}a", f"{word}2 {word}b") for word in ("node", "user", "person", "vertex")),
    ("id1", "id2"),
    ("friend1", "friend2"),
]
LIST_WORDS = {"parents", "friends", "friendlist", "neighbors", "neighbours"}
INDEX_WORDS = {"", "unnamed:0", "indexlevel0"}
# Columns that describe an edge, and are never one of its ends.
ATTRIBUTE_WORDS = {"weight", "distance", "cost", "count", "rating", "time", "timestamp", "date"}
NO_NAME = re.compile(r"(column_)?\d+")
NAME_THE_ENDS = Flag("columns", "A,B")


def word_of(name: str) -> str:
    """`Parent (name)`, `parent_id` and `ParentNodeId` are all `parent`."""
    word = re.sub(r"[\s_\-.():]", "", name.casefold())
    return re.sub(r"(?<=.)(?:node)?(?:id|name)?$", "", word, count=1)


def known_columns(names: Sequence[str]) -> tuple[list[int], list[int]] | None:
    """The candidates for the first end, and the other ends, if these are known column names."""
    words = [word_of(name) for name in names]
    for firsts, others in FAMILIES:
        first = [n for n, word in enumerate(words) if word in firsts.split()]
        rest = [n for n, word in enumerate(words) if re.fullmatch(others.replace(" ", "|"), word)]
        if first and rest:
            return [n for n in first if words[n] == firsts.split()[0]] or first, rest
    return None


def pick_columns(place: str, names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The first end's column, then one for each edge that a row gives."""
    if wanted:
        return [require_column(place, name, names) for name in wanted]
    if known := known_columns(names):
        first, rest = known
        kinds = [word_of(names[n]) for n in rest]
        if len(first) == 1 and len(set(kinds)) == len(kinds):
            return first + rest
    else:
        usable = [n for n, name in enumerate(names) if word_of(name) not in INDEX_WORDS]
        if len(usable) > 2:
            usable = [n for n in usable if word_of(names[n]) not in ATTRIBUTE_WORDS]
        if len(usable) == 2:
            return usable
    raise InputError(
        f"{place} has the columns {list(names)!r:.300}. "
        "Name the two that hold an edge's ends, with ",
        NAME_THE_ENDS,
        ".",
    )


class EdgeColumns(NamedTuple):
    ends: list[int]
    weight: int | None
    has_unused_weights: bool

    @property
    def all(self) -> list[int]:
        """The weight comes last."""
        return self.ends if self.weight is None else [*self.ends, self.weight]


def pick_edge_columns(place: str, names: Sequence[str], options: EdgeOptions) -> EdgeColumns:
    if not options.weight_column:
        ends = pick_columns(place, names, options.wanted_columns)
        unused = {word_of(name) for number, name in enumerate(names) if number not in ends}
        takes_weights = isinstance(options, WeightedEdgeOptions)
        return EdgeColumns(ends, None, takes_weights and "weight" in unused)
    weight = require_column(place, options.weight_column, names)
    ends = _ends_beside(weight, place, names, options.wanted_columns)
    if weight in ends:
        raise InputError(
            Flag("weight"),
            f" names {names[weight]!r}, which holds an edge's end. Columns count from 1. If other "
            "columns hold the ends, name them with ",
            NAME_THE_ENDS,
            ".",
        )
    return EdgeColumns(ends, weight, has_unused_weights=False)


def _ends_beside(weight: int, place: str, names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Those that the graph has without weights, if it has any."""
    if not wanted and all(map(NO_NAME.fullmatch, names)):
        return [0, 1]
    try:
        return pick_columns(place, names, wanted)
    except InputError:
        others = [number for number in range(len(names)) if number != weight]
        return [others[n] for n in pick_columns(place, [names[n] for n in others], wanted)]


def require_same_ends(files: Iterable[tuple[str, Sequence[str], Sequence[str]]]) -> None:
    """A file with its columns in another order would have its edges turned round.

    Each item has a file's name, its columns, and the names of those that hold the ends and weights.
    """
    distinct = {(tuple(names), tuple(ends)): file for file, names, ends in files if names}
    for ((names, ends), file), ((others, other_ends), other) in combinations(distinct.items(), 2):
        moved = any(end in other_ends and other_ends.index(end) != n for n, end in enumerate(ends))
        if (set(ends) != set(other_ends) and set(names) == set(others)) or (
            moved and ends[0] != other_ends[0]
        ):
            raise InputError(
                f"{file} has the columns {list(names)!r:.150}, but {other} has "
                f"{list(others)!r:.150}. Name an edge's ends with ",
                NAME_THE_ENDS,
                ", and any weight by its name.",
            )


def are_whole_numbers(names: Iterable[str], missing: str | None) -> bool:
    """They may be written as floats, which pandas makes of the ids in a column with gaps."""
    return all(map(WHOLE_ID.fullmatch, set(names) - {"", "nan", "NaN", missing, *MISSING}))
