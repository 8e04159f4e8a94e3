from pathlib import Path

import networkit as nk


def triangles(path: str, output: str) -> None:
    graph = nk.graphio.EdgeListReader("\t", 0).read(path)
    graph.removeSelfLoops()
    graph.indexEdges()
    score = nk.sparsification.TriangleEdgeScore(graph)
    score.run()
    Path(output).write_text(f"{int(sum(score.scores())) // 3}\n")
