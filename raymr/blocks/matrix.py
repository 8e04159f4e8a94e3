"""A lazy matrix."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.blocks.panels import row_panels
from raymr.columns.arrow import from_numpy
from raymr.columns.batch import Batch
from raymr.columns.sort_key import by
from raymr.columns.tile import Tile
from raymr.dataset.dataset import Dataset
from raymr.dataset.kinds import Kind
from raymr.engine.chunks import resized
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import InputError
from raymr.engine.settings import MB
from raymr.engine.sorting import sorted_tasks
from raymr.engine.task import Shard, Task, then
from raymr.io.matrices.writers import encode_arrays, fill, to_sparse
from raymr.io.results.form import Form, Format
from raymr.plan.cache import Cache, Cached
from raymr.plan.facts import Facts, OrderNeed
from raymr.plan.job import Job, Want
from raymr.plan.node import Node, Ready
from raymr.plan.rows import count_rows

ROW_MAJOR = by("row", "col")


@dataclass(frozen=True)
class Cells:
    """A planned matrix: tasks that yield batches of cells counted from 0, or `tiled`, tiles.

    Integer values may be held in a narrower type than `dtype`.
    """

    tasks: list[Task]
    shape: tuple[int, int]
    dtype: str
    tiled: bool = False
    in_order: bool = False  # tiles always are
    panels: list[Shard] | None = None  # the same cells, if they are row panels already
    sorter: Callable[[list[Task]], list[Task]] | None = None  # a cheaper way than a shuffle
    stated_base: int | None = None

    @property
    def base(self) -> int:
        """The number that users see for the first row and column."""
        return 1 if self.stated_base is None else self.stated_base

    def batches(self) -> list[Task]:
        return then(self.tasks, partial(_untiled, self.dtype)) if self.tiled else self.tasks

    def sorted_batches(self, coordinator: ShuffleCoordinator) -> list[Task]:
        if self.tiled or self.in_order:
            return self.batches()
        if self.sorter:
            return self.sorter(self.tasks)
        return sorted_tasks(coordinator, "sort cells", self.tasks, ROW_MAJOR)

    def row_panels(self, coordinator: ShuffleCoordinator) -> list[Shard]:
        if self.panels is not None:
            return self.panels
        return row_panels(coordinator, "route cells", self.batches(), self.shape[0], ROW_MAJOR.sort)

    def transposed(self) -> "Cells":
        return Cells(then(self.batches(), _swapped), self.shape[::-1], self.dtype)

    def over(self, tasks: list[Task]) -> "Cells":
        return Cells(
            tasks, self.shape, self.dtype, self.tiled, self.in_order, stated_base=self.stated_base
        )


def common_base(matrices: Iterable[Cells]) -> int | None:
    if len(bases := {own.stated_base for own in matrices} - {None}) > 1:
        raise InputError(
            "One matrix counts from 0 and the other from 1. Pass --index-base to say which the "
            "result does."
        )
    return bases.pop() if bases else None


def matrix_job(description: str, build: Callable[..., Cells], *inputs: Node) -> Node:
    """`build` gets the coordinator, and each input as `Cells`, or as tasks if it is no matrix."""

    def ready(coordinator: ShuffleCoordinator, *inputs: Ready) -> Ready:
        cells = build(coordinator, *(own.layout or own.tasks for own in inputs))
        if cells.stated_base is None:
            cells = replace(
                cells, stated_base=common_base(own.layout for own in inputs if own.layout)
            )
        return Ready((), cells.tasks, Facts(), cells)

    return Job(inputs, description, ready)


class Matrix(Dataset):
    """As a dataset, its records are (row, column, value), counted as its inputs' are."""

    is_matrix = True

    def __init__(self, cells: Node) -> None:
        self.cells = cells
        super().__init__(self._listing(tiles=False), Kind.RESULT)

    def cache(self) -> "Matrix":
        return Matrix(Cached((), Cache(self.cells)))

    def to_scipy(self) -> Any:
        """A sparse array, with any stored zeros."""

        def sparse(coordinator: ShuffleCoordinator, rows: Ready) -> Any:
            form = self._form(rows)
            return to_sparse(form, _collected(coordinator, rows.tasks, form))

        return self._result(self.node, sparse, OrderNeed.NONE)

    def to_numpy(self) -> Any:
        def dense(coordinator: ShuffleCoordinator, rows: Ready) -> Any:
            form = self._form(rows)
            array = np.zeros(form.shape or (), form.dtype)
            for piece in _collected(coordinator, rows.tasks, form):
                fill(array, piece, form)
            return array

        return self._result(self._listing(tiles=True), dense, OrderNeed.NONE)

    def _node_for(self, format: Format) -> Node:
        return self._listing(format.takes_tiles)

    def _form(self, rows: Ready) -> Form:
        assert rows.facts.schema
        shape, dtype, base = rows.layout.shape, rows.layout.dtype, rows.layout.base
        facts = {"shape": shape, "dtype": dtype, "index_base": base}
        schema = rows.facts.schema.with_metadata({"raymr": json.dumps(facts)})
        return Form(schema, shape, dtype, base)

    def _listing(self, tiles: bool) -> Node:
        build = partial(_listed, tiles)
        return Job((self.cells,), "list the cells", build, want=Want.LISTED)


def _listed(
    tiles: bool, coordinator: ShuffleCoordinator, matrix: Ready, want: Want
) -> Ready | list[Task]:
    """With `tiles`, a tiled matrix stays so."""
    cells: Cells = matrix.layout
    if want is Want.COUNT:
        return then(cells.batches(), count_rows)
    tasks = cells.tasks
    if not (tiles and cells.tiled):
        tasks = cells.sorted_batches(coordinator) if want is Want.LISTED else cells.batches()
        tasks = then(tasks, partial(_as_shown, cells.base, cells.dtype))
    value = from_numpy(np.empty(0, cells.dtype)).type
    schema = pa.schema({"row": pa.int64(), "col": pa.int64(), "value": value})
    return Ready((), tasks, Facts.of(schema), cells)


def _collected(coordinator: ShuffleCoordinator, tasks: list[Task], form: Form) -> Iterator[Any]:
    return coordinator.chunks("collect", then(tasks, partial(encode_arrays, form)))


def _untiled(dtype: str, tiles: Iterable[Tile]) -> Iterator[Batch]:
    return (cells for tile in tiles for cells in tile.cells(dtype))


def _swapped(chunks: Iterable[Batch]) -> Iterator[Batch]:
    return (cells.replace(row=cells.col, col=cells.row) for cells in chunks)


def _as_shown(base: int, dtype: str, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for cells in resized(chunks, MB):
        row, col = cells.row + np.int64(base), cells.col + np.int64(base)
        yield Batch(row=row, col=col, value=cells.value.astype(dtype, copy=False))
