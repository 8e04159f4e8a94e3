"""The way back from a graph's dense numbers to its names."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from raymr.base.units import MB
from raymr.columns.arrow import from_numpy
from raymr.columns.batch import Batch, as_arrow
from raymr.columns.column import Column
from raymr.columns.key_table import ABSENT, KeyTable
from raymr.columns.keys import Keys
from raymr.columns.lists import Lists
from raymr.columns.numbers import parse_integers
from raymr.columns.slots import for_looking_up
from raymr.columns.texts import Texts
from raymr.engine.chunks import gathered, resized
from raymr.engine.context import memory
from raymr.engine.scheduling.lifetimes import hold
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled, Shard, Task, counting_tasks, then
from raymr.graph.pages import gather_pages, look_up
from raymr.io.graphs.ids import TEXT
from raymr.kernels.compiled import Array


@dataclass(frozen=True)
class Names:
    """The names of the numbers below `count`. There are no pages where each is its own name."""

    count: int
    pages: list[Shard] | None = None

    def restore(
        self,
        coordinator: ShuffleCoordinator,
        tasks: list[Task],
        columns: Sequence[str],
        ids: pa.DataType,
    ) -> list[Task]:
        """The tasks, with names of this type in place of the numbers in these columns."""
        if self.pages is None:
            tasks = then(tasks, partial(_use_numbers_as_names, columns))
        else:
            # Every task reads the pages, and a later step may run the tasks in several stages.
            pages = hold(gather_pages(coordinator, "gather names", self.pages, _join_names))
            tasks = then(tasks, partial(_look_up_names, columns), pages)
        return tasks if ids == TEXT else then(tasks, partial(_as_integers, columns, ids))

    def find(self, coordinator: ShuffleCoordinator, names: Sequence[str]) -> Array:
        """The numbers of distinct names. An unknown one gives -1, or a number that no edge uses."""
        texts = Texts.from_bytes(name.encode(errors="surrogateescape") for name in names)
        if self.pages is None:
            numbers, is_number = parse_integers(texts)
            return np.where(is_number & (numbers >= 0) & (numbers < self.count), numbers, -1)
        hold(self.pages)  # `restore` will read them again
        tasks = counting_tasks([[page] for page in self.pages], partial(_find_names, texts))
        numbers = np.full(len(names), -1)
        for shard in coordinator.run("find names", tasks):
            places, found = shard.label
            numbers[places] = found
        return numbers


def _find_names(wanted: Texts, start: int, pages: Iterable[Batch]) -> Iterator[Labelled]:
    (page,) = pages
    named = np.flatnonzero(wanted.lengths)  # as a key, empty text would be taken for 0
    table = KeyTable()
    table.add(Keys.parse(wanted[named]))
    places = table.find(page.column("name", Keys))
    rows = np.flatnonzero(places != ABSENT)
    yield Labelled((named[places[rows]], start + rows))


def _as_integers(
    columns: Sequence[str], kind: pa.DataType, chunks: Iterable[Batch]
) -> Iterator[Batch]:
    def converted(names: Column) -> Column:
        if isinstance(names, Lists):
            items = as_arrow(converted(names.items))
            return pa.LargeListArray.from_arrays(from_numpy(names.offsets), items)
        if isinstance(names, Keys) and not len(names.texts):
            return from_numpy(names.codes).cast(kind)
        return as_arrow(names).cast(kind)

    for batch in chunks:
        yield batch.replace(**{name: converted(batch.columns[name]) for name in columns})


def _join_names(pages: Iterable[Batch]) -> Iterator[Batch]:
    names = for_looking_up([page.column("name", Keys).as_texts() for page in pages])
    yield Batch(value=names)  # type: ignore[arg-type]  # slots are only ever looked up


def _look_up_names(
    columns: Sequence[str], chunks: Iterable[Batch], pages: Fetched
) -> Iterator[Batch]:
    if len(pages) == 1:
        names = partial(map, pages[0].columns["value"].__getitem__)
        return (_name_columns(batch, columns, names) for batch in filter(len, chunks))
    # Each batch may fetch all the pages, so the batches are made large.
    large = gathered(chunks, memory() // 64)
    named = (_name_columns(batch, columns, partial(look_up, pages)) for batch in large)
    return (part for batch in named for part in resized([batch], MB))


def _use_numbers_as_names(columns: Sequence[str], chunks: Iterable[Batch]) -> Iterator[Batch]:
    return (_name_columns(batch, columns, partial(map, Keys)) for batch in chunks)


def _name_columns(
    batch: Batch, columns: Sequence[str], names_of: Callable[[list[Array]], Iterable[Column]]
) -> Batch:
    """All the columns are looked up in one call, so that no page is fetched twice."""
    numbers = []
    for name in columns:
        column = batch.columns[name]
        numbers.append(column.items if isinstance(column, Lists) else batch.numbers(name))
    named: dict[str, Column] = {}
    for name, texts in zip(columns, names_of(numbers), strict=True):
        column = batch.columns[name]
        named[name] = Lists[Column](texts, column.offsets) if isinstance(column, Lists) else texts
    return batch.replace(**named)
