"""The options that settle how a matrix is read."""

from dataclasses import dataclass
from typing import Annotated, Literal

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.io.options import CommentedOptions


@dataclass(frozen=True, kw_only=True)
class MatrixOptions(CommentedOptions):
    layout: Annotated[
        str | None, "cells or grid; matmul also takes one for each side, as grid,cells"
    ] = None
    index_base: Annotated[
        Literal[0, 1] | None,
        "the number of the first row and column (default: the input's own, or 1)",
    ] = None
    sum_duplicates: Annotated[bool, "add up a cell that is given twice"] = False
    dtype: Annotated[
        Literal["int64", "float64"] | None, "read the values as this type (default: as written)"
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layout not in (None, "cells", "grid"):
            raise InputError(Flag("layout"), f" is cells or grid, not {self.layout!r}.")
        if self.index_base not in (None, 0, 1) or self.dtype not in (None, "int64", "float64"):
            raise InputError(
                Flag("index_base"), " is 0 or 1, and ", Flag("dtype"), " is int64 or float64."
            )
        if self.wanted_columns and (len(self.wanted_columns) != 3 or self.layout == "grid"):
            raise InputError(
                Flag("columns"),
                " names a cell's row, column and value, such as ",
                Flag("columns", "2,1,3"),
                ".",
            )

    @property
    def base(self) -> int:
        """The index base for a file that does not state one."""
        return 1 if self.index_base is None else self.index_base
