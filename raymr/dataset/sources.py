"""Where datasets start."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import pyarrow as pa

from raymr.columns.batch import Batch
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
from raymr.io.graphs.columns import pick_columns
from raymr.io.graphs.edges import edge_reader, table_edges
from raymr.io.graphs.options import EdgeOptions
from raymr.io.head import require_column
from raymr.io.key_files import KeyOptions, key_column, key_reader, table_keys
from raymr.io.readers import Reader, TextReader
from raymr.io.source import Paths, Source, TextOptions, is_paths
from raymr.io.table_files import WholeTableOptions, conformed, guess_types, table_reader

EDGES = Form(pa.schema({"source": pa.large_string(), "target": pa.large_string()}))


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


def read_keys(input: Any, **options: Any) -> Dataset:
    """Batches with a `key` column, from files or from a dataset. Options are `KeyOptions`."""
    chosen = KeyOptions(**options)
    if is_paths(input):
        return Dataset(*reading(Source(input, partial(key_reader, chosen), chosen), "keys"))
    data = as_dataset(input)
    return Dataset(
        lambda c: then(data.plan(c), partial(_keys_in, chosen)), data.recipe.then("take keys")
    )


def _keys_in(options: KeyOptions, chunks: Iterable[Any]) -> Iterator[Batch]:
    for chunk in filter(len, chunks):
        if isinstance(chunk, Records) and not isinstance(chunk.items[0], tuple | dict):
            table = pa.table({"key": list(map(as_name, chunk.items))})
        else:
            table = chunk.to_arrow()
        yield table_keys(
            options, table.select([key_column(options, "The dataset", table.column_names)])
        )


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
        limit = min(size // (4 * coordinator.workers) + 1, coordinator.task_bytes(size), 16 * MB)
        load = Task("the items", lambda: resized(chunks, limit), on_driver=True)
        shards = coordinator.run("load", [load])
        coordinator.stats.tally.totals["records read"] += rows
        return [Task(f"items, part {n}", iter, [[s]], s.nbytes) for n, s in enumerate(shards)]

    return Dataset(plan, Recipe((f"take {rows:,} records from memory",), held_bytes=size), form)


def as_dataset(data: Any) -> Dataset:
    """A dataset, table, data frame, dict or iterable, as a dataset."""
    if isinstance(data, Dataset):
        return data
    if hasattr(data, "__arrow_c_stream__"):
        return from_arrow(data)
    if not isinstance(data, Iterable):
        raise InputError(f"Expected paths, a table or a list of records, not {data!r:.80}.")
    return from_items(data.items() if isinstance(data, Mapping) else data)


def read_edges(input: Any, *, weights: bool = True, **options: Any) -> Dataset:
    """(source, target) pairs of text, from files, a table or pairs. Options are `EdgeOptions`.

    With `weights`, files of three or more columns of numbers are edges with further columns.
    """
    chosen = EdgeOptions(**options)
    if is_paths(input):
        source = Source(input, partial(edge_reader, chosen, weights), chosen)
        return Dataset(*reading(source, "edges"), EDGES)
    data = as_dataset(input)

    def plan(coordinator: ShuffleCoordinator) -> list[Task]:
        return then(data.plan(coordinator), partial(_edges_in, chosen))

    return Dataset(plan, data.recipe.then("take edges"), EDGES)


def _edges_in(options: EdgeOptions, chunks: Iterable[Any]) -> Iterator[Batch]:
    for chunk in filter(len, chunks):
        table = (
            _pair_table(chunk.items, options) if isinstance(chunk, Records) else chunk.to_arrow()
        )
        columns = pick_columns("The table", table.column_names, options.wanted_columns)
        yield table_edges(options.missing, table.select(columns))


def _pair_table(records: list[Any], options: EdgeOptions) -> pa.Table:
    if isinstance(records[0], dict) or options.wanted_columns:
        return Records.of(records).to_arrow()
    sources: list[str] = []
    targets: list[str] = []
    for record in records:
        if isinstance(record, str | bytes) or not hasattr(record, "__len__") or len(record) < 2:
            raise InputError(
                f"An edge is a pair of names, or a name and a list, not {record!r:.80}."
            )
        source, target, *_ = record
        listed = target if isinstance(target, list | tuple | set | frozenset) else [target]
        sources += [as_name(source)] * len(listed)
        targets += map(as_name, listed)
    return pa.table([pa.array(sources, pa.string()), pa.array(targets, pa.string())], ["u", "v"])


def as_name(value: Any) -> str:
    """A value as a name. Numbers that are equal get one name, and what is missing gets none."""
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
