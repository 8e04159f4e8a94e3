"""A chunk that is freed too early is made again, which shows only as a retry."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

import raymr

ENDS = np.char.add("n", np.random.default_rng(0).integers(80, size=(2, 250)).astype(str))
EDGES = pa.table({"source": ENDS[0], "target": ENDS[1], "count": np.ones(250)})
SPARSE = sparse.random_array((300, 300), density=0.01, rng=0)
CROWDED = sparse.random_array((50, 50), density=0.8, rng=0)
DENSE = np.random.default_rng(0).integers(9, size=(40, 40))


def squared(cells):
    matrix = raymr.read_matrix(cells)
    return matrix @ matrix


JOBS = {
    "topk": lambda: raymr.topk(EDGES, column="source", k=0),
    "grandparents": lambda: raymr.grandparents(EDGES),
    "friends": lambda: raymr.friends(EDGES),
    "recommendations": lambda: raymr.friends(EDGES, recommend=2),
    "triangles": lambda: raymr.triangles(EDGES, undirected=True),
    "triangles per node": lambda: raymr.triangles(EDGES, per_node=True),
    "pagerank": lambda: raymr.pagerank(EDGES, rounds=3),
    "components": lambda: raymr.components(EDGES[:70]),
    "distances": lambda: raymr.distances(EDGES, source=ENDS[0, 0], undirected=True),
    "least weights": lambda: raymr.distances(EDGES, source=ENDS[0, 0], weight="count"),
    "clustering": lambda: raymr.clustering(EDGES),
    "communities": lambda: raymr.communities(EDGES, rounds=3),
    "sum of matrices": lambda: 2 * raymr.read_matrix(SPARSE) + SPARSE.T,
    "product by bands": lambda: raymr.matmul(SPARSE, SPARSE),
    "product by panels": lambda: raymr.matmul(CROWDED, CROWDED, top=2),
    "product with zeros": lambda: raymr.matmul(CROWDED, DENSE[:1].repeat(50, 0), dense=True),
    "product with itself": lambda: squared(SPARSE),
    "smoothed cells": lambda: raymr.smooth(SPARSE),
    "smoothed tiles": lambda: raymr.smooth(DENSE),
    "mapped blocks": lambda: raymr.read_matrix(SPARSE).map_blocks(abs),
}
# A sort runs a few of the job's last tasks to sample them, and the rest in a later stage.
STEPS = {
    "alone": lambda rows: rows,
    "sorted": lambda rows: rows.sort(rows.schema.names[0] if rows.schema else "row", reverse=True),
    "limited": lambda rows: rows.limit(100),
    "read twice": lambda rows: rows.union(rows),
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("job", JOBS)
def test_no_task_runs_twice_without_a_fault(job, step):
    with raymr.connect(memory="4KB"):
        result = STEPS[step](JOBS[job]())
        assert result.collect()
    assert result.stats.retries == 0
