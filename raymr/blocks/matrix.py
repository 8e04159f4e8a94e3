"""A lazy matrix."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.blocks.pairing import sorted_tasks
from raymr.blocks.panels import row_panels
from raymr.columns.batch import Batch, by
from raymr.columns.numbers import to_arrow
from raymr.columns.tile import Tile
from raymr.dataset.dataset import Dataset
from raymr.dataset.recipe import Cache, Recipe
from raymr.engine.chunks import resized
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.settings import MB
from raymr.engine.task import Shard, Task, then
from raymr.io.formats import Form, Format
from raymr.io.matrices.writers import encode_arrays, fill, to_sparse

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


class Matrix(Dataset):
    """As a dataset, its records are (row, column, value), counted from `index_base`."""

    is_matrix = True

    def __init__(
        self, cells: Callable[[ShuffleCoordinator], Cells], recipe: Recipe, index_base: int
    ) -> None:
        self.cells, self.index_base = cells, index_base
        schema = pa.schema(dict.fromkeys(["row", "col", "value"], pa.int64()))
        super().__init__(
            lambda coordinator: self._last_tasks(coordinator, sort=False)[0],
            recipe,
            Form(schema),
            lambda coordinator: self._last_tasks(coordinator, sort=True)[0],
        )

    def cache(self) -> "Matrix":
        source = self.cells
        planned: list[Cells] = []

        def plan(coordinator: ShuffleCoordinator) -> list[Task]:
            cells = source(coordinator)
            planned[:] = [Cells([], cells.shape, cells.dtype, cells.tiled, cells.in_order)]
            return cells.tasks

        cache = Cache(plan, self.recipe)
        return Matrix(
            lambda coordinator: replace(planned[0], tasks=cache.tasks(coordinator)),
            cache.recipe_of_reader(),
            self.index_base,
        )

    def to_scipy(self) -> Any:
        """A sparse array, with any stored zeros."""
        with self._run() as coordinator:
            tasks, form = self._last_tasks(coordinator, sort=False)
            return to_sparse(form, _collected(coordinator, tasks, form))

    def to_numpy(self) -> Any:
        with self._run() as coordinator:
            tasks, form = self._tasks_or_tiles(coordinator, sort=False, tiles=True)
            array = np.zeros(form.shape or (), form.dtype)
            for piece in _collected(coordinator, tasks, form):
                fill(array, piece, form)
            return array

    def _last_tasks(self, coordinator: ShuffleCoordinator, sort: bool) -> tuple[list[Task], Form]:
        return self._tasks_or_tiles(coordinator, sort, tiles=False)

    def _tasks_to_write(
        self, coordinator: ShuffleCoordinator, sort: bool, format: Format
    ) -> tuple[list[Task], Form]:
        return self._tasks_or_tiles(coordinator, sort, format.takes_tiles)

    def _tasks_or_tiles(
        self, coordinator: ShuffleCoordinator, sort: bool, tiles: bool
    ) -> tuple[list[Task], Form]:
        cells = self.cells(coordinator)
        facts = {"shape": cells.shape, "dtype": cells.dtype, "index_base": self.index_base}
        value = pa.field("value", to_arrow(np.empty(0, cells.dtype)).type)
        schema = self.form.schema.set(2, value).with_metadata({"raymr": json.dumps(facts)})
        form = Form(schema, cells.shape, cells.dtype, self.index_base)
        if tiles and cells.tiled:
            return cells.tasks, form
        tasks = cells.sorted_batches(coordinator) if sort else cells.batches()
        return then(tasks, partial(_as_shown, self.index_base, cells.dtype)), form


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
