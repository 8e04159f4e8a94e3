"""The methods of compiled regular expressions, and of their matches."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from raymr.columns import matcher
from raymr.columns.matcher import Found, Mode
from raymr.kernels.compiled import Array
from raymr.records.translate.limits import effort, take_room
from raymr.records.translate.operations import text
from raymr.records.translate.values import (
    Bools,
    Guarded,
    Lists,
    Nullable,
    Rows,
    Strs,
    Tuples,
    Value,
)

Pattern = re.Pattern


FIRST_MATCH = {
    re.Pattern.search: Mode(),
    re.Pattern.match: Mode(from_start=True),
    re.Pattern.fullmatch: Mode(from_start=True, to_end=True),
}


@dataclass(frozen=True, eq=False)
class Matches(Value):
    """What `method(pattern, subject)` gives. Group g lies between the marks 2g and 2g + 1."""

    method: Callable[..., Any]
    pattern: re.Pattern[str]
    subjects: Strs
    marks: Array
    kind: ClassVar = re.Match

    def __len__(self) -> int:
        return len(self.marks)

    def __getitem__(self, rows: Rows) -> "Matches":
        marks = self.marks[rows] if isinstance(rows, slice) else self.marks.take(rows, axis=0)
        return replace(self, subjects=self.subjects[rows], marks=marks)

    def tolist(self) -> list[Any]:
        effort().boxed += len(self) * (self.pattern.groups + 2)
        return [self.method(self.pattern, subject) for subject in self.subjects.tolist()]

    def is_like(self, other: Value) -> bool:
        return (
            isinstance(other, Matches)
            and (other.method, other.pattern) == (self.method, self.pattern)
            and other.subjects.texts.data is self.subjects.texts.data
        )

    def followed_by(self, others: list[Any]) -> "Matches":
        parts = [self, *others]
        subjects = self.subjects.followed_by([other.subjects for other in others])
        return replace(self, subjects=subjects, marks=np.concatenate([m.marks for m in parts]))


def _find(pattern: Pattern, subjects: Strs, mode: Mode) -> Found | None:
    program = matcher.program_for(pattern)
    if not program or (mode.every and not program.least_length):
        return None
    # An eighth of the marks' size, as few of their rows are used.
    take_room(2 * program.most_matches(subjects.texts, mode) * (pattern.groups + 1))
    effort().spared += len(subjects) * (pattern.groups + 2)
    return program.find(subjects.texts, mode)


def first_match(method: Callable[..., Any]) -> Callable[[Pattern, Strs], Guarded | None]:
    def form(pattern: Pattern, subjects: Strs) -> Guarded | None:
        found = _find(pattern, subjects, FIRST_MATCH[method])
        if not found:
            return None
        missing = np.diff(found.offsets) == 0
        matches = Matches(method, pattern, subjects[np.flatnonzero(~missing)], found.marks)
        if missing.any() and len(matches):
            matches = matches[found.offsets[:-1].clip(max=len(matches) - 1)]
        return Guarded(Nullable.of(matches, missing), found.unsure)

    return form


def _spans(subjects: Strs, marks: Array, number: int) -> Strs:
    """A group that took no part is empty."""
    return subjects.between(marks[:, 2 * number].clip(0), marks[:, 2 * number + 1].clip(0))


def whole_match(matches: Matches) -> Strs:
    return _spans(matches.subjects, matches.marks, 0)


def group(matches: Matches, name: int | str) -> Value | None:
    number = matches.pattern.groupindex.get(name, -1) if isinstance(name, str) else name
    if not 0 <= number <= matches.pattern.groups:
        return None
    is_unset = matches.marks[:, 2 * number] == matcher.UNSET
    return Nullable.of(_spans(matches.subjects, matches.marks, number), is_unset)


def groups(matches: Matches) -> Tuples | None:
    fields = [group(matches, number + 1) for number in range(matches.pattern.groups)]
    return Tuples(list(filter(None, fields))) if fields else None


def is_true(matches: Matches) -> Bools:
    return Bools(np.ones(len(matches), bool))


def find_all(pattern: Pattern, subjects: Strs) -> Guarded | None:
    found = _find(pattern, subjects, Mode(every=True))
    if not found:
        return None
    numbers = range(1, pattern.groups + 1) or [0]
    fields = [_spans(subjects, found.marks, number) for number in numbers]
    items = Tuples(fields) if len(fields) > 1 else fields[0]
    return Guarded(Lists.from_offsets(items, found.offsets), found.unsure)


def _between_matches(found: Found, subjects: Strs) -> Lists:
    starts = np.insert(found.marks[:, 1], found.offsets[:-1], subjects.texts.starts)
    ends = np.insert(found.marks[:, 0], found.offsets[1:], subjects.texts.ends)
    offsets = found.offsets + np.arange(len(found.offsets))
    return Lists.from_offsets(subjects.between(starts, ends), offsets)


def split(pattern: Pattern, subjects: Strs) -> Guarded | None:
    found = _find(pattern, subjects, Mode(every=True))
    if not found or pattern.groups:
        return None
    return Guarded(_between_matches(found, subjects), found.unsure)


def substitute(pattern: Pattern, new: str, subjects: Strs) -> Guarded | None:
    found = None if "\\" in new else _find(pattern, subjects, Mode(every=True))
    joined = found and text.join(new, _between_matches(found, subjects))
    return Guarded(joined, found.unsure) if found and joined else None
