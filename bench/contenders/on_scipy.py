import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy import io, ndimage, sparse
from scipy.sparse import csgraph

from bench.contenders import DAMPING, ROUNDS, THRESHOLD

RING = [[1, 1, 1], [1, 0, 1], [1, 1, 1]]


def matmul(left: str, right: str, output: str) -> None:
    io.mmwrite(output, io.mmread(left).tocsr() @ io.mmread(right).tocsr(), symmetry="general")


def smooth(path: str, output: str) -> None:
    cells = np.load(path)
    down, across = (np.convolve(np.ones(n), np.ones(3), "same").astype("i1") for n in cells.shape)
    means = ndimage.correlate(cells, RING, mode="constant")
    np.divide(means, np.outer(down, across) - 1, out=means, casting="unsafe")
    gaps = cells - means
    np.save(output, np.where(np.abs(gaps, out=gaps) > THRESHOLD, means, cells))


def pagerank(path: str, output: str) -> None:
    nodes, sources, targets = _graph(path)
    apart, count = sources != targets, len(nodes)
    marks = np.ones(np.count_nonzero(apart), bool)
    incoming = sparse.csr_array((marks, (targets[apart], sources[apart])), (count, count))
    degrees, ranks = np.bincount(incoming.indices, minlength=count), np.full(count, 1 / count)
    incoming, stuck, shares = incoming.astype(float), degrees == 0, 1 / np.maximum(degrees, 1)
    for _ in range(ROUNDS):
        jump = (1 - DAMPING + DAMPING * ranks[stuck].sum()) / count
        ranks = DAMPING * (incoming @ (ranks * shares)) + jump
    _write(output, nodes, ranks)


def components(path: str, output: str) -> None:
    nodes, *ends = _graph(path)
    graph = sparse.coo_array((np.ones(len(ends[0]), bool), ends), (len(nodes),) * 2)
    _, labels = csgraph.connected_components(graph, directed=False)
    _write(output, nodes, nodes[np.unique(labels, return_index=True)[1]][labels])


def _graph(path: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nodes, and each edge's ends as places among them. Names are known to be small."""
    names, tabs = csv.ReadOptions(column_names=["a", "b"]), csv.ParseOptions(delimiter="\t")
    types = csv.ConvertOptions(column_types=dict.fromkeys("ab", pa.int32()))
    a, b = (column.to_numpy() for column in csv.read_csv(path, names, tabs, types).columns)
    present = np.zeros(max(a.max(), b.max()) + 1, bool)
    present[a] = present[b] = True
    places = np.cumsum(present, dtype=np.int32) - 1
    return np.flatnonzero(present), places[a], places[b]


def _write(output: str, *columns: np.ndarray) -> None:
    options = csv.WriteOptions(include_header=False, delimiter="\t")
    csv.write_csv(pa.table(list(columns), ["node", "value"]), output, options)
