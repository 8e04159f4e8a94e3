"""Where datasets start."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import pyarrow as pa

from raymr.columns.arrow import plain_schema
from raymr.columns.batch import Batch, require_distinct
from raymr.dataset.dataset import Dataset
from raymr.dataset.kinds import Kind
from raymr.engine.errors import InputError
from raymr.io.options import TextOptions
from raymr.io.readers import TextReader
from raymr.io.source import Inputs, Paths, Source
from raymr.io.tables.json_lines import json_values
from raymr.io.tables.table_file import WholeTableOptions
from raymr.io.text.blocks import Block
from raymr.io.text.fields import split_lines
from raymr.plan.sources import InMemory, Load, Scan, TableScan
from raymr.records.chunk import Records, as_table, batched
from raymr.records.frozen import TEXT_BYTES, TUPLE_BYTES
from raymr.records.lines import lines_of

LINES = pa.schema({"value": pa.large_string()})


def read_lines(paths: Paths, with_path: bool = False, **options: Any) -> Dataset:
    """Each line without its line end, or (path, line). Options are `TextOptions`.

    Without `with_path` it is a table, whose one column is `value`.
    """
    reader = partial(TextReader, description="lines", convert=_with_path if with_path else lines_of)
    source = Source(paths, reader, TextOptions(**options))
    if with_path:
        return Dataset(Scan((), source, "lines"))
    return Dataset(Scan((), source, "lines", LINES), Kind.LINES)


def _with_path(block: Block) -> Records:
    lines = split_lines(block).tolist()
    size = block.size + (len(block.file.name) + TUPLE_BYTES + TEXT_BYTES) * len(lines)
    return Records([(block.file.name, line) for line in lines], size)


def read_table(paths: Paths, **options: Any) -> Dataset:
    """The rows of CSV, TSV, JSON Lines or Parquet files. Options are `WholeTableOptions`."""
    chosen = WholeTableOptions(**options)
    return Dataset(TableScan((), Inputs(paths, chosen), chosen), Kind.TABLE)


def read_json(paths: Paths, **options: Any) -> Dataset:
    """Each line that is not blank, as `json.loads` gives it. Options are `TextOptions`."""
    reader = partial(TextReader, description="JSON values", convert=_json_records)
    return Dataset(Scan((), Source(paths, reader, TextOptions(**options)), "JSON values"))


def _json_records(block: Block) -> Records:
    return Records.concat(list(batched(value for _, _, value in json_values(block))))


def from_items(items: Iterable[Any]) -> Dataset:
    """The items as records."""
    chunks = list(batched(items))
    size, rows = sum(chunk.nbytes for chunk in chunks), sum(map(len, chunks))
    return Dataset(Load((), InMemory(f"{rows:,} records", lambda: chunks, size, rows)))


def from_arrow(table: Any) -> Dataset:
    """An Arrow table, or a data frame."""
    try:
        table = as_table(table)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot make an Arrow table of this {type(table).__name__}: {error}"
        ) from None
    require_distinct(table.column_names)
    chunks = list(Batch.from_arrow(table))
    size = sum(chunk.nbytes for chunk in chunks)
    data = InMemory(f"{len(table):,} rows", lambda: chunks, size, len(table))
    return Dataset(Load((), data, plain_schema(table.schema)), Kind.TABLE)
