"""A lazy matrix."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from numbers import Complex, Integral, Real
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, sparray

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.base.units import MB
from raymr.columns.arrow import from_numpy
from raymr.columns.batch import Batch
from raymr.dataset.dataset import Dataset
from raymr.dataset.kinds import Kind
from raymr.engine.chunks import resized
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Task, then
from raymr.io.matrices.arrays import widen_values
from raymr.io.matrices.options import MatrixOptions
from raymr.io.matrices.readers import MAX_INDEX
from raymr.io.matrices.writers import encode_arrays, fill, to_sparse
from raymr.io.results.spec import Format, OutputSpec
from raymr.io.storage.place import PathLike
from raymr.kernels.compiled import Array
from raymr.plan.cache import Cache, Cached
from raymr.plan.checkpoint import Checkpoint
from raymr.plan.facts import Facts, OrderNeed
from raymr.plan.job import Job, Want
from raymr.plan.node import Node, Ready
from raymr.plan.rows import count_rows
from raymr.records.user_code import UserFunction
from raymr.sparse import whole_blocks
from raymr.sparse.block import rows_and_cols
from raymr.sparse.cells import Cells, Cut, Shape, matrix_job, stated_shape
from raymr.sparse.cellwise import Number, combine_cells, scale_cells
from raymr.sparse.multiply import multiply_cells
from raymr.sparse.reading import conform_matrix, read_cells
from raymr.sparse.sums import sum_cells


def read_matrix(
    input: object,
    shape: Shape | None = None,
    **options: Annotated[Any, MatrixOptions],  # noqa: ANN401
) -> "Matrix":
    """A matrix from files, a scipy or numpy array, or a dataset of (row, column, value)."""
    chosen = MatrixOptions(**options)
    if shape is not None and (len(shape) != 2 or not all(0 <= size < MAX_INDEX for size in shape)):
        raise InputError(Flag("shape"), f" takes the numbers of rows and columns, not {shape}.")
    if not isinstance(input, Matrix):
        return Matrix(read_cells(input, shape, chosen))
    if shape or chosen.dtype or chosen.index_base is not None:
        return input.changed(["check the shape"], partial(conform_matrix, shape, chosen))
    return Matrix(input.cells)


class Matrix(Dataset):
    """As a dataset, its records are (row, column, value), with the index base of its inputs."""

    is_matrix = True
    __array_ufunc__ = None  # so that `array @ matrix` comes here

    def __init__(self, cells: Node) -> None:
        self.cells = cells
        super().__init__(self._listing(tiles=False), Kind.RESULT)

    @property
    def shape(self) -> Shape:
        """Its numbers of rows and columns. If an input does not state its own, this takes a run."""
        stated = stated_shape(self.cells)
        return stated or self._result(self.cells, lambda _, matrix: matrix.layout.shape)

    @property
    def T(self) -> "Matrix":
        """The transpose."""
        return Matrix(
            matrix_job(["transpose"], _transpose, self.cells, shape_from=_transposed_shape)
        )

    def __matmul__(self, other: object) -> "Matrix | Array":
        vector = _as_vector(other)
        return self.times(read_matrix(other)) if vector is None else self._sums(0, vector)

    def __rmatmul__(self, other: object) -> "Matrix | Array":
        vector = _as_vector(other)
        return read_matrix(other).times(self) if vector is None else self._sums(1, vector)

    def __add__(self, other: object) -> "Matrix":
        return _cell_by_cell(np.add, self, other)

    def __radd__(self, other: object) -> "Matrix":
        """Python's `sum` begins with 0."""
        return self if type(other) is int and not other else _cell_by_cell(np.add, other, self)

    def __sub__(self, other: object) -> "Matrix":
        return _cell_by_cell(np.subtract, self, other)

    def __rsub__(self, other: object) -> "Matrix":
        return _cell_by_cell(np.subtract, other, self)

    def __mul__(self, other: object) -> "Matrix":
        if isinstance(other, Complex):
            return self._scaled(np.multiply, other)
        return _cell_by_cell(np.multiply, self, other)

    __rmul__ = __mul__

    def __truediv__(self, number: object) -> "Matrix":
        if not isinstance(number, Complex) or not number:
            raise InputError(f"A matrix is divided by a number other than 0, not {number!r:.80}.")
        return self._scaled(np.true_divide, number)

    def __neg__(self) -> "Matrix":
        return self * -1

    def sum(self, axis: int | None = None) -> "Number | Array":
        """The sum of all cells. For axis 0 or 1, a numpy vector of the columns' or rows' sums."""
        if axis is None:
            return self._sums(None).item()
        if isinstance(axis, bool) or axis not in range(-2, 2):
            raise InputError(f"axis is 0, 1 or None, not {axis!r:.80}.")
        return self._sums(1 - axis % 2)

    def _sums(self, kept: int | None, vector: Array | None = None) -> Array:
        def add_up(coordinator: ShuffleCoordinator, matrix: Ready) -> Array:
            return sum_cells(coordinator, matrix.layout, kept, vector)

        return self._result(self.cells, add_up)

    def _scaled(self, function: np.ufunc, given: Complex) -> "Matrix":
        number = _as_plain_number(given)
        step = f"{'multiply' if function is np.multiply else 'divide'} by {number}"
        return self.changed([step], partial(scale_cells, function, number))

    def times(
        self, other: "Matrix", top: int | None = None, at_least: float | None = None
    ) -> "Matrix":
        steps = ["multiply row blocks by panels"]
        if at_least is not None:
            steps.append(f"keep cells of at least {at_least}")
        if top:
            steps.append(f"keep each row's {top} largest")
        product = matrix_job(
            steps,
            partial(multiply_cells, top, at_least),
            self.cells,
            other.cells,
            shape_from=_product_shape,
        )
        return Matrix(product)

    def blocks(self) -> Iterator[tuple[int, csr_array]]:
        """`(first_row, block)` for runs of whole rows, in order and counted from 0."""

        def fetch_blocks(
            coordinator: ShuffleCoordinator, matrix: Ready
        ) -> Iterator[tuple[int, csr_array]]:
            cells = matrix.layout
            for rows, shards in whole_blocks.row_ranges(coordinator, cells):
                blocks = coordinator.take(shards)
                yield from whole_blocks.whole_blocks(cells.shape, cells.dtype, rows, blocks)

        with closing(self._results(self.cells, fetch_blocks)) as blocks:
            yield from blocks

    def map_blocks(self, fn: Callable[[csr_array], object]) -> "Matrix":
        """`fn(block)` gets whole rows as a `csr_array`, and returns an array of the same shape."""
        function = UserFunction(fn)
        build = partial(whole_blocks.map_blocks, function)
        return self.changed([f"map blocks by {function.name}"], build, user_code=True)

    def changed(
        self, steps: list[str], build: Callable[..., Cells], user_code: bool = False
    ) -> "Matrix":
        """The matrix after a step that keeps its shape."""
        return Matrix(matrix_job(steps, build, self.cells, user_code=user_code))

    def cache(self) -> "Matrix":
        """Computed by the first result that needs it, and kept until this object is dropped."""
        return Matrix(Cached((), Cache(self.cells)))

    def checkpoint(self, path: PathLike, version: object = None) -> "Matrix":
        """As for any dataset. The shape, the type and the index base are kept with the cells."""
        described = Job((self.cells,), ["list the cells"], _describe_cells)
        saved = Checkpoint((described,), os.fspath(path), version)
        return Matrix(matrix_job(["take cells"], _restore_cells, saved))

    def to_scipy(self) -> sparray:
        """A sparse array, with any stored zeros."""

        def sparse(coordinator: ShuffleCoordinator, rows: Ready) -> sparray:
            spec = self._spec(rows)
            tasks = then(rows.tasks, partial(encode_arrays, spec))
            return to_sparse(spec, coordinator.chunks("collect", tasks))

        return self._result(self.node, sparse, OrderNeed.NONE)

    def to_numpy(self) -> Array:
        """A dense array."""

        def dense(coordinator: ShuffleCoordinator, rows: Ready) -> Array:
            spec = self._spec(rows)
            array = np.zeros(spec.shape or (), spec.dtype)
            tasks = then(rows.tasks, partial(encode_arrays, spec))
            for piece in coordinator.chunks("collect", tasks):
                fill(array, piece, spec)
            return array

        return self._result(self._listing(tiles=True), dense, OrderNeed.NONE)

    def _node_for(self, format: Format) -> Node:
        return self._listing(format.takes_tiles)

    def _spec(self, rows: Ready) -> OutputSpec:
        assert rows.facts.schema
        shape, dtype, base = rows.layout.shape, rows.layout.dtype, rows.layout.base
        facts = {"shape": shape, "dtype": dtype, "index_base": base}
        schema = rows.facts.schema.with_metadata({"raymr": json.dumps(facts)})
        return OutputSpec(schema, shape, dtype, base)

    def _listing(self, tiles: bool) -> Node:
        build = partial(_list_cells, tiles)
        return Job((self.cells,), ["list the cells"], build, want=Want.LISTED)


