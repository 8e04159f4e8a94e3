"""Calling a reducer for each key, with values that it can read only during that call."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

from raymr.base.errors import InputError
from raymr.base.units import KB
from raymr.engine.context import current, timed
from raymr.records.pairs import Collect, Yields
from raymr.records.user_code import Shipped, show

# Values become Python objects this much at a time, since those take many times the room.
PIECE_BYTES = 128 * KB

OnEachKey = Callable[[Any, Iterator[Any]], Iterable[Any]]


class Groups(NamedTuple):
    """Key i has `values[offsets[i] : offsets[i + 1]]`.

    The last key goes on in the next piece if its `last` equals that one's `first`.
    """

    keys: list[Any]
    offsets: list[int]
    values: list[Any]
    first: Any
    last: Any


class Stale:
    def __iter__(self) -> Iterator[Any]:
        raise InputError(
            "A key's values were read after its reducer had moved on. "
            "To keep or yield them, make a copy first: list(values)."
        )


STALE = Stale()


class Calls:
    """The records that `reducer` gives for the groups. `key` is the one in hand."""

    def __init__(self, reducer: OnEachKey, pieces: Iterator[Groups]) -> None:
        self._reducer, self._pieces = reducer, pieces
        self._piece = next(pieces, None)
        self._taken = 0  # the piece's keys that are done
        self.key: Any = None

    def __iter__(self) -> Iterator[Any]:
        reducer, joined = self._reducer, chain.from_iterable
        runs: list[Iterable[Any]]
        while self._piece:
            current().stop_if_cancelled()
            (keys, offsets, values, _, _), taken = self._piece, self._taken
            for key, start, stop in zip(
                keys[taken:-1], offsets[taken:], offsets[taken + 1 :], strict=False
            ):
                self.key, runs = key, [run := values[start:stop]]
                yield from reducer(key, joined(runs))
                run.clear()
                runs.append(STALE)
            self.key, held = keys[-1], [values[offsets[-2] :]]
            rest = self._rest_of_last_key(held)
            runs = [held[0], joined(rest)]
            yield from reducer(self.key, joined(runs))
            for _ in rest:
                pass
            held[0].clear()
            runs.append(STALE)

    def _rest_of_last_key(self, held: list[list[Any]]) -> Iterator[list[Any]]:
        """Each further run empties the one before, which a late reader might still be in."""
        while piece := self._piece:
            self._piece, self._taken = next(self._pieces, None), 0
            if not self._piece or self._piece.first != piece.last:
                return
            self._taken = 1
            held[0].clear()
            held[0] = self._piece.values[: self._piece.offsets[1]]
            yield held[0]
            if len(self._piece.keys) > 1:
                return


def as_generator(function: Shipped) -> OnEachKey:
    return function.generator()


def as_fold(function: Shipped) -> OnEachKey:
    """For `reduce_by_key`, whose function takes two values."""
    fold = function.start()

    def reducer(key: Any, values: Iterator[Any]) -> Iterator[tuple[Any, Any]]:
        yield key, reduce(fold, values)

    return reducer


def reduced(
    function: Shipped,
    adapt: Callable[[Shipped], OnEachKey],
    group: Callable[[Iterable[Any]], Iterator[Groups]],
    chunks: Iterable[Any],
) -> Yields:
    def run(collect: Collect) -> Iterator[Any]:
        # All shards are read here, before the user's code can be blamed for losing one.
        calls = Calls(adapt(function), timed("kernel", group(chunks)))
        with function.blamed(lambda: f"on the key {show(calls.key)}"):
            yield from timed(function.activity, collect(calls))
        with function.blamed(lambda: "as it was flushed"):
            yield from collect(function.flush())

    return Yields(run)
