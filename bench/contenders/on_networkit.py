from pathlib import Path

import networkit as nk
import numpy as np

from bench.contenders import LABEL_ROUNDS
from bench.contenders.graph_files import read_graph, write_nodes


def triangles(path: str, output: str) -> None:
    _, graph = _simple_graph(path)
    graph.indexEdges()
    scores = nk.sparsification.TriangleEdgeScore(graph).run().scores()
    Path(output).write_text(f"{int(sum(scores)) // 3}\n")


def clustering(path: str, output: str) -> None:
    nodes, graph = _simple_graph(path)
    scores = nk.centrality.LocalClusteringCoefficient(graph, turbo=True).run().scores()
    write_nodes(output, nodes, np.array(scores))


def communities(path: str, output: str) -> None:
    """Its nodes take their turns in no fixed order, and it may stop before the last round."""
    nodes, graph = _simple_graph(path)
    found = nk.community.PLP(graph, updateThreshold=0, maxIterations=LABEL_ROUNDS).run()
    write_nodes(output, nodes, np.array(found.getPartition().getVector()))


def _simple_graph(path: str) -> tuple[np.ndarray, nk.Graph]:
    """Undirected, without loops or repeats. numpy drops those faster than NetworKit's reader."""
    nodes, a, b = read_graph(path)
    words = np.sort((np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b))[a != b])
    words = words[np.append(True, words[1:] != words[:-1])]
    return nodes, nk.GraphFromCoo((words >> 32, words & 2**32 - 1), n=len(nodes))
