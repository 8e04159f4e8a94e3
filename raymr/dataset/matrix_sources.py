"""Where matrices start: chunks as they were read, and what is known of them beforehand."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.columns.batch import Batch
from raymr.columns.tile import Tile
from raymr.dataset.dataset import Dataset
from raymr.dataset.job_inputs import as_dataset
from raymr.io.matrices import arrays
from raymr.io.matrices.layout import cell_columns
from raymr.io.matrices.options import MatrixOptions
from raymr.io.matrices.readers import MatrixFacts, matrix_reader, table_cells
from raymr.io.readers import Reader
from raymr.io.source import Paths, Source, is_paths
from raymr.io.storage.files import File
from raymr.io.text.head import require_column
from raymr.plan.job import Job, fuse_step
from raymr.plan.node import Node
from raymr.plan.sources import InMemory, Load, Scan
from raymr.records.chunk import Records
from raymr.records.tabulating import table_of


def matrix_source(
    input: Any,  # noqa: ANN401
    options: MatrixOptions,
) -> tuple[Node, Callable[[], MatrixFacts]]:
    """The facts can be asked for once the files have been looked up."""
    if is_paths(input):
        files = MatrixFiles(input, options)
        return Scan((), files, "a matrix"), files.facts
    if isinstance(input, Dataset | pa.Table):
        cells = Job(
            (as_dataset(input).records,), ["take cells"], fuse_step(partial(_record_cells, options))
        )
        return cells, lambda: MatrixFacts("The dataset")
    name = "The array"
    sparse = hasattr(input, "tocoo")
    try:
        matrix = input if sparse else np.asarray(input)
    except ValueError as error:
        raise InputError(f"{input!r:.80} is no matrix: {error}") from None
    shape = arrays.require_two_dimensions(matrix.shape, name)
    dtype = arrays.value_type(matrix.dtype, name)

    def chunks() -> Iterable[Batch | Tile]:
        if sparse:
            return arrays.sparse_cells(matrix, name)
        bands = Tile(0, matrix).bands(arrays.TILE_BYTES // 8) if matrix.size else ()
        return (Tile(band.top, arrays.widen_values(band.values, name)) for band in bands)

    load = Load((), InMemory("a matrix", chunks, 8 * matrix.size, shared_out=False))
    return load, lambda: MatrixFacts(name, shape, dtype, not sparse, is_coo=True)


class MatrixFiles(Source):
    def __init__(self, paths: Paths, options: MatrixOptions) -> None:
        super().__init__(paths, self._reader, options)
        self._choose = partial(matrix_reader, options)
        self._found: dict[str, MatrixFacts] = {}

    def facts(self) -> MatrixFacts:
        files = (reader.file for reader in self.readers)
        found = [self._found[file.name] for file in files if file.size or file.manifest]
        first, *others = found or [MatrixFacts(self.name)]
        for other in others:
            if other[1:] != first[1:] or first.array or (first.tiled and first.shape):
                raise InputError(
                    f"{first.name} and {other.name} are not parts of one matrix. "
                    "Name one file, or pass ",
                    Flag("layout"),
                    " if they are.",
                )
        return first._replace(name=self.name if others else first.name)

    def _reader(self, file: File) -> Reader:
        reader, self._found[file.name] = self._choose(file)
        return reader


def _as_triples(records: list[Any]) -> list[Any]:
    """A reducer yields its cells as ((row, column), value)."""
    paired = (isinstance(r, tuple) and len(r) == 2 and isinstance(r[0], tuple) for r in records)
    return [(*place, value) for place, value in records] if all(paired) else records


def _record_cells(options: MatrixOptions, chunks: Iterable[Records | Batch]) -> Iterator[Batch]:
    for chunk in filter(len, chunks):
        table = (
            table_of(_as_triples(chunk.records()))
            if isinstance(chunk, Records)
            else chunk.to_arrow()
        )
        picked = [
            require_column("The table", name, table.column_names) for name in options.wanted_columns
        ]
        table = table.select(picked or cell_columns(table.column_names) or table.column_names)
        try:
            if table.num_columns != 3:
                raise pa.ArrowInvalid(f"it has {table.num_columns} fields")
            yield table_cells(options.base, table)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            record = chunk[:1].records()[0]
            raise InputError(
                f"Records like {record!r:.80} are not (row, column, value): {error}"
            ) from None
