"""Keys and edges for the built-in jobs: from files, or from anything that a dataset can be."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Annotated, Any

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.missing import is_missing
from raymr.dataset.dataset import Dataset
from raymr.dataset.kinds import Kind
from raymr.dataset.sources import from_arrow, from_items
from raymr.io.graphs.columns import pick_columns
from raymr.io.graphs.edges import EdgeFiles, table_edges
from raymr.io.graphs.ends import Ends
from raymr.io.graphs.foreign import looks_like_adjacency
from raymr.io.graphs.options import EdgeOptions
from raymr.io.source import Source, is_paths
from raymr.io.tables.keys import KeyOptions, key_column, key_reader, table_keys
from raymr.plan.job import Job, fuse_step
from raymr.plan.sources import Scan
from raymr.records.chunk import Records
from raymr.records.tabulating import table_of

REALS = float, np.floating, Decimal
KEYS = pa.schema({"key": pa.large_string()})
EDGES = pa.schema({"source": pa.large_string(), "target": pa.large_string()})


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


def read_edges(
    input: object,
    *,
    weights: bool = True,
    **options: Annotated[Any, EdgeOptions],  # noqa: ANN401
) -> Dataset:
    """(source, target) pairs of text, from files, a table or pairs.

    With `weights`, rows of three or more numbers are edges with further columns, and not lists.
    """
    return read_graph(input, EdgeOptions(**options), weights)


def read_graph(
    input: Any,  # noqa: ANN401
    options: EdgeOptions,
    weights: bool = True,
    lone_nodes: bool = False,
) -> Dataset:
    """`read_edges`. With `lone_nodes`, a node that is in no edge comes as a self-loop."""
    ends = Ends(options.missing, lone_nodes)
    if is_paths(input):
        files = EdgeFiles(input, options, weights, ends)
        return Dataset(Scan((), files, "edges", EDGES), Kind.RESULT)
    records = as_dataset(_as_pairs(input, options)).records
    step = partial(_edges_in, options, ends)
    return Dataset(Job((records,), ["take edges"], fuse_step(step), EDGES), Kind.RESULT)


def _as_pairs(data: Any, options: EdgeOptions) -> object:  # noqa: ANN401
    """NetworkX's `graph.edges` maps each pair to its attributes, and the graph lists its nodes."""
    if callable(getattr(data, "edges", None)):
        return [*data.edges(), *((node, []) for node, degree in data.degree() if not degree)]
    if isinstance(data, Mapping) and isinstance(next(iter(data), None), tuple):
        return list(data)
    if hasattr(data, "tocoo") or (not (options.layout or options.columns) and _is_adjacency(data)):
        raise InputError(
            "This seems to be an adjacency matrix. Give its pairs: zip(*matrix.nonzero())."
        )
    if isinstance(data, Mapping):  # a view of a node's neighbours would be pickled with its graph
        return [
            (owner, list(neighbours) if isinstance(neighbours, Mapping) else neighbours)
            for owner, neighbours in data.items()
        ]
    return data


def _is_adjacency(data: object) -> bool:
    """It takes an array, a data frame or a list of rows."""
    with suppress(TypeError, ValueError, LookupError):
        if isinstance(data, list):
            height, width = len(data), len(data[0])
        else:
            height, width = tuple(getattr(data, "shape", ()))
        if height == width:
            values = np.asarray(data)
            return values.dtype.kind in "biuf" and looks_like_adjacency(values, whole=True)
    return False


def _edges_in(
    options: EdgeOptions, ends: Ends, chunks: Iterable[Records | Batch]
) -> Iterator[Batch]:
    for chunk in filter(len, chunks):
        if isinstance(chunk, Records):
            table = _pair_table(chunk.records(), options, ends)
        else:
            table = chunk.to_arrow()
        columns = pick_columns("The table", table.column_names, options.wanted_columns)
        yield table_edges(ends, table.select(columns))


def _pair_table(records: list[Any], options: EdgeOptions, ends: Ends) -> pa.Table:
    has_further_fields = len(getattr(records[0], "_fields", ())) > 2
    if isinstance(records[0], dict) or has_further_fields or options.wanted_columns:
        return table_of(records)
    sources: list[str] = []
    targets: list[str] = []
    for record in records:
        if isinstance(record, str | bytes) or not hasattr(record, "__len__") or len(record) < 2:
            raise InputError(
                f"An edge is a pair of names, or a name and a list, not {record!r:.80}."
            )
        source, target, *_ = record
        is_name = isinstance(target, str | bytes) or type(source) is type(target) is tuple
        listed = [target] if is_name or not isinstance(target, Collection) else list(target)
        if not listed and ends.lone_nodes:
            listed = [None]
        sources += [as_name(source)] * len(listed)
        targets += map(as_name, listed)
    return pa.table([pa.array(sources, pa.string()), pa.array(targets, pa.string())], ["u", "v"])


def as_name(value: object) -> str:
    """A value as a name. Numbers that are equal get one name, and what is missing gets none."""
    if is_missing(value) or value != value:
        return ""
    if isinstance(value, REALS) and math.isfinite(value) and value == int(value):
        return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
