"""The one value that changes: an iterator for each row, which knows how far it has been read."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from raymr.kernels.compiled import Array
from raymr.records.translate.limits import UnknownError
from raymr.records.translate.values import Lists, Rows, Value


@dataclass(frozen=True, eq=False)
class Iterators(Value):
    """A reducer's values, a generator or a range. Each can be read once, from its start or on.

    Selections share `lists`, whose `starts` say how far each has been read. `rows` are its rows.
    """

    lists: Lists
    rows: Array
    is_range: bool = False
    kind: ClassVar = None
    SPENT: ClassVar = -1

    @classmethod
    def over(cls, lists: Lists, is_range: bool = False) -> "Iterators":
        unshared = Lists(lists.items, lists.starts.copy(), lists.ends)
        return cls(unshared, np.arange(len(lists)), is_range)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Rows) -> "Iterators":
        chosen = self.rows[rows]
        if (chosen[1:] <= chosen[:-1]).any():
            raise UnknownError("it reads one iterator in several rounds of a loop")
        return replace(self, rows=chosen)

    def tolist(self) -> list[Any]:
        raise UnknownError("it keeps an iterator")

    def is_like(self, other: Value) -> bool:
        return False

    def unread(self) -> Lists:
        lists = self.lists[self.rows]
        if (lists.starts == self.SPENT).any():
            raise UnknownError("it reads an iterator twice")
        return lists

    def drain(self) -> Lists:
        """The reader may stop early, as `any` does, so what is left afterwards is unknown."""
        lists = self.unread()
        self.lists.starts[self.rows] = self.SPENT
        return lists
