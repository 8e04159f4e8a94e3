"""The rows that are at one point of a function, and their variables."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from raymr.kernels.compiled import Array
from raymr.records.translate.limits import UnknownError
from raymr.records.translate.merging import merge
from raymr.records.translate.values import Piece, Value


class Ledger:
    """Of some records: which are in doubt and why, and what each has added to counters."""

    def __init__(self, count: int) -> None:
        self.in_doubt = np.zeros(count, bool)
        self.reasons: Counter[str] = Counter()
        self.counts: list[tuple[str, Array, Array]] = []  # a name, records and amounts

    def first_frame(self) -> "Frame":
        return Scope(self, np.arange(len(self.in_doubt))).first_frame({})


@dataclass(eq=False)
class Scope:
    """One call of a function, or the body of a loop. `origins` has the record behind each row."""

    ledger: Ledger
    origins: Array
    yielded: list[Piece] = field(default_factory=list)
    returned: list[Piece] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.origins)

    def first_frame(self, variables: dict[str, Callable[[], Value]]) -> "Frame":
        rows = np.arange(len(self))
        return Frame(self, rows, {name: Variable(rows, make) for name, make in variables.items()})


@dataclass(eq=False)
class Variable:
    """A value for some rows of a scope. Most are never read in a loop, so it is made on demand."""

    rows: Array
    make: Callable[[], Value]

    @cached_property
    def value(self) -> Value:
        return self.make()

    def at(self, rows: Array) -> Value:
        if len(rows) == len(self.rows):
            return self.value
        return self.value[places_among(self.rows, rows)]


@dataclass
class Jumps:
    """The rows that have left one round of a loop early."""

    continued: list["Frame"] = field(default_factory=list)
    broken: list["Frame"] = field(default_factory=list)


@dataclass(eq=False)
class Frame:
    """`rows` are some of the scope's, in rising order. A *place* is a position among them."""

    scope: Scope
    rows: Array
    variables: dict[str, Variable]
    jumps: Jumps = field(default_factory=Jumps)
    _selected: dict[Variable, Value] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.rows)

    def origins(self, places: Array | slice = slice(None)) -> Array:
        is_whole = len(self) == len(self.scope)
        return self.scope.origins[places if is_whole else self.rows[places]]

    def read(self, name: str) -> Value:
        if name not in self.variables:
            raise UnknownError(f"{name} may have no value")
        variable = self.variables[name]
        if variable not in self._selected:
            self._selected[variable] = variable.at(self.rows)
        return self._selected[variable]

    def assign(self, name: str, value: Value) -> None:
        self.variables[name] = Variable(self.rows, lambda: value)

    def doubt(self, reason: object, places: Array | slice = slice(None)) -> None:
        ledger = self.scope.ledger
        origins = self.origins(places)
        ledger.reasons[str(reason)] += len(np.unique(origins[~ledger.in_doubt[origins]]))
        ledger.in_doubt[origins] = True

    def at(self, places: Array | slice) -> "Frame":
        return replace(self, rows=self.rows[places], variables=dict(self.variables))

    def nobody(self) -> "Frame":
        return self.at(slice(0))

    def divide(self, mask: Array) -> tuple["Frame", "Frame"]:
        """The rows for which it is true, and the others."""
        return self.at(np.flatnonzero(mask)), self.at(np.flatnonzero(~mask))

    def call(self, arguments: dict[str, Value]) -> "Frame":
        """The same rows in a new scope, which has only these variables."""
        inner = Scope(self.scope.ledger, self.origins()).first_frame({})
        for name, value in arguments.items():
            inner.assign(name, value)
        return inner

    def spread(self, owners: Array, hidden: Collection[str] = ()) -> "Frame":
        """A new scope with a row for each of these places, which sees this frame's variables."""

        def repeated(variable: Variable) -> Value:
            return variable.at(self.rows)[owners]

        variables: dict[str, Callable[[], Value]] = {
            name: partial(repeated, variable)
            for name, variable in self.variables.items()
            if name not in hidden
        }
        return Scope(self.scope.ledger, self.origins(owners)).first_frame(variables)

    def join(self, branches: Sequence["Frame"]) -> "Frame":
        """The rows of this frame's branches, with the variables that all of those have."""
        branches = list(filter(len, branches))
        if len(branches) < 2:
            return replace(branches[0], jumps=self.jumps) if branches else self.nobody()
        rows = self.rows
        if sum(map(len, branches)) < len(self):
            rows = np.sort(np.concatenate([branch.rows for branch in branches]), kind="stable")
        joined = Frame(self.scope, rows, {}, self.jumps)
        for name in set.intersection(*(set(branch.variables) for branch in branches)):
            with suppress(UnknownError):  # then it is an error only to read the variable
                joined.variables[name] = self._join_variable(name, rows, branches)
        return joined

    def _join_variable(self, name: str, rows: Array, branches: list["Frame"]) -> Variable:
        first = branches[0].variables[name]
        if all(branch.variables[name] is first for branch in branches):
            return first
        pieces = [Piece(places_among(rows, branch.rows), branch.read(name)) for branch in branches]
        value = merge(len(rows), pieces)
        return Variable(rows, lambda: value)


def places_among(rows: Array, some: Array) -> Array:
    """Where each of `some` stands in `rows`. Both rise."""
    if not len(some) or rows[-1] == len(rows) - 1:
        return some
    if 8 * len(some) < len(rows):
        return np.searchsorted(rows, some)
    places = np.empty(rows[-1] + 1, np.int64)
    places[rows] = np.arange(len(rows))
    return places[some]
