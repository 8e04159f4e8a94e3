"""Running a piece of the input as columns and its doubtful rows as Python, in the input's order."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import length_hint
from typing import NamedTuple, Protocol, Self

import numpy as np

from raymr.base.errors import RaymrError
from raymr.base.units import MB
from raymr.engine.context import current
from raymr.kernels.compiled import Array
from raymr.records.chunk import Records
from raymr.records.copies import Copier
from raymr.records.objects import Objects
from raymr.records.translate.chunks import as_records
from raymr.records.translate.frames import Frame, Ledger
from raymr.records.translate.limits import TooLargeError, UnknownError, effort, new_effort
from raymr.records.translate.values import Piece
from raymr.records.user_code import HowCalled, Shipped

# Python is the faster for fewer values, and a small job then loads no kernels.
MIN_VALUES = 200
# One huge record does not make all later pieces smaller than this.
ENOUGH_VALUES = 4000
# Python takes as long to collect a result as to make this many values.
COLLECTING_COST = 2
# After so many pieces in a row that gained nothing, a task leaves the rest to Python.
MAX_FAILURES = 3
MAX_REDONE_BYTES = 1 * MB
TOO_FEW = "a piece of the input was too small to gain"
NO_GAIN = "most of its values become Python objects anyway"
TOO_LARGE = "its columns would not fit the memory"

# Some results in a row: a column where their types allow it.
Stretch = Records | Iterable[object]


class Work(Protocol):
    """Steps with some records, or a reducer with some groups. Each of those is a row."""

    @property
    def values(self) -> int:
        """The number of records, or of the values in all groups."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> Self: ...

    def as_columns(self, frame: Frame) -> Piece:
        """The results in order, with the row that each came from."""

    def in_python(self) -> Iterator[Stretch]: ...

    def redo(self, rows: Array, progress: Iterator[int]) -> Iterable[object]:
        """The results of these rows in Python. It takes from `progress` as it begins each row."""


class Outcome(NamedTuple):
    """The results of the rows that are not in doubt, and the row of each."""

    records: Records | list[object]
    origins: Array
    doubtful: Array


class Runner:
    """Serves one task. It goes by counts and never by time, so a repeat gives the same chunks."""

    def __init__(self, functions: Sequence[Shipped]) -> None:
        self._functions = functions
        self._failures: list[str] = []  # the reasons, of the pieces since the last that gained
        self._most_values = math.inf

    def results(self, work: Work) -> Iterator[Stretch]:
        current().stop_if_cancelled()
        try:
            outcome = self._attempt(work)
        except TooLargeError:
            if work.values >= 2 * MIN_VALUES and len(work) > 1:
                yield from self.results(work[: len(work) // 2])
                yield from self.results(work[len(work) // 2 :])
                return
            self._failures.append(TOO_LARGE)
            outcome = self._leave_to_python(work, TOO_LARGE)
        if outcome is None:
            yield from work.in_python()
        elif len(outcome.doubtful):
            yield from _interleave(outcome, work)
        else:
            yield outcome.records

    def _attempt(self, work: Work) -> Outcome | None:
        if len(self._failures) >= MAX_FAILURES:
            return self._leave_to_python(work, self._failures[-1])
        if work.values < MIN_VALUES:
            return self._leave_to_python(work, TOO_FEW)
        if work.values > self._most_values and len(work) > 1:
            raise TooLargeError
        ledger = Ledger(len(work))
        try:
            with new_effort() as spent, np.errstate(all="ignore"):
                outcome = _run(work, ledger)
        except TooLargeError:
            self._most_values = max(work.values - 1, ENOUGH_VALUES)
            raise
        except (UnknownError, RecursionError) as reason:
            self._failures.append(str(reason))
            return self._leave_to_python(work, str(reason))
        if spent.boxed > spent.spared:
            self._failures.append(NO_GAIN)
        else:
            self._failures.clear()
        _add_to_counters(ledger)
        self._note(len(work) - len(outcome.doubtful), +ledger.reasons)
        return outcome

    def _leave_to_python(self, work: Work, reason: str) -> Outcome | None:
        self._note(0, {reason: len(work)})
        return None

    def _note(self, as_columns: int, in_python: Mapping[str, int]) -> None:
        for function in self._functions:
            called = current().tally.finding(HowCalled, function.key)
            called.as_columns += as_columns
            called.in_python.update(in_python)


def _run(work: Work, ledger: Ledger) -> Outcome:
    frame = ledger.first_frame()
    try:
        origins, value = work.as_columns(frame)
    except UnknownError as reason:
        frame.doubt(reason)
    doubtful = np.flatnonzero(ledger.in_doubt)
    if 2 * len(doubtful) > len(work):
        ((commonest, _),) = ledger.reasons.most_common(1)
        raise UnknownError(commonest)
    if len(doubtful):
        sure = np.flatnonzero(~ledger.in_doubt[origins])
        origins, value = origins[sure], value[sure]
    records = as_records(value)
    effort().spared += work.values
    if isinstance(records, Records):
        effort().spared += COLLECTING_COST * len(records)
    return Outcome(records, origins, doubtful)


def _add_to_counters(ledger: Ledger) -> None:
    for name, origins, amounts in ledger.counts:
        if sure := amounts[~ledger.in_doubt[origins]].tolist():
            current().count(name, sum(sure))


def _interleave(outcome: Outcome, work: Work) -> Iterator[Stretch]:
    """Python's results are held only a megabyte at a time, since one row may have any number."""
    records, origins, doubtful = outcome
    unread = iter(doubtful.tolist())
    rows: list[int] = []
    redone: list[object] = []
    done = size = 0

    def row_in_hand() -> int:
        return doubtful.item(-length_hint(unread) - 1)

    def up_to(row: int) -> Stretch:
        nonlocal done, size
        part = slice(done, int(origins.searchsorted(row)))
        stretch = _insert(records[part], origins[part].searchsorted(rows), redone)
        done, size = part.stop, 0
        rows.clear()
        redone.clear()
        return stretch

    try:
        for record, record_size in map(Copier().copy, work.redo(doubtful, unread)):
            rows.append(row_in_hand())
            redone.append(record)
            size += record_size
            if size > MAX_REDONE_BYTES:
                yield up_to(row_in_hand())
    except RaymrError:
        yield up_to(row_in_hand())  # that may be enough for a limit, as it could be in Python
        raise
    yield up_to(len(work))


def _insert(records: Records | list[object], places: Array, extra: list[object]) -> Stretch:
    if not extra:
        return records
    order = np.insert(np.arange(len(records)), places, len(records) + np.arange(len(extra)))
    if isinstance(records, Records):
        column = Objects.plain(extra)
        if column and column.shape == records.column().shape:
            return Records.of_column(Objects.concat([records.column(), column])[order])
        records = records.records()
    return list(map([*records, *extra].__getitem__, order.tolist()))
