"""Where datasets start."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import pyarrow as pa

from raymr.dataset.dataset import Dataset
from raymr.dataset.recipe import Recipe, reading
from raymr.dataset.records import Records, Table, as_table, batched
from raymr.engine.chunks import resized
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import InputError
from raymr.engine.settings import MB
from raymr.engine.task import Task, then
from raymr.io.blocks import Block
from raymr.io.fields import split_lines
from raymr.io.files import File
from raymr.io.formats import Form
from raymr.io.head import require_column
from raymr.io.readers import Reader, TextReader
from raymr.io.source import Paths, Source, TextOptions
from raymr.io.table_files import WholeTableOptions, conformed, guess_types, table_reader


def read_lines(paths: Paths, with_path: bool = False, **options: Any) -> Dataset:
    """Each line without its line end, or (path, line). Options are `TextOptions`."""

    def records(block: Block) -> Records:
        lines = split_lines(block).tolist()
        return Records.of([(block.file.name, line) for line in lines] if with_path else lines)

    source = Source(paths, lambda file: TextReader(file, "lines", records), TextOptions(**options))
    return Dataset(*reading(source, "lines"))


def read_table(paths: Paths, **options: Any) -> Dataset:
    """The rows of CSV, TSV, JSON Lines or Parquet files. Options are `WholeTableOptions`."""
    chosen, found = WholeTableOptions(**options), {}

    def choose_reader(file: File) -> Reader:
        reader, found[file.name] = table_reader(chosen, file)
        return reader

    source = Source(paths, choose_reader, chosen)
    tables, recipe = reading(source, "a table")

    def plan(coordinator: ShuffleCoordinator) -> list[Task]:
        files = [found[file.name] for file in source.files]
        names = list(dict.fromkeys(name for file in files for name in file.names))
        for name in chosen.types or () if names else ():
            require_column(source.paths[0], name, names)
        types = _stored_types(source) | dict(chosen.types or {})
        conform = partial(conformed, names, guess_types(files), types)
        return then(
            tables(coordinator), lambda chunks: (Table(conform(t)) for t in chunks if len(t))
        )

    return Dataset(plan, recipe)


def _stored_types(source: Source) -> dict[str, Any]:
    """What the manifest says, if all the files are parts of results that agree."""
    found = {
        (tuple(m.columns), tuple(m.types or ())) if (m := f.manifest) else ((), ())
        for f in source.files
    }
    names, types = found.pop() if len(found) == 1 else ((), ())
    return dict(zip(names or (f"column_{n + 1}" for n in range(len(types))), types, strict=False))


def from_items(items: Iterable[Any]) -> Dataset:
    """The items as records."""
    return _held(list(batched(items)), Form())


def from_arrow(table: Any) -> Dataset:
    """An Arrow table, or a data frame."""
    try:
        table = as_table(table)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot make an Arrow table of this {type(table).__name__}: {error}"
        ) from None
    return _held([Table(table)], Form(table.schema))


def _held(chunks: list[Any], form: Form) -> Dataset:
    size, rows = sum(chunk.nbytes for chunk in chunks), sum(map(len, chunks))

    def plan(coordinator: ShuffleCoordinator) -> list[Task]:
        # Even a few records are shared out, since each may stand for much work.
        limit = min(
            size // (4 * coordinator.workers) + 1, coordinator.sizes.task_bytes(size), 16 * MB
        )
        load = Task("the items", lambda: resized(chunks, limit), on_driver=True)
        shards = coordinator.run("load", [load])
        coordinator.stats.tally.totals["records read"] += rows
        return [Task(f"items, part {n}", iter, [[s]], s.nbytes) for n, s in enumerate(shards)]

    return Dataset(plan, Recipe((f"take {rows:,} records from memory",), held_bytes=size), form)
