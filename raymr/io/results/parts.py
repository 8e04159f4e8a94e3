"""Cutting a result's rows into parts, and writing each to a file in a staging folder."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, islice, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.columns.key_table import KeyTable
from raymr.columns.row_keys import row_keys
from raymr.engine.chunks import runs, stored
from raymr.engine.context import doing, timed
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Chunk, Labelled, Shard, Task, cut_rows, rows_of, size_of, then
from raymr.io.results.cells import format_array
from raymr.io.results.spec import Format, OutputSpec, Piece
from raymr.io.results.target import writing
from raymr.io.results.text_formats import gather_pieces
from raymr.io.storage.partitions import folder_name
from raymr.io.storage.place import Place
from raymr.io.storage.staging import MARKER

# A part's folders, such as `date=2026-01-31/`, and its chunks.
Rows = tuple[str, Iterable[Chunk]]


class Staged(NamedTuple):
    """A part that is written, under a random `name` in the staging folder."""

    name: str
    folder: str
    size: int
    rows: int
    header_bytes: int


@dataclass(frozen=True)
class PartWriter:
    spec: OutputSpec
    format: Format
    staging: Place

    def __call__(self, parts: Iterable[Rows]) -> Iterator[Labelled | Piece]:
        """Write each part, and yield it as a `Staged` label.

        A node that cannot reach the staging folder yields the part's folder as a label and then
        its pieces, for the driver to write.
        """
        can_write = self._reaches_staging()
        for folder, chunks in parts:
            pieces = self.format.encode(self.spec, chunks)
            if can_write:
                with doing("write"):
                    staged = self.stage(folder, timed("kernel", pieces))
                yield Labelled(staged)
            else:
                yield Labelled(folder)
                yield from gather_pieces(pieces)

    def staged(self, coordinator: ShuffleCoordinator, shards: list[Shard]) -> Iterator[Staged]:
        """The parts of one task. The driver writes those that the task could not."""
        starts = [number for number, shard in enumerate(shards) if not shard.rows]
        for start, stop in pairwise([*starts, len(shards)]):
            label = shards[start].label
            pieces = coordinator.take(shards[start + 1 : stop])
            yield label if isinstance(label, Staged) else self.stage(label, pieces)

    def stage(self, folder: str, pieces: Iterable[Piece]) -> Staged:
        """Each attempt has a file of its own, so a slow twin cannot disturb the one that won."""
        place = self.staging / uuid.uuid4().hex
        rows = 0

        def counted() -> Iterator[Piece]:
            nonlocal rows
            for piece in pieces:
                rows += len(piece)
                yield piece

        with writing(self.staging), place.new_stream() as stream:
            header_bytes = self.format.write(self.spec, stream, counted())
            return Staged(place.base_name, folder, stream.tell(), rows, header_bytes or 0)

    def _reaches_staging(self) -> bool:
        """A folder of the same name on this node's own disk would not hold the driver's marker."""
        try:
            return (self.staging / MARKER).exists()
        except OSError:
            return False


def part_tasks(
    coordinator: ShuffleCoordinator,
    tasks: list[Task],
    keys: Sequence[str],
    count: int | None,
    keeps_empty: bool,
) -> list[Task]:
    """Tasks that yield `Rows`, with `count` parts for each folder. Rows come sorted by `keys`."""
    if count is None:
        return then(
            tasks, partial(_split_by_folder, keys) if keys else partial(_whole, keeps_empty)
        )
    if keys:
        shards = coordinator.run("count rows", then(tasks, partial(_count_by_folder, keys)))
        sizes = sum((shard.label for shard in shards), Counter[str]())
    else:
        shards = list(chain.from_iterable(coordinator.store("count rows", tasks)))
        sizes = Counter({"": rows_of(shards)})
    folders = [folder for folder in sizes for _ in range(count)]
    counts = (rows // count + (n < rows % count) for rows in sizes.values() for n in range(count))
    parts = list(zip(folders, cut_rows(shards, counts), strict=True))
    limit = coordinator.sizes.task_bytes(size_of(shards))
    writing_tasks = []
    for run in runs(parts, limit, lambda part: size_of(part[1])):
        names, inputs = zip(*run, strict=True)
        title = f"parts in {names[0] or 'the result'}"
        size = sum(map(size_of, inputs))
        writing_tasks.append(Task(title, partial(zip_parts, names), inputs, size))
    return writing_tasks


def _whole(even_if_empty: bool, chunks: Iterable[Chunk]) -> Iterator[Rows]:
    """A task's rows as one part."""
    rest = filter(len, chunks)
    first = list(islice(rest, 1))
    if first or even_if_empty:
        yield "", chain(first, rest)


def zip_parts(folders: Sequence[str], *inputs: Iterable[Chunk]) -> Iterator[Rows]:
    return zip(folders, inputs, strict=True)


def _split_by_folder(keys: Sequence[str], chunks: Iterable[Batch]) -> Iterator[Rows]:
    def slices() -> Iterator[tuple[str, Batch]]:
        for batch in filter(len, chunks):
            values = _drop_keys(keys, batch)
            for folder, start, stop in _folder_runs(keys, batch):
                yield folder, values[start:stop]

    for folder, group in groupby(slices(), itemgetter(0)):
        yield folder, map(itemgetter(1), group)


def _count_by_folder(keys: Sequence[str], chunks: Iterable[Batch]) -> Iterator[Labelled]:
    for batch in stored(chunks):
        sizes = Counter({folder: stop - start for folder, start, stop in _folder_runs(keys, batch)})
        yield Labelled(sizes, _drop_keys(keys, batch))


def _drop_keys(keys: Sequence[str], batch: Batch) -> Batch:
    return batch.pick(name for name in batch.names if name not in keys)


def _folder_runs(keys: Sequence[str], batch: Batch) -> Iterator[tuple[str, int, int]]:
    """The folder, start and stop of each run of rows with equal keys."""
    starts = np.flatnonzero(np.diff(KeyTable().add(row_keys(batch, keys)), prepend=-1))
    firsts = batch.pick(keys).take(starts)
    levels = [_folder_names(key, firsts.arrow(key)) for key in keys]
    bounds = pairwise([*starts.tolist(), len(batch)])
    for (start, stop), *names in zip(bounds, *levels, strict=True):
        yield "".join(f"{name}/" for name in names), start, stop


def _folder_names(key: str, values: pa.Array) -> list[str]:
    texts = format_array(values).to_arrow().view("large_binary").to_pylist()
    nulls = arrow.nulls(values)
    return [
        folder_name(key, None if null else text) for text, null in zip(texts, nulls, strict=True)
    ]
