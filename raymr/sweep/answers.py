"""Comparing answers: with each other, and with the slow reference where the input is small."""

import math
import re
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from raymr.base.units import MB
from raymr.config.sweep import Point
from raymr.dataset.job_inputs import read_graph, read_keys
from raymr.io.graphs.options import EdgeOptions
from raymr.io.matrices.options import MatrixOptions
from raymr.io.results.delimited import TSV
from raymr.options import options_of
from raymr.sparse.matrix import read_matrix
from raymr.sweep import reference

# The reference takes a few seconds on this much.
SMALL_KEYS, SMALL_INPUT, SMALL_RESULT_ROWS = 16 * MB, 2 * MB, 10**6
EDGE_JOBS = "triangles", "friends", "grandparents"
NODE_JOBS = "pagerank", "components", "distances"
FLOAT = re.compile(rb"-?\d+\.\d+(e[-+]?\d+)?|-?\d+e[-+]\d+")


class Digest(NamedTuple):
    """Does not depend on the order of rows, or on the last bits of a float that ends one."""

    rows: int
    text: int = 0
    weighted: float = 0
    scale: float = 0

    def agrees(self, other: "Digest") -> bool:
        near = math.isclose(self.weighted, other.weighted, abs_tol=1e-11 * self.scale, rel_tol=0)
        return self[:2] == other[:2] and near


def digest(lines: Iterable[bytes]) -> Digest:
    rows, text, weighted, scale = 0, 0, 0.0, 0.0
    for rows, line in enumerate(lines, 1):  # noqa: B007
        start, _, last = line.rstrip(b"\n").rpartition(b"\t")
        is_float = start and FLOAT.fullmatch(last)
        word = int.from_bytes(blake2b(start if is_float else line, digest_size=6).digest())
        text = (text + word) % 2**48
        if is_float:
            weighted, scale = weighted + float(last) * (1 + word / 2**48), scale + abs(float(last))
    return Digest(rows, text, weighted, scale)


def digest_folder(folder: Path) -> Digest:
    def lines() -> Iterable[bytes]:
        for part in folder.glob("part-*"):
            with part.open("rb") as file:
                yield from file

    return digest(lines())


def expected(point: Point, options: dict[str, Any], input_bytes: int, rows: int) -> Digest | None:
    """None where there is no reference, or it would take too long. Input is read by raymr."""
    name = point.job.name
    if name == "topk" and input_bytes <= SMALL_KEYS:
        k = options.pop("k", 10)
        found = reference.topk((key for (key,) in read_keys(**options)), k)
    elif input_bytes > SMALL_INPUT or rows > SMALL_RESULT_ROWS:
        return None
    elif name in (*EDGE_JOBS, *NODE_JOBS):
        reading = EdgeOptions(**_split_off(options, EdgeOptions))
        edges = read_graph(options.pop("input"), reading, lone_nodes=name in NODE_JOBS).collect()
        found = getattr(reference, name)(edges, **options)
    elif name in ("smooth", "matmul"):
        found = _matrix_rows(name, options)
    else:
        return None
    if point.count:
        return Digest(len(found))
    return digest(
        line + b"\n" for line in TSV.encode_records(found).data.tobytes().split(b"\n")[:-1]
    )


def _split_off(options: dict[str, Any], declaration: Any) -> dict[str, Any]:
    return {o.name: options.pop(o.name) for o in options_of(declaration) if o.name in options}


def _matrix_rows(job: str, options: dict[str, Any]) -> list[tuple[str, Any]]:
    reading = _split_off(options, MatrixOptions)
    base, layouts = reading.get("index_base", 1), reading.pop("layout", "").split(",")
    rule = options.get("threshold", 3), options.get("absent", "skip")

    def side(name: str, shape: Any, layout: str) -> tuple[reference.Matrix, Any]:
        turn = -1 if options.get("transpose") == name else 1
        matrix = read_matrix(
            options[name], shape and shape[::turn], layout=layout or None, **reading
        )
        shape = matrix.to_scipy().shape[::turn]
        cells: Any = {(i + 1 - base, j + 1 - base)[::turn]: value for i, j, value in matrix}
        smoothed = job == "smooth" or options.get("smooth")
        return reference.smooth(cells, shape, *rule) if smoothed else cells, shape

    shape = options.get("shape")
    if job == "smooth":
        cells, _ = side("matrix", shape, layouts[0])
    else:
        left, (height, _) = side("left", shape and shape[:2], layouts[0])
        right, (_, width) = side("right", shape and shape[1:], layouts[-1])
        cells = reference.matmul(left, right)
        cells = reference.pruned(cells, options.get("top"), options.get("at_least"))
        if options.get("dense"):
            zero = 0 * sum([*left.values(), *right.values()]) + 0
            cells = {(i + 1, j + 1): zero for i in range(height) for j in range(width)} | cells
    return [(f"{i - 1 + base},{j - 1 + base}", value) for (i, j), value in cells.items()]
