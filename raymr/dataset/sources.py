"""Where datasets start."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.batch import Batch, require_distinct
from raymr.columns.types import plain_table_schema
from raymr.dataset.dataset import Dataset
from raymr.dataset.kinds import Kind
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Task
from raymr.io.options import TextOptions
from raymr.io.readers import TextReader, lines_of
from raymr.io.source import Inputs, Paths, Source
from raymr.io.tables.json_lines import valid_lines
from raymr.io.tables.source import TableInputs
from raymr.io.tables.table_file import WholeTableOptions
from raymr.io.text.blocks import TextBlock
from raymr.io.text.fields import split_lines
from raymr.options import require_flags
from raymr.plan.job import Job
from raymr.plan.rows import ToTable
from raymr.plan.sources import InMemory, Load, Scan, TableScan, WholeFiles
from raymr.records.chunk import Records, as_table, batch_records
from raymr.records.frozen import TEXT_BYTES, TUPLE_BYTES
from raymr.records.objects import Objects, Shape
from raymr.records.stand_ins import parse_json

if TYPE_CHECKING:
    import ray.data

LINES = pa.schema({"value": pa.large_string()})


def read_lines(
    paths: Paths,
    with_path: bool = False,
    **options: Annotated[Any, TextOptions],  # noqa: ANN401
) -> Dataset:
    """Each line without its line end, or (path, line).

    Without `with_path` it is a table, whose one column is `value`.
    """
    reader = partial(TextReader, description="lines", convert=_with_path if with_path else lines_of)
    source = Source(paths, reader, TextOptions(**options))
    if with_path:
        return Dataset(Scan((), source, "lines", gives_records=True))
    return Dataset(Scan((), source, "lines", LINES, gives_records=True), Kind.LINES)


def _with_path(block: TextBlock) -> Records:
    lines = split_lines(block).tolist()
    size = block.size + (len(block.file.name) + TUPLE_BYTES + TEXT_BYTES) * len(lines)
    return Records([(block.file.name, line) for line in lines], size)


def read_table(paths: Paths, **options: Annotated[Any, WholeTableOptions]) -> Dataset:  # noqa: ANN401
    """The rows of CSV, TSV, JSON Lines or Parquet files."""
    return Dataset(TableScan((), TableInputs(paths, WholeTableOptions(**options))), Kind.TABLE)


def read_json(paths: Paths, **options: Annotated[Any, TextOptions]) -> Dataset:  # noqa: ANN401
    """Each line that is not blank, as `json.loads` gives it."""
    reader = partial(TextReader, description="JSON values", convert=_json_texts)
    source = Source(paths, reader, TextOptions(**options))
    return Dataset(Scan((), source, "JSON values", gives_records=True)).apply(parse_json)


def _json_texts(block: TextBlock) -> Records:
    return Records.of_column(Objects(valid_lines(block).to_arrow(), Shape(str)))


def read_files(paths: Paths, binary: bool = False, *, encoding: str = "utf-8") -> Dataset:
    """A table with the `path` and the `content` of each file, in order of path.

    Text keeps its line ends, and is unpacked if its name ends in `.gz` or the like. With `binary`,
    the content is the bytes as they are stored.
    """
    require_flags(binary=binary)
    content = pa.large_binary() if binary else pa.large_string()
    schema = pa.schema({"path": pa.large_string(), "content": content})
    return Dataset(
        WholeFiles((), Inputs(paths, TextOptions(encoding=encoding)), schema), Kind.TABLE
    )


def from_items(items: Iterable[object]) -> Dataset:
    """The items as records."""
    chunks = list(batch_records(items))
    size = sum(chunk.nbytes for chunk in chunks)
    rows = sum(map(len, chunks))
    return Dataset(Load((), InMemory(f"{rows:,} records", lambda: chunks, size, rows)))


def from_arrow(table: object) -> Dataset:
    """An Arrow table, or a data frame."""
    try:
        rows = as_table(table)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot make an Arrow table of this {type(table).__name__}: {error}"
        ) from None
    require_distinct(rows.column_names)
    chunks = list(Batch.from_arrow(rows))
    size = sum(chunk.nbytes for chunk in chunks)
    data = InMemory(f"{len(rows):,} rows", lambda: chunks, size, len(rows))
    return Dataset(Load((), data, plain_table_schema(rows)), Kind.TABLE)


def from_ray_data(dataset: "ray.data.Dataset") -> Dataset:
    """The rows of a Ray Data dataset. It runs with each result, and actors fetch its blocks."""
    if not hasattr(dataset, "to_arrow_refs"):
        raise InputError(f"Expected a Ray Data dataset, not {dataset!r:.80}.")

    def tasks(_: ShuffleCoordinator) -> list[Task]:
        from raymr.engine.ray.data import block_tasks

        return block_tasks(dataset, _block_batches)

    return Dataset(ToTable((Job((), ["take blocks from Ray Data"], tasks),)), Kind.TABLE)


def _block_batches(tables: Iterable[pa.Table]) -> Iterator[Batch]:
    return (batch for table in tables for batch in Batch.from_arrow(table))
