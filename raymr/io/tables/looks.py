"""Whether a column of text looks like numbers, so that its order as text would mislead."""

import re
from dataclasses import dataclass

from raymr.columns.texts import Texts
from raymr.io.tables.numbers import REAL, TRIAL_ROWS, UNITS, matches

DIGITS = (
    r"([0-9]+([,' \xa0][0-9]{3})*([.,][0-9]*)?|[0-9]*(\.[0-9]{3})*[.,][0-9]+)([eE][+-]?[0-9]+)?"
)
# Such as `$9.50`, `(3)`, `12%`, `<5` or `12 kg`.
NUMBER_LIKE = rf"[-+−(<>~]?[{UNITS}]? ?[-+−]?{DIGITS}( ?[{UNITS}]| [a-z]{{1,3}})?[-)]?"  # noqa: RUF001
CODE = r"\+?[0-9A-Za-z]+"
DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class Looks:
    count: int = 0
    like_numbers: int = 0
    first: str = ""
    first_odd: str = ""  # that is no plain number
    are_codes: bool = True  # of one width, as postcodes are, which order rightly

    @classmethod
    def of(cls, values: Texts, are_numbers: bool) -> "Looks":
        """For values of which none is missing."""
        if not (count := len(values)):
            return cls()
        first, *others = values[:TRIAL_ROWS].tolist()
        if not any(
            map(DIGIT.search, [first, *others, *values[:: count // TRIAL_ROWS + 1].tolist()])
        ):
            return cls(count, 0, first, first, are_codes=False)
        lengths = values.lengths
        are_codes = lengths.min() == lengths.max() and matches(CODE, values.to_arrow()).all()
        if are_numbers:
            return cls(count, count, first, "", bool(are_codes))
        text = values.to_arrow()
        odd = values[~matches(REAL, text)][:1].tolist()
        return cls(
            count, int(matches(NUMBER_LIKE, text).sum()), first, "".join(odd), bool(are_codes)
        )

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
