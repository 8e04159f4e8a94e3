"""The plan of a product: row blocks of the left side meet panels of the right."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from raymr.base.errors import InputError
from raymr.base.messages import Flag, Placeholder
from raymr.columns.batch import Batch
from raymr.engine.scheduling.lifetimes import release
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.sparse.arithmetic import Arithmetic
from raymr.sparse.bands import best_pairing
from raymr.sparse.cells import ROW_MAJOR, Cells, Cut, common_base
from raymr.sparse.panels import Panel
from raymr.sparse.pruning import Pruning


def multiply_cells(
    top: int | None,
    at_least: float | None,
    coordinator: ShuffleCoordinator,
    left: Cells,
    right: Cells,
) -> Cells:
    height, inner = left.shape
    other_inner, width = right.shape
    if inner != other_inner and (0, 0) not in (left.shape, right.shape):
        raise InputError(
            f"The left side is {height} by {inner} and the right {other_inner} by {width}, so the "
            "inner sizes differ. If last rows or columns are empty, give matmul ",
            Flag("shape", Placeholder("M N L", "(M, N, L)")),
            ".",
        )
    dtype = np.result_type(left.dtype, right.dtype).name
    if dtype == "complex128" and (top or at_least is not None):
        raise InputError(
            Flag("top"), " and ", Flag("at_least"), " compare cells, but this product is complex."
        )
    arithmetic = Arithmetic(dtype, base=int(common_base([left, right]) != 0))
    right_blocks = right.row_blocks(coordinator)
    pairing = best_pairing(coordinator, left.row_blocks(coordinator), right_blocks)
    release(right_blocks)
    pruning = Pruning(arithmetic, top, at_least)
    if top:
        tasks = pairing.tasks(pruning.largest, most_results=height * min(top, width))
        return Cells(tasks, (height, width), dtype, Cut.SORTED_CELLS)
    multiply = partial(_multiply_panels, arithmetic) if at_least is None else pruning.large_enough
    tasks = pairing.tasks(multiply, most_results=height * width)
    return Cells(tasks, (height, width), dtype, sorter=partial(pairing.in_order, order=ROW_MAJOR))


def _multiply_panels(
    arithmetic: Arithmetic, left: Batch, panels: Iterable[Panel]
) -> Iterator[Batch]:
    return (cells for panel in panels for cells in arithmetic.multiply(left, panel))
