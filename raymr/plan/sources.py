"""The nodes that read: files, and what the driver holds."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import pyarrow as pa

from raymr.base.units import MB
from raymr.columns.tile import Tile
from raymr.engine.chunks import resized
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Chunk, Task, then, unchanged
from raymr.io.readers import Reader
from raymr.io.source import Inputs, Source
from raymr.io.splits import read_tasks, share_out
from raymr.io.storage.files import File
from raymr.io.tables.parquet import Bounded, with_coded_text
from raymr.io.tables.schema import cast_to_schema
from raymr.io.tables.source import Table, TableInputs
from raymr.io.whole_files import whole_file_tasks
from raymr.plan.facts import Facts
from raymr.plan.node import Names, Node, Ready, Usage, frozen

log = logging.getLogger("raymr")


@frozen
class Reading(Node):
    """A node that reads files."""

    source: Inputs

    @property
    def title(self) -> str:
        return f"read {self.source.name.rstrip('/').rpartition('/')[2]}"

    @property
    def readers(self) -> list[Reader]:
        """Once it has been looked up."""
        raise NotImplementedError

    def read(self, coordinator: ShuffleCoordinator, is_table: bool = False) -> list[Task]:
        self.mention_hidden_files(coordinator)
        return read_tasks(coordinator, self.source.options, self.readers, is_table=is_table)

    def mention_hidden_files(self, coordinator: ShuffleCoordinator) -> None:
        if passed_over := self.source.passed_over:
            coordinator.stats.tally.counters["files passed over"] += len(passed_over)
            log.warning(
                f"Passing over names that start with _ or a dot: {len(passed_over):,}, such as "
                f"{passed_over[0]}."
            )


@frozen
class Scan(Reading):
    source: Source
    what: str
    schema: pa.Schema | None = None
    gives_records: bool = False  # and not the pieces of a graph or a matrix

    def __str__(self) -> str:
        return f"read {self.what} from {self.source.name}"

    def derive(self) -> Facts:
        return Facts.of(self.schema, steady=True)

    def looked_up(self, inputs: tuple[Node, ...]) -> Node:
        self.source.look_up()
        return self

    @property
    def readers(self) -> list[Reader]:
        return self.source.readers

    @property
    def usage(self) -> Usage:
        return Usage(tuple(reader.file for reader in self.readers))

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        tasks = self.read(coordinator)
        return self.ready(share_out(coordinator, tasks) if self.gives_records else tasks)


@frozen
class TableScan(Reading):
    """Reads the columns of `schema`, and passes over what cannot meet the `conditions`."""

    source: TableInputs
    conditions: tuple[Bounded, ...] = ()
    table: Table | None = None
    schema: pa.Schema | None = None

    def __str__(self) -> str:
        text = f"read a table from {self.source.name}"
        if self.facts.names:
            text += f": {', '.join(self.facts.names)}"
        on_folders = [c for c in self._usable if self.table and self.table.rules_out_folders(c)]
        on_row_groups = [c for c in self._usable if c not in on_folders]
        for what, conditions in (("folders", on_folders), ("row groups", on_row_groups)):
            if conditions:
                text += f"; only {what} where {' and '.join(map(str, conditions))}"
        return text

    def derive(self) -> Facts:
        return Facts(self.schema, typed=True, steady=True)

    def looked_up(self, inputs: tuple[Node, ...]) -> Node:
        table = Table.of(self.source, self.conditions)
        return replace(self, table=table, schema=table.schema())

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        assert self.schema is not None
        fields = [field for field in self.schema if field.name in wanted]
        return replace(self, schema=pa.schema(fields)), []

    @property
    def readers(self) -> list[Reader]:
        assert self.table
        readers = self.table.readers(self.facts.names, self.conditions)
        return [with_coded_text(reader, self.table.types) for reader in readers]

    @property
    def usage(self) -> Usage:
        return Usage(
            tuple(table_file.file for table_file in self.table.files) if self.table else ()
        )

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        tasks = then(self.read(coordinator, is_table=True), partial(cast_to_schema, self.schema))
        return self.ready(share_out(coordinator, tasks))

    @property
    def _usable(self) -> list[Bounded]:
        return list(filter(self.table.can_use, self.conditions)) if self.table else []


@frozen
class WholeFiles(Reading):
    """A row for each file, with the columns of `schema`."""

    schema: pa.Schema
    files: tuple[File, ...] = ()

    def __str__(self) -> str:
        return f"read whole files from {self.source.name}: {', '.join(self.schema.names)}"

    def derive(self) -> Facts:
        return Facts.of(self.schema, steady=True)

    def looked_up(self, inputs: tuple[Node, ...]) -> Node:
        distinct = {file.place.path: file for file in self.source.files()}
        return replace(self, files=tuple(sorted(distinct.values(), key=attrgetter("name"))))

    def narrow_to(self, wanted: Names) -> tuple[Node, Sequence[Iterable[str]]]:
        return replace(self, schema=pa.schema(f for f in self.schema if f.name in wanted)), []

    @property
    def readers(self) -> list[Reader]:
        return []

    @property
    def usage(self) -> Usage:
        return Usage(self.files)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        self.mention_hidden_files(coordinator)
        return self.ready(whole_file_tasks(coordinator.sizes, self.files, self.schema))


@dataclass(frozen=True, eq=False)
class InMemory:
    """Rows that the driver holds.

    With `shared_out`, even a few are spread over several tasks, since each may stand for much work.
    """

    name: str
    chunks: Callable[[], Iterable[Chunk | Tile]]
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
        return Facts.of(self.schema, steady=True)

    def lower(self, coordinator: ShuffleCoordinator) -> Ready:
        data = self.data
        size = data.nbytes
        if not data.shared_out:
            shards = coordinator.run("load", [Task(data.name, data.chunks, on_driver=True)])
            return self.ready(coordinator.read(shards))
        limit = min(
            size // (4 * coordinator.workers) + 1, coordinator.sizes.task_bytes(size), 16 * MB
        )
        load = Task(data.name, lambda: resized(data.chunks(), limit), on_driver=True)
        shards = coordinator.run("load", [load])
        coordinator.stats.tally.records_read += data.rows
        tasks = [
            Task(f"items, part {number}", unchanged, [[shard]], shard.nbytes)
            for number, shard in enumerate(shards)
        ]
        return self.ready(tasks)
