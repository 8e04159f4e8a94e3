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
    def joiner(self) -> join.Join:
        schemas = [
            pa.schema(dict.fromkeys(keys, pa.null())) if side.facts.is_blank else side.facts.schema
            for side, keys in zip(self.inputs, self.keys, strict=True)
        ]
        return join.Join(self.how, schemas, self.keys, self.suffix)

    def derive(self) -> Facts:
        sides = [side.facts for side in self.inputs]
        if any(side.schema is None for side in sides):
            return Facts(typed=all(side.typed for side in sides))
        left, right = sides
        keeps_left = self.how in ("left", "outer", "anti") and not left.is_blank
        keeps_right = self.how in ("right", "outer") and not right.is_blank
        if (left.is_blank or right.is_blank) and not (keeps_left or keeps_right):
            return Facts.of(pa.schema([]))
        return Facts.of(self.joiner.schema)

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        """A right column has its suffix only as long as the left one of its name is there."""
        needs = [set(keys) for keys in self.keys]
        for name in wanted:
            side, source = self.joiner.origins[name]
            needs[side].add(source)
            if source != name:
                needs[LEFT].add(source)
        return self, needs

    def order_needed(self, need: OrderNeed) -> OrderNeed:
        return need

    def untouched_columns(self, side: int) -> Iterable[str]:
        if not self.facts.names or self.how == "outer":
            return ()
        return [old for old, new in self._new_names(side).items() if old == new]

    def passes(self, side: int, condition: Bounded) -> bool:
        """A row that loses its partner comes out with nulls, which only a comparison rules out."""
        may_be_null = self.how == ("right" if side == LEFT else "left")
        return super().passes(side, condition) and (condition.is_comparison or not may_be_null)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        sides = []
        for rows, keys in zip(self.ready_inputs, self.keys, strict=True):
            earlier = rows.facts.partitioning
            placement = earlier.placement if earlier and earlier.columns == keys else None
            usable = placement and rows.tasks and not placement.depth
            sides.append(Side(rows.tasks, placement if usable else None, rows.facts.likely_share))
        tasks, placement, streamed, share = join_tasks(coordinator, self.joiner, sides)
        if streamed is not None:
            before = self.ready_inputs[streamed]
            facts = before.facts.changed(self.facts.schema, self._new_names(streamed))
            if facts.partitioning and len(tasks) != len(before.tasks):
                facts = replace(facts, partitioning=Partitioning(facts.partitioning.columns))
            return self.ready(
                tasks, replace(facts, ordering=None, steady=False, likely_share=share)
            )
        side = RIGHT if self.how == "right" else LEFT
        columns = tuple(map(self._new_names(side).__getitem__, self.keys[side]))
        partitioning = Partitioning(columns, placement) if placement else None
        return self.ready(tasks, replace(self.facts, partitioning=partitioning))

    def _new_names(self, side: int) -> dict[str, str]:
        origins = self.joiner.origins.items()
        return {source: name for name, (origin, source) in origins if origin == side}
