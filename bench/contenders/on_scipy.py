import numpy as np
from scipy import io, ndimage, sparse
from scipy.sparse import csgraph

from bench.contenders import DAMPING, ROUNDS, THRESHOLD
from bench.contenders.graph_files import read_graph, write_nodes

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
    """Repeated edges add up their weights, or count once if there are none."""
    nodes, sources, targets, *weights = read_graph(path)
    apart, count = sources != targets, len(nodes)
    values = weights[0][apart] if weights else np.ones(np.count_nonzero(apart), bool)
    incoming = sparse.csr_array((values, (targets[apart], sources[apart])), (count, count))
    incoming, ranks = incoming.astype(float, copy=False), np.full(count, 1 / count)
    degrees = np.bincount(incoming.indices, incoming.data if weights else None, count)
    stuck = degrees == 0
    shares = 1 / np.where(stuck, 1, degrees)
    for _ in range(ROUNDS):
        jump = (1 - DAMPING + DAMPING * ranks[stuck].sum()) / count
        ranks = DAMPING * (incoming @ (ranks * shares)) + jump
    write_nodes(output, nodes, ranks)


weighted_pagerank = pagerank


def distances(path: str, output: str) -> None:
    """scipy's conversion would add up repeated edges, so this one keeps them apart."""
    nodes, sources, targets, weights = read_graph(path)
    places = np.arange(len(sources), dtype=np.int32)
    by_source = sparse.csr_array((weights, (sources, places)), (len(nodes), len(places)))
    arrays = by_source.data, targets[by_source.indices], by_source.indptr
    found = csgraph.dijkstra(sparse.csr_array(arrays, (len(nodes),) * 2), indices=sources[0])
    write_nodes(output, nodes[found < np.inf], found[found < np.inf])


def components(path: str, output: str) -> None:
    nodes, *ends = read_graph(path)
    graph = sparse.coo_array((np.ones(len(ends[0]), bool), ends), (len(nodes),) * 2)
    _, labels = csgraph.connected_components(graph, directed=False)
    write_nodes(output, nodes, nodes[np.unique(labels, return_index=True)[1]][labels])
