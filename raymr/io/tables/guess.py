"""What some of a column's values show of its type. Guesses merge across rows and files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import or_

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.io.tables.looks import Looks
from raymr.io.tables.numbers import INTEGERS, REALS, DecimalMark, Reading

Guesses = Mapping[str, "Guess"]

# An object's keys are data if there are more than so many, and ten times as many as it usually has.
MAX_MEMBERS, SPARSENESS = 200, 10
TYPES = {
    Reading.NOTHING: pa.null(),
    Reading.BOOL: pa.bool_(),
    Reading.UNSIGNED: pa.uint64(),
    Reading.TEXT: pa.string(),
    **dict.fromkeys(INTEGERS, pa.int64()),
    **dict.fromkeys(REALS, pa.float64()),
}


class WiderValueError(InputError):
    """A value does not fit the type that was guessed, so the files have to be surveyed."""


@dataclass(frozen=True)
class Guess:
    readings: frozenset[Reading] = frozenset(Reading)  # those that fit every value
    is_blank: bool = True  # it has not even a word such as NA
    has_bare_value: bool = False  # other than `nan` or `inf`, which are words too
    marks: frozenset[DecimalMark] = frozenset()  # of its files
    looks: Looks = Looks()  # noqa: RUF009
    total: float = 0  # only where a file may end in a row of totals
    # Only JSON has the rest. An object has `members`, and a list or a map has an `item`.
    members: Guesses = field(default_factory=dict)
    usual_keys: float = 0
    item: "Guess | None" = None

    def __or__(self, other: "Guess") -> "Guess":
        both = Guess(
            self.readings & other.readings,
            self.is_blank and other.is_blank,
            self.has_bare_value or other.has_bare_value,
            self.marks | other.marks,
            self.looks | other.looks,
            self.total + other.total,
        )
        if both.reading not in (Reading.LIST, Reading.OBJECT):
            return both
        members = merge_guesses([self.members, other.members])
        usual_keys = self.usual_keys or other.usual_keys
        items = [guess.item for guess in (self, other) if guess.item]
        if items or are_keys_data(len(members), usual_keys):
            return replace(both, item=reduce(or_, [*items, *members.values()]))
        return replace(both, members=members, usual_keys=usual_keys)

    @cached_property
    def reading(self) -> Reading:
        """The narrowest, or text if the values could be two different numbers."""
        fitting = self.readings
        if not self.has_bare_value:
            return Reading.NOTHING if self.is_blank else Reading.TEXT
        for plain in Reading.BOOL, Reading.INTEGER, Reading.UNSIGNED, Reading.LIST, Reading.OBJECT:
            if plain in fitting:
                return plain
        if Reading.REAL in fitting:
            may_be_thousands = Reading.DOTTED_INTEGER in fitting and DecimalMark.COMMA in self.marks
            return Reading.TEXT if may_be_thousands else Reading.REAL
        if Reading.COMMA_REAL in fitting:  # elsewhere, `2,3` may be a list
            return Reading.TEXT if DecimalMark.POINT in self.marks else Reading.COMMA_REAL
        if {Reading.GROUPED_REAL, Reading.DOTTED_REAL} <= fitting:
            return Reading.TEXT
        grouped = (
            Reading.GROUPED_INTEGER,
            Reading.GROUPED_REAL,
            Reading.DOTTED_INTEGER,
            Reading.DOTTED_REAL,
        )
        return next((reading for reading in grouped if reading in fitting), Reading.TEXT)

    @cached_property
    def type(self) -> pa.DataType:
        if self.reading is Reading.LIST:
            return pa.list_(self.item.type if self.item else pa.null())
        if self.reading is not Reading.OBJECT:
            return TYPES[self.reading]
        if self.item:
            return pa.map_(pa.string(), self.item.type)
        return pa.struct({name: member.type for name, member in self.members.items()})

    @property
    def doubtful_value(self) -> str | None:
        return self.looks.doubtful_value if self.reading is Reading.TEXT else None


def merge_guesses(all_guesses: Iterable[Guesses]) -> dict[str, Guess]:
    """Columns meet by name, and come in the order in which they are first met."""
    result: dict[str, Guess] = {}
    for guesses in all_guesses:
        for name, guess in guesses.items():
            result[name] = result[name] | guess if name in result else guess
    return result


def are_keys_data(keys: int, usual_keys: float, most: int = MAX_MEMBERS) -> bool:
    return keys > max(most, SPARSENESS * usual_keys)
