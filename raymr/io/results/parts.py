"""Cutting a result's rows into parts, and writing each to a file in a staging folder."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, islice, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from raymr.columns import arrow
from raymr.columns.batch import Batch, as_arrow
from raymr.columns.key_table import KeyTable
from raymr.columns.row_keys import row_keys
from raymr.engine.chunks import runs, stored
from raymr.engine.context import doing, timed
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.task import Labelled, Shard, Task, cut_rows, rows_of, size_of, then
from raymr.io.results.cells import format_array
from raymr.io.results.spec import Format, OutputSpec
from raymr.io.results.target import writing
from raymr.io.results.text_formats import for_the_driver
from raymr.io.storage.place import Place
from raymr.io.storage.staging import MARKER
from raymr.io.tables.folders import folder_name

# A part's folders, such as `date=2026-01-31/`, and its chunks.
Rows = tuple[str, Iterable[Any]]


class Staged(NamedTuple):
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

    def __call__(self, parts: Iterable[Rows]) -> Iterator[Any]:
        """Each part as a `Staged` label or, far from the staging, as its folder and pieces."""
        reaches = self._can_see()
        for folder, chunks in parts:
            pieces = self.format.encode(self.spec, chunks)
            if reaches:
                with doing("write"):
                    staged = self.stage(folder, timed("kernel", pieces))
                yield Labelled(staged)
            else:
                yield Labelled(folder)
                yield from for_the_driver(pieces)

    def staged(self, coordinator: ShuffleCoordinator, shards: list[Shard]) -> Iterator[Staged]:
        """In the driver, from what a task gave."""
        starts = [number for number, shard in enumerate(shards) if not shard.rows]
        for start, stop in pairwise([*starts, len(shards)]):
            label, pieces = shards[start].label, coordinator.take(shards[start + 1 : stop])
            yield label if isinstance(label, Staged) else self.stage(label, pieces)

    def stage(self, folder: str, pieces: Iterable[Any]) -> Staged:
        """Each attempt has a file of its own, so a slow twin cannot disturb the one that won."""
        place, rows = self.staging / uuid.uuid4().hex, 0

        def counted() -> Iterator[Any]:
            nonlocal rows
            for piece in pieces:
                rows += len(piece)
                yield piece

        with writing(self.staging), place.new_stream() as stream:
            header_bytes = self.format.write(self.spec, stream, counted())
            return Staged(place.base_name, folder, stream.tell(), rows, header_bytes or 0)

    def _can_see(self) -> bool:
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
    """Tasks that yield `Rows`: `count` parts for each value of the keys that they are sorted by."""
    if count is None:
        return then(tasks, partial(_by_folder, keys) if keys else partial(_whole, keeps_empty))
    if keys:
        shards = coordinator.run("count rows", then(tasks, partial(_counted, keys)))
        sizes = sum((shard.label for shard in shards), Counter[str]())
    else:
        shards = list(chain.from_iterable(coordinator.store("count rows", tasks)))
        sizes = Counter({"": rows_of(shards)})
    folders = [folder for folder in sizes for _ in range(count)]
    counts = (rows // count + (n < rows % count) for rows in sizes.values() for n in range(count))
    parts = list(zip(folders, cut_rows(shards, counts), strict=True))
    limit = coordinator.sizes.task_bytes(size_of(shards))
    return [
        Task(
            f"parts in {names[0] or 'the result'}",
            partial(zip_parts, names),
            inputs,
            sum(map(size_of, inputs)),
        )
        for run in runs(parts, limit, lambda part: size_of(part[1]))
        for names, inputs in [zip(*run, strict=True)]
    ]


def _whole(even_if_empty: bool, chunks: Iterable[Any]) -> Iterator[Rows]:
    """A task's rows as one part."""
    first = list(islice(rest := filter(len, chunks), 1))
    if first or even_if_empty:
        yield "", chain(first, rest)


def zip_parts(folders: Sequence[str], *inputs: Iterable[Any]) -> Iterator[Rows]:
    return zip(folders, inputs, strict=True)


def _by_folder(keys: Sequence[str], chunks: Iterable[Batch]) -> Iterator[Rows]:
    pieces = (
        (folder, rest[start:stop])
        for batch in filter(len, chunks)
        for rest in [_without(keys, batch)]
        for folder, start, stop in _folders(keys, batch)
    )
    return ((folder, map(itemgetter(1), own)) for folder, own in groupby(pieces, itemgetter(0)))


def _counted(keys: Sequence[str], chunks: Iterable[Batch]) -> Iterator[Labelled]:
    for batch in stored(chunks):
        sizes = Counter({folder: stop - start for folder, start, stop in _folders(keys, batch)})
        yield Labelled(sizes, _without(keys, batch))


def _without(keys: Sequence[str], batch: Batch) -> Batch:
    return batch.pick(name for name in batch.names if name not in keys)


def _folders(keys: Sequence[str], batch: Batch) -> Iterator[tuple[str, int, int]]:
    """Each run of rows with equal keys."""
    starts = np.flatnonzero(np.diff(KeyTable().add(row_keys(batch, keys)), prepend=-1))
    firsts = batch.pick(keys).take(starts)
    levels = [_names(key, as_arrow(firsts.columns[key])) for key in keys]
    for (start, stop), *names in zip(
        pairwise([*starts.tolist(), len(batch)]), *levels, strict=True
    ):
        yield "".join(f"{name}/" for name in names), start, stop


def _names(key: str, values: Any) -> list[str]:
    texts = format_array(values).to_arrow().view("large_binary").to_pylist()
    nulls = arrow.nulls(values)
    return [
        folder_name(key, None if null else text) for text, null in zip(texts, nulls, strict=True)
    ]
