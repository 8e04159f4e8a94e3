"""What every column of a batch can do."""

from collections.abc import Sequence
from typing import Protocol, Self, runtime_checkable

import pyarrow as pa

from raymr.kernels.compiled import Array


class Column(Protocol):
    """An Arrow array, a numpy array, or one of raymr's own, which are `Unwrapped`."""

    @property
    def nbytes(self) -> int: ...

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Array | slice, /) -> Self: ...

    def tolist(self) -> Sequence[object]: ...


@runtime_checkable
class Unwrapped(Column, Protocol):
    """`Texts`, `Coded`, `Keys` and `Lists`, which open their buffers to kernels.

    `Objects`, which holds Python values, has `packed` too, but no form in Arrow.
    """

    def packed(self) -> Self:
        """The same values, in buffers that hold nothing else."""

    def to_arrow(self) -> pa.Array: ...
