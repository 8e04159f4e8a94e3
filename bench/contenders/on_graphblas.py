from pathlib import Path

import graphblas as gb
import numpy as np
import scipy.io
from pyarrow import csv


def triangles(path: str, output: str) -> None:
    """Sandia's masked product over nodes in degree order."""
    names, tabs = csv.ReadOptions(column_names=["a", "b"]), csv.ParseOptions(delimiter="\t")
    edges = csv.read_csv(path, names, tabs)
    a, b = edges["a"].to_numpy(), edges["b"].to_numpy()
    degrees = np.bincount(np.append(a, b))
    rank = degrees.argsort().argsort()
    a, b = rank[a[a != b]], rank[b[a != b]]
    size = len(rank)
    upper = gb.Matrix.from_coo(np.minimum(a, b), np.maximum(a, b), True, nrows=size, ncols=size)
    closed = upper.mxm(upper, gb.semiring.plus_pair[gb.dtypes.INT64]).new(mask=upper.S)
    Path(output).write_text(f"{closed.reduce_scalar().new().get(0)}\n")


def matmul(left: str, right: str, output: str) -> None:
    a, b = (gb.io.from_scipy_sparse(scipy.io.mmread(path)) for path in (left, right))
    product = gb.io.to_scipy_sparse(a.mxm(b).new(), "coo")
    scipy.io.mmwrite(output, product, symmetry="general")
