"""Sparse matrix multiplication, with or without smoothing first."""

from typing import Annotated, Any, Literal

from raymr.base.arguments import require_whole
from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.io.matrices.options import MatrixOptions
from raymr.jobs import smooth as smoothing
from raymr.jobs.smooth import Absent, Threshold
from raymr.sparse.cells import Shape
from raymr.sparse.matrix import Matrix, read_matrix
from raymr.sparse.zeros import fill_in_zeros


def matmul(
    left: Annotated[object, "the left matrix's file"],
    right: Annotated[object, "the right matrix's file"],
    *,
    smooth: Annotated[bool, "smooth both sides first"] = False,
    threshold: Threshold = 3,
    absent: Absent = "skip",
    shape: Annotated[tuple[int, int, int] | None, "M N L: the sides are M by N and N by L"] = None,
    transpose: Annotated[Literal["left", "right"] | None, "transpose one side first"] = None,
    top: Annotated[int | None, "keep each row's N largest non-zero cells"] = None,
    at_least: Annotated[float | None, "keep the cells that are at least this large"] = None,
    dense: Annotated[bool, "write the zeros too"] = False,
    **options: Annotated[Any, MatrixOptions],  # noqa: ANN401
) -> Matrix:
    """The product of two matrices. Integers are exact, or the run stops.

    Example: raymr matmul a.mtx b.mtx --smooth -o product.mtx
    """
    if transpose not in (None, "left", "right") or (shape is not None and len(shape) != 3):
        raise InputError(
            Flag("transpose"),
            " is left or right, and ",
            Flag("shape"),
            " takes three numbers: M N L.",
        )
    require_whole(1, top=top)
    if at_least != at_least:
        raise InputError(Flag("at_least"), " takes a number, not NaN.")
    first, comma, second = (options.get("layout") or "").partition(",")

    def read_side(side: str, input: object, side_shape: Shape | None, layout: str) -> Matrix:
        if side_shape and transpose == side:
            side_shape = side_shape[::-1]
        matrix = read_matrix(input, side_shape, **options | {"layout": layout.strip() or None})
        if smooth:
            matrix = smoothing.smooth(matrix, threshold=threshold, absent=absent)
        return matrix.T if transpose == side else matrix

    a = read_side("left", left, shape and shape[:2], first)
    b = read_side("right", right, shape and shape[1:], second if comma else first)
    product = a.times(b, top, at_least)
    return product.changed(["fill in the zeros"], fill_in_zeros) if dense else product