def _as_plain_number(given: Complex) -> Number:
    if isinstance(given, Integral):
        return int(given)
    return float(given) if isinstance(given, Real) else complex(given)


def _as_vector(given: object) -> Array | None:
    """None for what may be a matrix: rows, paths, or an array of two dimensions."""
    is_flat_list = isinstance(given, list | tuple) and all(
        isinstance(item, Complex) for item in given
    )
    if isinstance(given, Matrix) or not (is_flat_list or len(getattr(given, "shape", ())) == 1):
        return None
    return widen_values(
        np.asarray(given.toarray() if isinstance(given, sparray) else given), "The vector"
    )


def _cell_by_cell(function: np.ufunc, left: object, right: object) -> Matrix:
    if isinstance(left, Complex) or isinstance(right, Complex):
        raise InputError(
            "To add a number would fill every cell. For the stored ones alone, use map_blocks."
        )
    sides = read_matrix(left).cells, read_matrix(right).cells
    steps = [f"{function.__name__} cell by cell"]
    return Matrix(
        matrix_job(steps, partial(combine_cells, function), *sides, shape_from=_common_shape)
    )


def _common_shape(left: Shape | None, right: Shape | None) -> Shape | None:
    return left if left == right else None


def _list_cells(
    tiles: bool, coordinator: ShuffleCoordinator, matrix: Ready, want: Want
) -> Ready | list[Task]:
    """With `tiles`, a tiled matrix yields its tiles instead of cells."""
    cells: Cells = matrix.layout
    if want is Want.COUNT:
        return then(cells.batches(), count_rows)
    tasks = cells.tasks
    if not (tiles and cells.cut is Cut.TILES):
        tasks = cells.sorted_batches(coordinator) if want is Want.LISTED else cells.batches()
        tasks = then(tasks, partial(_as_shown, cells.base, cells.dtype))
    return Ready((), tasks, Facts.of(_schema(cells)), cells)


