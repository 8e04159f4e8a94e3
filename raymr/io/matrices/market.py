"""Reading Matrix Market files."""

from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass

import numpy as np

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.io.matrices import values
from raymr.io.matrices.arrays import narrow_indices
from raymr.io.readers import Promise, TextReader
from raymr.io.storage.files import File
from raymr.io.text import bad_lines
from raymr.io.text.head import Head
from raymr.io.text.layout import fitting_rows
from raymr.io.text.numerals import is_count
from raymr.io.text.rows import SPACES, Dialect, Rows
from raymr.kernels.compiled import Array

DIALECT = Dialect(SPACES, SPACES, quotes=False, comments=True)
VALUE_FIELDS = {
    "pattern": 0,
    "integer": 1,
    "unsigned-integer": 1,
    "real": 1,
    "double": 1,
    "complex": 2,
}
MIRRORS: dict[str, np.ufunc | None] = {
    "general": None,
    "symmetric": np.positive,
    "skew-symmetric": np.negative,
    "hermitian": np.conjugate,
}


@dataclass(frozen=True)
class Header:
    file: File
    layout: str
    field: str
    symmetry: str
    shape: tuple[int, int]
    entries: int
    skip: int

    @property
    def description(self) -> str:
        return f"Matrix Market, {self.layout} {self.field} {self.symmetry}"

    @property
    def dtype(self) -> str:
        return {"real": "float64", "double": "float64", "complex": "complex128"}.get(
            self.field, "int64"
        )


def read_header(head: Head) -> Header | None:
    """None if the file is not Matrix Market."""
    first = (head.above.lstrip() or head.block.raw[:100].decode(errors="replace")).lower()
    if not first.startswith(("%%matrixmarket", "%matrixmarket")):
        return None
    head = Head.of(head.file, comments=True)
    name = head.file.name
    kind, layout, field, symmetry = [*first.splitlines()[0].split()[1:], "", "", "", ""][:4]
    if not (kind == "matrix" and layout in ("coordinate", "array")) or not (
        field in VALUE_FIELDS and symmetry in MIRRORS and (layout, field) != ("array", "pattern")
    ):
        raise InputError(
            f"{name} line 1 is no Matrix Market banner that raymr knows. It should read like "
            "'%%MatrixMarket matrix coordinate real general'."
        )
    rows = head.rows(DIALECT)
    sizes = rows[0].fields if rows else []
    wanted = "rows, columns and entries" if layout == "coordinate" else "rows and columns"
    if len(sizes) != (3 if layout == "coordinate" else 2) or not all(map(is_count, sizes)):
        place = head.place(rows[0]) if rows else name
        raise InputError(f"{place}: the line after the comments must give the number of {wanted}.")
    height, width, *entries = map(int, sizes)
    if symmetry != "general" and height != width:
        raise InputError(f"{head.place(rows[0])}: a {symmetry} matrix must be square.")
    if entries:
        count = entries[0]
    elif symmetry == "general":
        count = height * width
    else:
        diagonal = 0 if symmetry == "skew-symmetric" else height
        count = height * (height - 1) // 2 + diagonal
    return Header(
        head.file, layout, field, symmetry, (height, width), count, head.skip_to(rows[1:])
    )


def reader(header: Header, convert: Callable[[Rows], Sized]) -> TextReader:
    promise = Promise(header.entries)
    return TextReader(header.file, header.description, convert, DIALECT, header.skip, promise)


def array_values(header: Header, rows: Rows) -> Array:
    return _read_entries(header, rows, 0)[1]


def array_cells(header: Header, first: int, chunks: Iterable[Array]) -> Iterator[Batch]:
    """Places for an array's values from the `first` on: column by column, in the lower triangle."""
    (value,) = chunks
    height, width = header.shape
    tops = np.arange(width)  # the row of each column's first value
    if header.symmetry == "general":
        tops[:] = 0
    elif header.symmetry == "skew-symmetric":
        tops += 1
    starts = np.append(0, np.cumsum(height - tops))
    numbers = np.arange(first, first + len(value))
    col = np.searchsorted(starts, numbers, "right") - 1
    yield _add_mirror_images(
        header, Batch(row=numbers - starts[col] + tops[col], col=col, value=value)
    )


def cells(header: Header, rows: Rows) -> Batch:
    """The cells of coordinate rows, counted from 0, with their mirror images."""
    rows, value = _read_entries(header, rows, 2)
    row, col = (values.integers(rows.column(number)) for number in (0, 1))
    height, width = header.shape
    inside = row.valid & col.valid & (row.values >= 1) & (col.values >= 1)
    inside &= (row.values <= height) & (col.values <= width)
    batch = Batch(row=row.values - 1, col=col.values - 1, value=value)
    if not inside.all():
        problem = f"names no cell of a {height} by {width} matrix, counted from 1."
        bad_lines.reject(rows.block, rows.line_starts[~inside], problem)
        batch = batch[inside]
    return _add_mirror_images(header, narrow_indices(batch))


def _read_entries(header: Header, rows: Rows, first: int) -> tuple[Rows, Array]:
    """The rows that fit the file's field, and their values, which start at field `first`."""
    width = first + VALUE_FIELDS[header.field]
    rows = fitting_rows(rows, width, width, f"The banner says {header.field}.")
    if header.field == "pattern":
        return rows, np.ones(len(rows), np.int64)
    parse = values.integers if header.dtype == "int64" else values.reals
    value, valid = parse(rows.column(first))
    if header.field == "complex":
        imaginary = values.reals(rows.column(first + 1))
        value = value.astype(complex)
        valid = valid & imaginary.valid
        value.imag = imaginary.values
    elif header.dtype == "int64" and header.symmetry == "skew-symmetric":
        valid &= value != np.iinfo(np.int64).min  # its mirror image would overflow
    if valid.all():
        return rows, value
    problem = f"holds no 64-bit {header.field} value, which the banner promises."
    return bad_lines.drop_rows(rows, ~valid, problem), value[valid]


def _add_mirror_images(header: Header, batch: Batch) -> Batch:
    mirror = MIRRORS[header.symmetry]
    if mirror is None:
        return batch
    apart = batch[batch.numbers("row") != batch.numbers("col")]
    row, col, value = map(apart.numbers, ("row", "col", "value"))
    return Batch.concat([batch, Batch(row=col, col=row, value=mirror(value))])
