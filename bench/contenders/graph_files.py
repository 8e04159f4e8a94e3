"""Reading and writing for the peers that take a graph as arrays."""

import numpy as np
import pyarrow as pa
from pyarrow import csv


def read_graph(path: str) -> tuple[np.ndarray, ...]:
    """The nodes, each edge's ends as places among them, and any weights. Names are small."""
    names, tabs = csv.ReadOptions(autogenerate_column_names=True), csv.ParseOptions(delimiter="\t")
    types = csv.ConvertOptions(column_types={"f0": "int32", "f1": "int32", "f2": "float64"})
    a, b, *weights = (column.to_numpy() for column in csv.read_csv(path, names, tabs, types))
    present = np.zeros(max(a.max(), b.max()) + 1, bool)
    present[a] = present[b] = True
    places = np.cumsum(present, dtype=np.int32) - 1
    return np.flatnonzero(present), places[a], places[b], *weights


def write_nodes(output: str, *columns: np.ndarray) -> None:
    options = csv.WriteOptions(include_header=False, delimiter="\t")
    csv.write_csv(pa.table(list(columns), ["node", "value"]), output, options)
