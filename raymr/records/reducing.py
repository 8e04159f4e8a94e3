"""Calling a reducer for each key, with values that it can read only during that call."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from raymr.base.errors import InputError
from raymr.base.units import KB
from raymr.columns.batch import Batch
from raymr.engine.context import current, timed
from raymr.records.blaming import show
from raymr.records.copies import Copier
from raymr.records.held import to_the_end
from raymr.records.pairs import Collect, Yields
from raymr.records.user_code import Shipped

C = TypeVar("C")

# Values become Python objects this much at a time, since those take many times the room.
PIECE_BYTES = 128 * KB

# Gives the records for a key and its values.
OnEachKey = Callable[[object, Iterator[Any]], Iterable[object]]
Adapt = Callable[[Shipped], OnEachKey]


class Groups(NamedTuple):
    """Key i has `values[offsets[i] : offsets[i + 1]]`.

    The last key goes on in the next piece if its `last` equals that one's `first`.
    """

    keys: Sequence[object]
    offsets: list[int]
    values: list[Any]
    first: object
    last: object


class Stale:
    def __iter__(self) -> Iterator[object]:
        raise InputError(
            "A key's values were read after its reducer had moved on. "
            "To keep or yield them, make a copy first: list(values)."
        )


STALE = Stale()


class Calls:
    """The records that `reducer` gives for the groups. `key` is the one in hand.

    A reducer's values are a chain over a list of runs, which costs no Python code for each value.
    After the call, the run is emptied and `STALE` is put behind it, so a late reader gets an error.
    """

    def __init__(self, reducer: OnEachKey, pieces: Iterator[Groups]) -> None:
        self._reducer = reducer
        self._pieces = pieces
        self._piece = next(pieces, None)
        self._keys_done = 0  # of that piece
        self._last_run: list[object] = []
        self.key: object = None

    def __iter__(self) -> Iterator[object]:
        reducer = self._reducer
        flatten = chain.from_iterable
        runs: list[Iterable[object]]
        while self._piece:
            current().stop_if_cancelled()
            keys, offsets, values, _, _ = self._piece
            done = self._keys_done
            groups = zip(keys[done:-1], offsets[done:], offsets[done + 1 :], strict=False)
            for key, start, stop in groups:
                self.key = key
                run = values[start:stop]
                runs = [run]
                yield from reducer(key, flatten(runs))
                run.clear()
                runs.append(STALE)
            # Only the last key's values may go on in further pieces.
            self.key = keys[-1]
            self._last_run = values[offsets[-2] :]
            further_runs = self._further_runs()
            runs = [self._last_run, flatten(further_runs)]
            yield from reducer(self.key, flatten(runs))
            for _ in further_runs:  # the reducer may have left some unread
                pass
            self._last_run.clear()
            runs.append(STALE)

    def _further_runs(self) -> Iterator[list[object]]:
        """Moves on to the piece with the next key. Each run empties the one before it."""
        while self._piece:
            last = self._piece.last
            self._piece = next(self._pieces, None)
            self._keys_done = 0
            if not self._piece or self._piece.first != last:
                return
            self._keys_done = 1
            self._last_run.clear()
            self._last_run = self._piece.values[: self._piece.offsets[1]]
            yield self._last_run
            if len(self._piece.keys) > 1:
                return


def as_generator(function: Shipped) -> OnEachKey:
    reducer = function.generator()
    guard = function.guard
    if not guard:
        return reducer
    copier = Copier()

    def guarded(key: object, values: Iterator[object]) -> Iterable[object]:
        try:
            return to_the_end(copier, reducer(key, values))
        except Exception as failure:
            guard.pass_over("key", key, failure)
            return ()

    return guarded


def as_fold(function: Shipped) -> OnEachKey:
    """For `reduce_by_key`, whose function takes two values."""
    fold = function.start()

    def reducer(key: object, values: Iterator[object]) -> list[object]:
        return [(key, reduce(fold, values))]

    return reducer


def from_zero(new_zero: Shipped, add: Shipped) -> OnEachKey:
    """For `aggregate_by_key`, each of whose totals begins as a copy of the same value."""
    zero = new_zero.start()
    fold = add.start()

    def reducer(key: object, values: Iterator[object]) -> list[object]:
        return [(key, reduce(fold, values, zero()))]

    return reducer


def reduce_groups(
    function: Shipped,
    adapt: Adapt,
    group: Callable[[Iterable[Batch]], Iterator[Groups]],
    chunks: Iterable[Batch],
) -> Yields:
    def run(collect: Collect[C]) -> Iterator[C]:
        # All shards are read here, before the user's code can be blamed for losing one.
        calls = Calls(adapt(function), timed("kernel", group(chunks)))
        with function.blamed(lambda: f"on the key {show(calls.key)}"):
            yield from timed(function.activity, collect(calls))
        with function.blamed(lambda: "as it was flushed"):
            yield from collect(function.flush())

    return Yields(run)
