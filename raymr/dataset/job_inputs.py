"""Keys for the built-in jobs: from files, or from anything that a dataset can be."""

import math
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.missing import is_missing
from raymr.dataset.dataset import Dataset
from raymr.dataset.kinds import Kind
from raymr.dataset.sources import from_arrow, from_items
from raymr.io.source import Source, is_paths
from raymr.io.tables.keys import KeyOptions, key_column, key_reader, table_keys
from raymr.plan.job import Job, fuse_step
from raymr.plan.sources import Scan
from raymr.records.chunk import Records

REALS = float, np.floating, Decimal
KEYS = pa.schema({"key": pa.large_string()})


def read_keys(input: Any, **options: Any) -> Dataset:  # noqa: ANN401
    """Batches with a `key` column, from files or from a dataset. Options are `KeyOptions`."""
    chosen = KeyOptions(**options)
    if is_paths(input):
        source = Source(input, partial(key_reader, chosen), chosen)
        return Dataset(Scan((), source, "keys", KEYS), Kind.RESULT)
    step = fuse_step(partial(_keys_in, chosen))
    return Dataset(Job((as_dataset(input).records,), ["take keys"], step, KEYS), Kind.RESULT)


def _keys_in(options: KeyOptions, chunks: Iterable[Records | Batch]) -> Iterator[Batch]:
    for chunk in filter(len, chunks):
        if isinstance(chunk, Records) and not isinstance(chunk[:1].records()[0], tuple | dict):
            table = pa.table({"key": list(map(as_name, chunk.records()))})
        else:
            table = chunk.to_arrow()
        yield table_keys(
            options, table.select([key_column(options, "The dataset", table.column_names)])
        )


def as_dataset(data: object) -> Dataset:
    """A dataset, table, data frame, dict or iterable, as a dataset."""
    if isinstance(data, Dataset):
        return data
    if hasattr(data, "__arrow_c_stream__"):
        return from_arrow(data)
    if not isinstance(data, Iterable):
        raise InputError(f"Expected paths, a table or a list of records, not {data!r:.80}.")
    return from_items(data.items() if isinstance(data, Mapping) else data)


def as_name(value: object) -> str:
    """A value as a name. Numbers that are equal get one name, and what is missing gets none."""
    if is_missing(value) or value != value:
        return ""
    if isinstance(value, REALS) and math.isfinite(value) and value == int(value):
        return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
