"""Comparing answers: with each other, and with the slow reference where the input is small."""

import math
import re
from collections.abc import Callable, Iterable
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from raymr.base.units import MB
from raymr.config.sweep import Point
from raymr.dataset.edge_inputs import read_graph
from raymr.dataset.job_inputs import read_keys
from raymr.io.graphs.options import WeightedEdgeOptions
from raymr.io.matrices.options import MatrixOptions
from raymr.io.results.delimited import TSV
from raymr.options import options_of
from raymr.sparse.matrix import read_matrix
from raymr.sweep import reference

# The reference takes a few seconds on this much.
SMALL_KEYS = 16 * MB
SMALL_INPUT = 2 * MB
SMALL_RESULT_ROWS = 10**6
EDGE_JOBS = "triangles", "friends", "grandparents"
NODE_JOBS = "pagerank", "components", "distances", "clustering", "communities"
FLOAT = re.compile(rb"-?\d+\.\d+(e[-+]?\d+)?|-?\d+e[-+]\d+")


class Digest(NamedTuple):
    """Does not depend on the order of rows, or on the last bits of a float that ends one."""

    rows: int
    text: int = 0  # the sum of the rows' hashes, without those floats
    weighted: float = 0  # the sum of those floats, each weighted by the hash of its row
    scale: float = 0  # the sum of their sizes, which bounds the rounding error

    def agrees(self, other: "Digest") -> bool:
        near = math.isclose(self.weighted, other.weighted, abs_tol=1e-11 * self.scale, rel_tol=0)
        return self.rows == other.rows and self.text == other.text and near


def digest(lines: Iterable[bytes]) -> Digest:
    rows = text = 0
    weighted = scale = 0.0
    for line in lines:
        rows += 1
        start, _, last = line.rstrip(b"\n").rpartition(b"\t")
        is_float = start and FLOAT.fullmatch(last)
        word = int.from_bytes(blake2b(start if is_float else line, digest_size=6).digest())
        text = (text + word) % 2**48
        if is_float:
            weighted += float(last) * (1 + word / 2**48)
            scale += abs(float(last))
    return Digest(rows, text, weighted, scale)


def digest_folder(folder: Path) -> Digest:
    def lines() -> Iterable[bytes]:
        for part in folder.glob("part-*"):
            with part.open("rb") as file:
                yield from file

    return digest(lines())


def reference_digest(
    point: Point, options: dict[str, Any], input_bytes: int, rows: int
) -> Digest | None:
    """None where there is no reference, or it would take too long. Input is read by raymr."""
    name = point.job.name
    if name == "topk" and input_bytes <= SMALL_KEYS:
        k = options.pop("k", 10)
        found = reference.topk((key for (key,) in read_keys(**options)), k)
    elif input_bytes > SMALL_INPUT or rows > SMALL_RESULT_ROWS:
        return None
    elif name in (*EDGE_JOBS, *NODE_JOBS):
        reading = WeightedEdgeOptions(**_split_off(options, WeightedEdgeOptions))
        edges = read_graph(options.pop("input"), reading, lone_nodes=name in NODE_JOBS).collect()
        found = getattr(reference, name)(edges, **options)
    elif name in ("smooth", "matmul"):
        found = _matrix_rows(name, options)
    else:
        return None
    if point.count:
        return Digest(len(found))
    lines = TSV.encode_records(found).data.tobytes().split(b"\n")[:-1]
    return digest(line + b"\n" for line in lines)


def _split_off(options: dict[str, Any], declaration: Callable[..., object]) -> dict[str, Any]:
    """Remove the options that it declares, and return them."""
    names = [option.name for option in options_of(declaration)]
    return {name: options.pop(name) for name in names if name in options}


def _matrix_rows(job: str, options: dict[str, Any]) -> list[reference.Row]:
    reading = _split_off(options, MatrixOptions)
    base = reading.get("index_base", 1)
    layouts = reading.pop("layout", "").split(",")

    def read_side(
        name: str, shape: tuple[int, int] | None, layout: str
    ) -> tuple[reference.Matrix, tuple[int, int]]:
        """Its cells, which count from 1, and its shape, after any transposing and smoothing."""
        is_transposed = options.get("transpose") == name
        stored_shape = shape[::-1] if shape and is_transposed else shape
        matrix = read_matrix(options[name], stored_shape, layout=layout or None, **reading)
        height, width = matrix.to_scipy().shape
        cells = {(i + 1 - base, j + 1 - base): value for i, j, value in matrix}
        if is_transposed:
            height, width = width, height
            cells = {(j, i): value for (i, j), value in cells.items()}
        if job == "smooth" or options.get("smooth"):
            rule = options.get("threshold", 3), options.get("absent", "skip")
            cells = reference.smooth(cells, (height, width), *rule)
        return cells, (height, width)

    shape = options.get("shape")
    if job == "smooth":
        cells, _ = read_side("matrix", shape, layouts[0])
    else:
        left, (height, _) = read_side("left", shape and shape[:2], layouts[0])
        right, (_, width) = read_side("right", shape and shape[1:], layouts[-1])
        cells = reference.matmul(left, right)
        cells = reference.pruned(cells, options.get("top"), options.get("at_least"))
        if options.get("dense"):
            # It has the type of the values. Adding 0 turns a -0.0 into 0.0.
            zero = 0 * sum([*left.values(), *right.values()]) + 0
            cells = {(i + 1, j + 1): zero for i in range(height) for j in range(width)} | cells
    return [(f"{i - 1 + base},{j - 1 + base}", value) for (i, j), value in cells.items()]
