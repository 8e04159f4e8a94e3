"""`reduce_by_key`'s function over each key's values, from the first to the last."""

from contextlib import suppress

import numpy as np

from raymr.records.translate.evaluating import Call
from raymr.records.translate.frames import Frame, Ledger
from raymr.records.translate.limits import UnknownError
from raymr.records.translate.loops import Loop
from raymr.records.translate.merging import merge
from raymr.records.translate.operations.folds import Folding
from raymr.records.translate.values import Floats, Ints, Lists, Piece, Tuples, Value


def fold(call: Call, frame: Frame, values: Lists) -> Value:
    """No list is empty."""
    with suppress(UnknownError):
        return _in_one_pass(call, frame, values)

    def step(frame: Frame) -> Frame:
        frame.assign("total", call(frame, [frame.read("total"), frame.read("value")]))
        return frame

    start = frame.call({"total": values.items[values.starts]})
    loop = Loop(
        items=lambda _: Lists(values.items, values.starts + 1, values.ends),
        target=lambda frame, value: frame.assign("value", value),
        body=step,
        otherwise=lambda frame: frame,
        assigned={"total"},
        needs_rounds=True,
    )
    end = loop(start)
    if not len(end):
        raise UnknownError("every key has many values")
    return merge(len(frame), [Piece(end.rows, end.read("total"))])


def _in_one_pass(call: Call, frame: Frame, values: Lists) -> Value:
    """It raises unless the function gives, for each number, that number's own sum or extreme."""
    first = _stand_ins(values)
    trial = Ledger(len(frame))
    result = call(trial.first_frame(), [first, _as_second(first)])
    if trial.in_doubt.any() or trial.counts:
        raise UnknownError
    unsure = np.zeros(len(frame), bool)
    totals = _totals(first, result, unsure)
    frame.doubt("a total is very large, or no number", np.flatnonzero(unsure))
    return totals


def _stand_ins(values: Lists) -> Value:
    items = values.items
    if isinstance(items, Tuples):
        fields = (Lists(field, values.starts, values.ends) for field in items.fields)
        return Tuples(list(map(_stand_ins, fields)), items.cls)
    if not isinstance(items, Ints | Floats):
        raise UnknownError
    return Folding(values, is_first=True)


def _as_second(first: Value) -> Value:
    if isinstance(first, Tuples):
        return Tuples(list(map(_as_second, first.fields)), first.cls)
    assert isinstance(first, Folding)
    return Folding(first.numbers)


def _totals(first: Value, result: Value, unsure: np.ndarray) -> Value:
    if isinstance(first, Tuples) and isinstance(result, Tuples) and first.is_like(result):
        pairs = zip(first.fields, result.fields, strict=True)
        return Tuples([_totals(*pair, unsure) for pair in pairs], first.cls)
    if not (isinstance(first, Folding) and isinstance(result, Folding)):
        raise UnknownError
    if result.numbers is not first.numbers or not result.result:
        raise UnknownError
    totals, is_unsure = result.result
    unsure |= is_unsure
    return totals[np.where(is_unsure, is_unsure.argmin(), np.arange(len(totals)))]
