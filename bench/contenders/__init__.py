"""One module a tool, with one function a job: `job(*inputs, output)`.

A module may also have `session(**settings)`, a context that keeps the tool started.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from time import sleep
from typing import NamedTuple

LOOP = "loop"
K = 10
THRESHOLD = 3
CONCURRENCY, WAIT_SECONDS = 64, 0.05
ROUNDS, DAMPING = 20, 0.85
LABEL_ROUNDS = 10
# Daft needs an older pyarrow, and Sail another PySpark, so `make bench` installs them apart.
PEERS_PYTHON = str(Path(__file__).parents[2] / ".venv/peers/bin/python")
# db-benchmark's joins: the right table, the key and the kind.
DB_JOINS = {
    "db-join-1": ("small", "id1", "inner"),
    "db-join-2": ("medium", "id2", "inner"),
    "db-join-3": ("medium", "id2", "left"),
    "db-join-4": ("medium", "id5", "inner"),
    "db-join-5": ("large", "id3", "inner"),
}


class Tool(NamedTuple):
    title: str
    module: str
    package: str
    share: float = 1  # of the input that it is given; its times are scaled up to match
    python: str = sys.executable


TOOLS = {
    "raymr": Tool("raymr", "on_raymr", "raymr"),
    "polars": Tool("Polars", "on_polars", "polars"),
    "duckdb": Tool("DuckDB", "on_duckdb", "duckdb"),
    "daft": Tool("Daft on Ray", "on_daft", "daft", python=PEERS_PYTHON),
    "sail": Tool("Sail", "on_sail", "pysail", python=PEERS_PYTHON),
    "ray-data": Tool("Ray Data", "on_ray_data", "ray"),
    "spark-sql": Tool("Spark SQL", "on_spark", "pyspark"),
    "pyspark-rdd": Tool("PySpark RDD", "on_spark", "pyspark"),
    LOOP: Tool("Python loop, one core", "on_loop", "pyarrow"),
    "threads": Tool("A pool of threads", "on_loop", "pyarrow"),
    "graphblas": Tool("GraphBLAS", "on_graphblas", "suitesparse-graphblas"),
    "networkit": Tool("NetworKit", "on_networkit", "networkit"),
    "scipy": Tool("scipy", "on_scipy", "scipy"),
    "ndimage": Tool("scipy.ndimage", "on_scipy", "scipy"),
    "csgraph": Tool("scipy.sparse.csgraph", "on_scipy", "scipy"),
    "topn": Tool("sparse_dot_topn", "on_topn", "sparse_dot_topn"),
    "mrjob": Tool("mrjob (a tenth, times 10)", "on_mrjob", "mrjob", share=0.1),
}


def sessions_of(user: int, times: Iterable[int]) -> Iterator[tuple[int, int, int]]:
    """Each run of a user's sorted times that has no pause of half an hour."""
    times = iter(times)
    start = last = next(times)
    for time in times:
        if time - last > 1800:
            yield user, start, last
            start = time
        last = time
    yield user, start, last


def ask_service(line: str) -> tuple[str, int]:
    sleep(WAIT_SECONDS)
    return line[:10], len(line.rstrip("\n"))


def holds_integers(path: str) -> bool:
    """Peers are told the keys' type, which raymr has to find out for every line."""
    with open(path) as file:
        return file.readline().strip().isdigit()


def first_node(path: str) -> str:
    with open(path) as file:
        return file.readline().split()[0]


def sql_of(query: str) -> str:
    files = Path(__file__).parents[1].glob("queries/*.sql")
    text = "".join(path.read_text() for path in files)
    return dict(re.findall(r"(?ms)^-- ([a-z-]+\d+)$(.*?);", text))[query]
