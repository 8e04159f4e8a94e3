"""Pairs of inputs with equally many records: one skewed, one even."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.workloads import JOBS
from raymr.generate.files import new_file, write_lines

HUB = 5_000
PAIRS_PER_FAMILY_ROW = 34 / 18
# One row can hold half the cells only if there are no more than two for each column.
NODES = 4_000_000
HOT = 5


class Contrast(NamedTuple):
    what: str
    skewed: list[Path]
    even: list[Path]


def contrasts(job: str, data: Path, scale: float) -> Iterator[Contrast]:
    workload = JOBS[job]
    if job in ("topk", "wordcount", "group", "join", "asof", "sort", "distinct"):
        skewed = workload.varied(hot=0.5).inputs(data, scale)
        yield Contrast("half on one key", skewed, workload.inputs(data, scale))
        return
    if job == "grandparents":
        hub = round(HUB * math.sqrt(scale))
        rows = workload.rows + round((2 * hub - hub**2 / PAIRS_PER_FAMILY_ROW) / scale)
        skewed = replace(workload, rows=rows).varied(hub=hub).inputs(data, scale)
        yield Contrast(f"a hub of {hub:,}", skewed, workload.inputs(data, scale))

    def inputs(hot: str) -> list[Path]:
        nodes = max(2 * HOT, round(NODES * scale))
        sides = [hot, "right"] if job == "matmul" else [hot]
        return [_cells(data, side, nodes, workload.kind) for side in sides]

    yield Contrast("half in one row", inputs("row"), inputs("even"))
    if job != "friends":  # all who list one person make pairs: 10¹³ of them
        yield Contrast("half in one column", inputs("column"), inputs("even"))


def _cells(data: Path, kind: str, nodes: int, form: str) -> Path:
    """Each row has one random cell. As many again are in one row, in one column, or random too."""
    is_matrix, is_weighted = form == "matrix", form == "weighted_graph"
    suffix = ".mtx" if is_matrix else ".weighted.txt" if is_weighted else ".txt"
    path = data / f"cells-{kind}-{nodes}{suffix}"
    if path.exists():
        return path
    rng, each, hot = np.random.default_rng(kind == "right"), np.arange(nodes), np.full(nodes, HOT)
    first, second = rng.integers(nodes, size=(2, nodes))
    more_rows, more_cols = {"row": (hot, each), "column": (each, hot)}.get(kind, (each, second))
    places = np.append(each * nodes + first, more_rows * nodes + more_cols)
    rows, cols = np.divmod(rng.permutation(np.unique(places)), nodes)
    with new_file(str(path)) as file:
        if is_matrix:
            file.write(b"%%MatrixMarket matrix coordinate integer general\n")
            file.write(f"{nodes} {nodes} {len(rows)}\n".encode())
            write_lines(file, rows + 1, " ", cols + 1, " ", rng.integers(1, 10, len(rows)))
        elif is_weighted:
            write_lines(file, "n", rows, "\tn", cols, "\t", rng.integers(1, 10, len(rows)))
        else:
            write_lines(file, "n", rows, "\tn", cols)
    return path
