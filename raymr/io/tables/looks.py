"""Whether a column of text looks like numbers, so that its order as text would mislead."""

import re
from dataclasses import dataclass

from raymr.columns.texts import Texts
from raymr.io.tables.numbers import TRIAL_ROWS, matches
from raymr.io.text.numerals import DRESSED, REAL_OR_NOT_FINITE

CODE = r"\+?[0-9A-Za-z]+"
DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class Looks:
    count: int = 0
    like_numbers: int = 0
    first: str = ""
    first_odd: str = ""  # the first value that is no plain number
    are_codes: bool = True  # of one width, as postcodes are, which order rightly

    @classmethod
    def of(cls, values: Texts, are_numbers: bool) -> "Looks":
        """None of the values may be missing."""
        count = len(values)
        if not count:
            return cls()
        sample = values[:TRIAL_ROWS].tolist() + values[:: count // TRIAL_ROWS + 1].tolist()
        first = sample[0]
        if not any(map(DIGIT.search, sample)):
            return cls(count, 0, first, first, are_codes=False)
        lengths = values.lengths
        are_codes = bool(lengths.min() == lengths.max() and matches(CODE, values.to_arrow()).all())
        if are_numbers:
            return cls(count, count, first, "", are_codes)
        text = values.to_arrow()
        odd = values[~matches(REAL_OR_NOT_FINITE, text)][:1].tolist()
        return cls(count, int(matches(DRESSED, text).sum()), first, "".join(odd), are_codes)

    def __or__(self, other: "Looks") -> "Looks":
        if not (self.count and other.count):
            return self if self.count else other
        return Looks(
            self.count + other.count,
            self.like_numbers + other.like_numbers,
            self.first,
            self.first_odd or other.first_odd,
            self.are_codes and other.are_codes and len(self.first) == len(other.first),
        )

    @property
    def doubtful_value(self) -> str | None:
        """A value to show, if most look like numbers."""
        is_doubtful = 2 * self.like_numbers > self.count and not self.are_codes
        return self.first_odd or self.first if is_doubtful else None
