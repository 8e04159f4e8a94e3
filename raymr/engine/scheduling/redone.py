"""Whether work that was redone after a fault gave what it gave before."""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from raymr.engine.shuffle.mapper import Route
from raymr.engine.task import Made


class Likeness(Enum):
    SAME = auto()
    # Each chunk has the same plain values. Their order, or the pickles beside them, differ: a
    # correct job does that by going through a set, and so may a random one.
    DOUBTFUL = auto()
    DIFFERENT = auto()


def likeness(before: Sequence[Made], now: Sequence[Made]) -> Likeness:
    if len(before) != len(now) or not all(map(_are_cut_alike, before, now)):
        return Likeness.DIFFERENT
    pairs = [
        (a.checksum, b.checksum)
        for a, b in zip(before, now, strict=True)
        if a.checksum and b.checksum
    ]
    if any(a.plain != b.plain for a, b in pairs):
        return Likeness.DIFFERENT
    return Likeness.SAME if all(a.whole == b.whole for a, b in pairs) else Likeness.DOUBTFUL


def _are_cut_alike(before: Made, now: Made) -> bool:
    a, b = before.label, now.label
    if isinstance(a, Route) and isinstance(b, Route):
        return a.first == b.first and np.array_equal(a.offsets, b.offsets)
    return before.rows == now.rows
