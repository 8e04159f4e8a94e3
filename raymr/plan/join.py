"""Joining two tables."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.io.tables.parquet import Bounded
from raymr.plan.facts import Facts, OrderNeed, Partitioning
from raymr.plan.node import Names, Node, Ready, frozen
from raymr.tables import join
from raymr.tables.join import LEFT, RIGHT
from raymr.tables.join_tasks import Side, join_tasks


@frozen
class Join(Node):
    how: str
    keys: tuple[tuple[str, ...], ...]
    suffix: str

    needs_columns = True

    def __str__(self) -> str:
        on = ", ".join(a if a == b else f"{a} = {b}" for a, b in zip(*self.keys, strict=True))
        way = "by shuffle" if self.how == "outer" else "by shuffle, or broadcast if a side is small"
        return f"{self.how} join on {on}, {way}"

    @cached_property
    def checked(self) -> join.Join:
        schemas = [
            pa.schema(dict.fromkeys(keys, pa.null())) if own.facts.is_blank else own.facts.schema
            for own, keys in zip(self.inputs, self.keys, strict=True)
        ]
        return join.Join(self.how, schemas, self.keys, self.suffix)

    def derive(self) -> Facts:
        sides = [own.facts for own in self.inputs]
        if any(side.schema is None for side in sides):
            return Facts(typed=all(side.typed for side in sides))
        alone = self.how in ("left", "outer", "anti"), self.how in ("right", "outer")
        blank = [side.is_blank for side in sides]
        if any(blank) and not any(
            own and not empty for own, empty in zip(alone, blank, strict=True)
        ):
            return Facts.of(pa.schema([]))
        return Facts.of(self.checked.schema)

    def narrowed(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        """A right column has its suffix only as long as the left one of its name is there."""
        needs = [set(keys) for keys in self.keys]
        for name in wanted:
            side, source = self.checked.origins[name]
            needs[side].add(source)
            needs[LEFT] |= {source} - {name}
        return self, needs

    def order_needed(self, own: OrderNeed) -> OrderNeed:
        return own

    def untouched(self, side: int) -> Iterable[str]:
        if not self.facts.names or self.how == "outer":
            return ()
        return [old for old, new in self._new_names(side).items() if old == new]

    def passes(self, side: int, condition: Bounded) -> bool:
        """A row that loses its partner comes out with nulls, which only a comparison rules out."""
        may_be_null = self.how == ("right", "left")[side]
        return super().passes(side, condition) and (condition.is_comparison or not may_be_null)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        sides = []
        for own, keys in zip(self.ready_inputs, self.keys, strict=True):
            earlier = own.facts.partitioning
            placement = earlier.placement if earlier and earlier.columns == keys else None
            usable = placement and own.tasks and not placement.depth
            sides.append(Side(own.tasks, placement if usable else None))
        tasks, placement, streamed = join_tasks(coordinator, self.checked, sides)
        if streamed is not None:
            facts = self.inputs[streamed].facts.changed(
                self.facts.schema, self._new_names(streamed)
            )
            return Ready((), tasks, replace(facts, ordering=None, steady=False))
        side = RIGHT if self.how == "right" else LEFT
        columns = tuple(map(self._new_names(side).__getitem__, self.keys[side]))
        return self.ready(tasks, partitioning=placement and Partitioning(columns, placement))

    def _new_names(self, side: int) -> dict[str, str]:
        return {source: name for name, (own, source) in self.checked.origins.items() if own == side}
