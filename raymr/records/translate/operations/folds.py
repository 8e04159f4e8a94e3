"""Recognising a fold that only adds or compares, which takes one pass over all values.

The function is called once with `Folding` in place of its numbers, and these forms do the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from raymr.records.translate.limits import UnknownError
from raymr.records.translate.operations import lists
from raymr.records.translate.values import Guarded, Lists, Rows, Value


@dataclass(frozen=True, eq=False)
class Folding(Value):
    """Stands for a number of the first argument, of the second, or with `result`, of their fold."""

    numbers: Lists
    is_first: bool = False
    result: Guarded | None = None
    kind: ClassVar = None

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Rows) -> Value:
        raise UnknownError("it is no plain fold")

    def tolist(self) -> list[Any]:
        raise UnknownError("it is no plain fold")


def _folding(fold: Callable[[Lists], Guarded | None], is_commutative: bool) -> Callable[..., Any]:
    def form(left: Folding, right: Folding) -> Folding | None:
        is_pair = left.numbers is right.numbers and left.is_first != right.is_first
        if not is_pair or left.result or right.result or not (left.is_first or is_commutative):
            return None
        return Folding(left.numbers, result=fold(left.numbers))

    return form


add = _folding(lists.add_in_order, is_commutative=True)
# Of 0.0 and -0.0, the first argument wins.
least = _folding(lists.extreme(is_max=False), is_commutative=False)
greatest = _folding(lists.extreme(is_max=True), is_commutative=False)
