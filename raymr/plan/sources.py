"""The nodes that read: files, and what the driver holds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from raymr.engine.chunks import resized
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.settings import MB
from raymr.engine.task import Task, then, unchanged
from raymr.io.source import Source
from raymr.io.splits import read_tasks
from raymr.io.tables.parquet import Bounded
from raymr.io.tables.source import TableSource
from raymr.plan.facts import Facts
from raymr.plan.node import Names, Node, Ready, Usage, frozen


@frozen
class Scan(Node):
    source: Source
    what: str
    schema: pa.Schema | None = None

    def __str__(self) -> str:
        first, *others = self.source.paths
        return f"read {self.what} from {first}" + f" and {len(others)} more" * bool(others)

    def derive(self) -> Facts:
        return Facts.of(self.schema)

    def looked_up(self, inputs: tuple[Node, ...]) -> Node:
        self.source.look_up()
        return self

    @property
    def usage(self) -> Usage:
        return Usage(tuple(self.source.files))

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        return self.ready(read_tasks(coordinator, self.source, self.source.readers))


@frozen
class TableScan(Scan):
    """Reads the columns of `schema`, and passes over what cannot meet the `conditions`."""

    source: TableSource
    conditions: tuple[Bounded, ...] = ()

    def __str__(self) -> str:
        columns = f": {', '.join(self.facts.names)}" * bool(self.facts.names)
        conditions = " and ".join(map(str, self.conditions))
        return (
            super().__str__() + columns + f"; only row groups where {conditions}" * bool(conditions)
        )

    def looked_up(self, inputs: tuple[Node, ...]) -> Node:
        self.source.look_up()
        return replace(self, schema=self.source.schema)

    def narrowed(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        assert self.schema is not None
        fields = [field for field in self.schema if field.name in wanted]
        return replace(self, schema=pa.schema(fields)), []

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        names = self.facts.names or self.source.names
        tasks = read_tasks(coordinator, self.source, self.source.readers_of(names, self.conditions))
        return self.ready(then(tasks, self.source.conformer(names)))


@dataclass(frozen=True, eq=False)
class InMemory:
    """Even a few records are `shared_out`, since each may stand for much work."""

    name: str
    chunks: Callable[[], Iterable[Any]]
    nbytes: int
    rows: int = 0
    shared_out: bool = True


@frozen
class Load(Node):
    data: InMemory
    schema: pa.Schema | None = None

    def __str__(self) -> str:
        return f"take {self.data.name} from memory"

    def derive(self) -> Facts:
        return Facts.of(self.schema)

    @property
    def usage(self) -> Usage:
        return Usage(held_bytes=self.data.nbytes)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        data, size = self.data, self.data.nbytes
        if not data.shared_out:
            shards = coordinator.run("load", [Task(data.name, data.chunks, on_driver=True)])
            return self.ready(coordinator.read(shards))
        limit = min(
            size // (4 * coordinator.workers) + 1, coordinator.sizes.task_bytes(size), 16 * MB
        )
        load = Task(data.name, lambda: resized(data.chunks(), limit), on_driver=True)
        shards = coordinator.run("load", [load])
        coordinator.stats.tally.totals["records read"] += data.rows
        tasks = [Task(f"items, part {n}", unchanged, [[s]], s.nbytes) for n, s in enumerate(shards)]
        return self.ready(tasks)
