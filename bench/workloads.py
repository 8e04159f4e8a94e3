"""What is raced, against whom, and the ratios to reach."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from bench import inputs
from bench.contenders import LOOP
from bench.queries import db_benchmark, tpch
from raymr.generate import KINDS
from raymr.jobs import JOBS as BUILT_IN

GENERATORS = KINDS | inputs.KINDS
COLD_JOBS = {
    *BUILT_IN,
    "neighbours",
    "weighted_pagerank",
}  # these have a goal for the whole command


@dataclass(frozen=True)
class Workload:
    job: str
    kind: str
    rows: int
    peers: tuple[str, ...]  # the fastest first, but the plain loop last
    must_reach: dict[str, float]  # a peer's time over raymr's
    disk_gb: float  # input, spill and result at scale 1, roughly
    options: dict[str, Any] = field(default_factory=dict)
    operands: int = 1
    beside: "Workload | None" = None  # whose input is a further one of this job's
    suffix: str = ".txt"
    result: str = "result"  # a folder, unless it has a suffix
    query: str = ""  # the job's first argument, if it serves several workloads

    @property
    def cold_goals(self) -> dict[str, float]:
        return {self.peers[0]: 0.8} if self.job in COLD_JOBS else {}

    def varied(self, **options: Any) -> "Workload":
        return replace(self, options=self.options | options)

    def inputs(self, data: Path, scale: float) -> list[Path]:
        """The input files, generated unless `data` already holds them."""
        factor = math.sqrt(scale) if self.options.get("dense") else scale
        options = {"rows": max(10, round(self.rows * factor))} | self.options
        stem = "-".join([self.kind, *(f"{name}_{value}" for name, value in options.items())])
        paths = [data / f"{stem}-{seed}{self.suffix}" for seed in range(self.operands)]
        for seed, path in enumerate(paths):
            if not path.exists():
                GENERATORS[self.kind](str(path), seed=seed, **options)
        return paths + (self.beside.inputs(data, scale) if self.beside else [])


TOPK = Workload(
    "topk",
    "ints",
    10**8,
    peers=("polars", "duckdb", "ray-data", "spark-sql"),
    must_reach={"polars": 1},
    disk_gb=2.5,
    result="top.tsv",
)

GROUP = Workload(
    "group",
    "events",
    2 * 10**7,
    peers=("polars", "duckdb", "daft", "ray-data"),
    must_reach={"polars": 1, "daft": 2, "ray-data": 2},
    disk_gb=1,
    suffix="",
    result="tables",
)
PAGES = replace(
    GROUP,
    job="pages",
    kind="events_as_text",
    peers=("polars", "duckdb"),
    must_reach={"polars": 1},
)
USERS = replace(GROUP, kind="users", rows=2 * 10**6, suffix=".parquet")
VISITS = replace(GROUP, rows=2 * 10**6).varied(per_user=1)
CLICKS = replace(GROUP, rows=5 * 10**6, peers=("pyspark-rdd", LOOP), result="result").varied(
    per_user=2.5
)
CSV_LINES = Workload("", "events_as_text", 3 * 10**6, (LOOP,), {LOOP: 1.2}, 0.5, suffix=".csv")
LOG_LINES = replace(CSV_LINES, kind="access_log", suffix=".log")
GRAPH = Workload(
    "triangles",
    "graph",
    16 * 2**20,
    peers=("graphblas", "networkit"),
    must_reach={"graphblas": 4.5},
    disk_gb=1.5,
    result="count.txt",
)
WEIGHTED_GRAPH = replace(GRAPH, kind="weighted_graph", disk_gb=2, result="floats")
TPCH = Workload(
    "run_query",
    "tpch",
    6 * 10**6,
    peers=("polars", "duckdb"),
    must_reach={"polars": 0.25},
    disk_gb=0.5,
    suffix="",
    result="ordered-tables",
)
DB_BENCHMARK = Workload(
    "run_query",
    "db_benchmark",
    10**7,
    peers=("polars", "daft", "ray-data", "sail"),
    must_reach={"polars": 0.5},
    disk_gb=2.5,
    suffix="",
    result="float-tables",
)


class Suite(NamedTuple):
    """Workloads of one job, which are judged together."""

    workloads: dict[str, Workload]
    mean_must_reach: float  # the geometric mean of the ratios to the first peer

    @property
    def first(self) -> Workload:
        """It has the job and the peers of them all."""
        return next(iter(self.workloads.values()))


SUITES = {
    "tpch": Suite({name: replace(TPCH, query=name) for name in tpch.QUERIES}, 0.5),
    "db": Suite({name: replace(DB_BENCHMARK, query=name) for name in db_benchmark.QUERIES}, 0.9),
}

WORKLOADS = {
    "group": GROUP,
    "join": replace(
        GROUP,
        job="join",
        must_reach={"polars": 0.9, "daft": 2, "ray-data": 2},
        disk_gb=2,
        beside=USERS,
    ),
    "asof": replace(
        GROUP, job="asof", peers=("polars",), must_reach={"polars": 0.5}, disk_gb=2, beside=VISITS
    ),
    "sort": Workload(
        "sort",
        "random_lines",
        10**7,
        peers=("polars", "duckdb", "daft", "ray-data"),
        must_reach={"polars": 1},
        disk_gb=3.5,
        result="sorted",
    ),
    "distinct": Workload(
        "distinct",
        "urls",
        2 * 10**7,
        peers=("polars", "duckdb", "daft", "ray-data"),
        must_reach={"polars": 0.8},
        disk_gb=1.5,
    ),
    "csv": replace(PAGES, suffix=".csv"),
    "jsonl": replace(PAGES, suffix=".jsonl", disk_gb=2.5),
    "python-sum": replace(CLICKS, job="python_sum", must_reach={"pyspark-rdd": 10}),
    "python-sessions": replace(CLICKS, job="python_sessions", must_reach={"pyspark-rdd": 5}),
    "python-join": replace(CLICKS, job="python_join", must_reach={"pyspark-rdd": 8}, beside=USERS),
    "python-log-split": replace(LOG_LINES, job="python_log_split"),
    "python-log-pattern": replace(LOG_LINES, job="python_log_pattern"),
    "python-json": replace(CSV_LINES, job="python_json", suffix=".jsonl"),
    "python-bigrams": replace(
        CSV_LINES, job="python_bigrams", kind="text", rows=10**7, suffix=".txt"
    ),
    "python-many-keys": replace(CSV_LINES, job="python_many_keys").varied(per_user=3),
    "python-means": replace(CSV_LINES, job="python_means", result="floats"),
    "python-index": replace(CSV_LINES, job="python_index"),
    "python-library": replace(CSV_LINES, job="python_library"),
    "waiting": Workload("waiting", "random_lines", 2000, ("threads",), {"threads": 0.8}, 0.01),
    **SUITES["tpch"].workloads,
    **SUITES["db"].workloads,
    "topk-uniform": replace(TOPK, must_reach={"polars": 5, "ray-data": 10}),
    "topk-few": TOPK.varied(distinct=32_768),
    "topk-urls": replace(TOPK, kind="urls", rows=2 * 10**7, must_reach={"polars": 2}),
    "triangles": GRAPH,
    "friends": Workload(
        "friends",
        "friends",
        200_000,
        peers=("duckdb", "polars"),
        must_reach={"duckdb": 9},
        disk_gb=1.5,
    ),
    "grandparents": Workload(
        "grandparents",
        "family",
        18 * 10**6,
        peers=("polars", "duckdb"),
        must_reach={"polars": 3},
        disk_gb=4,
    ),
    "matmul": Workload(
        "matmul",
        "matrix",
        10**6,
        peers=("scipy", "graphblas"),
        must_reach={"scipy": 4},
        disk_gb=4,
        operands=2,
        suffix=".mtx",
        result="product.mtx",
    ),
    "smooth": Workload(
        "smooth",
        "matrix",
        8_000,
        peers=("ndimage",),
        must_reach={"ndimage": 3.5},
        disk_gb=2,
        options={"dense": True},
        suffix=".npy",
        result="smooth.npy",
    ),
    "pagerank": replace(
        GRAPH, job="pagerank", peers=("scipy",), must_reach={"scipy": 2}, result="floats"
    ),
    "weighted-pagerank": replace(
        WEIGHTED_GRAPH, job="weighted_pagerank", peers=("scipy",), must_reach={"scipy": 1.5}
    ),
    "components": replace(
        GRAPH, job="components", peers=("csgraph",), must_reach={"csgraph": 3}, result="result"
    ),
    "distances": replace(
        WEIGHTED_GRAPH, job="distances", peers=("csgraph",), must_reach={"csgraph": 1}
    ),
    "clustering": replace(
        GRAPH,
        job="clustering",
        peers=("networkit",),
        must_reach={"networkit": 1.5},
        result="floats",
    ),
    "communities": replace(
        GRAPH, job="communities", peers=("networkit",), must_reach={"networkit": 1}, result="nodes"
    ),
    "neighbours": Workload(
        "neighbours",
        "features",
        10**5,
        peers=("topn",),
        must_reach={"topn": 1.6},
        disk_gb=0.3,
        suffix=".mtx",
        result="floats.mtx",
    ),
    "wordcount": Workload(
        "wordcount",
        "text",
        2 * 10**7,
        peers=("pyspark-rdd", "mrjob", LOOP),
        must_reach={"pyspark-rdd": 6},
        disk_gb=0.5,
    ),
}
JOBS = {
    workload.job: workload
    for workload in WORKLOADS.values()
    if not workload.job.startswith(("run_query", "python", "pages", "neighbours", "waiting"))
}
JOBS["topk"] = WORKLOADS["topk-uniform"]
