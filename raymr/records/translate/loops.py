"""`for` loops: over all items at once, or round by round where one depends on another."""

from collections.abc import Callable
from dataclasses import dataclass

from raymr.records.translate.evaluating import Expression, Target
from raymr.records.translate.frames import Frame, Jumps, places_among
from raymr.records.translate.limits import UnknownError
from raymr.records.translate.merging import gather
from raymr.records.translate.operating import as_lists
from raymr.records.translate.values import Lists, Piece

Statement = Callable[[Frame], Frame]

# A round costs about as much as Python takes for this many items, however few rows are left in it.
ITEMS_PER_ROUND = 2000
MIN_ROUNDS = 16


@dataclass(frozen=True)
class Loop:
    """`needs_rounds` if a row may leave it early, or reads one of the `assigned` names after it."""

    items: Expression
    target: Target
    body: Statement
    otherwise: Statement
    assigned: set[str]
    needs_rounds: bool

    def __call__(self, frame: Frame) -> Frame:
        lists = as_lists(frame, self.items(frame))
        if self.needs_rounds or not self.assigned.isdisjoint(frame.variables):
            return self._round_by_round(frame, lists)
        if items := lists.flat():
            owners = lists.owners()
            inner = frame.spread(owners)
            self.target(inner, items)
            self.body(inner)
            pieces = inner.scope.yielded
            if len(pieces) > 1:
                each = gather(len(inner.scope), pieces)
                pieces = [Piece(each.owners(), each.flat())]
            frame.scope.yielded += [Piece(frame.rows[owners[rows]], new) for rows, new in pieces]
        return self.otherwise(frame)

    def _round_by_round(self, entry: Frame, lists: Lists) -> Frame:
        """Round n takes the nth item of each row that has one. The longest are left to Python."""
        frame = entry
        finished, broken = [], []
        for number in range(MIN_ROUNDS + int(lists.sizes.sum()) // ITEMS_PER_ROUND):
            places = places_among(entry.rows, frame.rows)
            has_more = lists.sizes[places] > number
            frame, done = frame.divide(has_more)
            if len(done):  # it holds this round's variables
                finished.append(done)
            if not len(frame):
                break
            frame.jumps = jumps = Jumps()
            try:
                self.target(frame, lists.items[lists.starts[places[has_more]] + number])
            except UnknownError as reason:
                frame.doubt(reason)
                break
            frame = frame.join([self.body(frame), *jumps.continued])
            broken += jumps.broken
        else:
            frame.doubt("a loop has many rounds that depend on each other")
        return entry.join([self.otherwise(entry.join(finished)), *broken])


def go_on(frame: Frame) -> Frame:
    frame.jumps.continued.append(frame)
    return frame.nobody()


def break_off(frame: Frame) -> Frame:
    frame.jumps.broken.append(frame)
    return frame.nobody()


def yield_each(frame: Frame, lists: Lists) -> None:
    if items := lists.flat():
        frame.scope.yielded.append(Piece(frame.rows[lists.owners()], items))