def _describe_cells(_: ShuffleCoordinator, matrix: Ready) -> Ready:
    cells: Cells = matrix.layout
    facts = json.dumps([cells.shape, cells.dtype, cells.stated_base])
    return Ready((), cells.batches(), Facts.of(_schema(cells).with_metadata({"raymr": facts})))


def _restore_cells(_: ShuffleCoordinator, rows: Ready) -> Cells:
    assert rows.facts.schema
    (height, width), dtype, base = json.loads(rows.facts.schema.metadata[b"raymr"])
    return Cells(rows.tasks, (height, width), dtype, stated_base=base)


def _schema(cells: Cells) -> pa.Schema:
    value = from_numpy(np.empty(0, cells.dtype)).type
    return pa.schema({"row": pa.int64(), "col": pa.int64(), "value": value})


def _transposed_shape(shape: Shape | None) -> Shape | None:
    return shape and shape[::-1]


def _product_shape(left: Shape | None, right: Shape | None) -> Shape | None:
    return (left[0], right[1]) if left and right and left[1] == right[0] else None


def _transpose(_: ShuffleCoordinator, cells: Cells) -> Cells:
    return cells.transposed()


def _as_shown(base: int, dtype: str, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for cells in resized(chunks, MB):
        rows, cols = rows_and_cols(cells)
        values = cells.numbers("value").astype(dtype, copy=False)
        yield Batch(row=rows + np.int64(base), col=cols + np.int64(base), value=values)
