"""The way back from a graph's dense numbers to its names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from raymr.base.units import MB
from raymr.columns.batch import Batch
from raymr.columns.keys import Keys
from raymr.columns.lists import Lists
from raymr.columns.slots import for_looking_up
from raymr.columns.texts import Texts
from raymr.engine.chunks import gathered, resized
from raymr.engine.context import memory
from raymr.engine.scheduling.lifetimes import hold
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.shuffle.reducer import Fetched
from raymr.engine.task import Labelled, Shard, Task, counting_tasks, then
from raymr.graph.pages import gather_pages, look_up


@dataclass(frozen=True)
class Names:
    """The names of the numbers below `count`. There are no pages where each is its own name."""

    count: int
    pages: list[Shard] | None = None

    def restore(
        self, coordinator: ShuffleCoordinator, tasks: list[Task], columns: Sequence[str]
    ) -> list[Task]:
        """The tasks, with names in place of the numbers in these columns."""
        if self.pages is None:
            return then(tasks, partial(_as_names, columns))
        pages = gather_pages(coordinator, "gather names", self.pages, _as_texts)
        return then(tasks, partial(_restored, columns), pages)

    def find(self, coordinator: ShuffleCoordinator, name: str) -> int:
        """The name's number. An unknown name gives -1, or a number that no edge uses."""
        if self.pages is None:
            key = Keys.parse(Texts.from_bytes([name.encode(errors="surrogateescape")]))
            number = int(key.codes[0])
            return number if name and not len(key.texts) and 0 <= number < self.count else -1
        hold(self.pages)
        tasks = counting_tasks([[page] for page in self.pages], partial(_places_of, name))
        return next((shard.label for shard in coordinator.run("find the name", tasks)), -1)


def _places_of(name: str, start: int, pages: Iterable[Batch]) -> Iterator[Labelled]:
    (page,) = pages
    return (Labelled(start + int(at)) for at in np.flatnonzero(page.name.as_texts().equals(name)))


def _as_texts(pages: Iterable[Batch]) -> Iterator[Batch]:
    yield Batch(value=for_looking_up([page.name.as_texts() for page in pages]))


def _restored(columns: Sequence[str], chunks: Iterable[Batch], pages: Fetched) -> Iterator[Batch]:
    if len(pages) == 1:
        names = partial(map, pages[0].value.__getitem__)
        return (_replaced(batch, columns, names) for batch in filter(len, chunks))
    # Each batch goes through all the pages, so let there be few.
    large = gathered(chunks, memory() // 64)
    named = (_replaced(batch, columns, partial(look_up, pages)) for batch in large)
    return (part for batch in named for part in resized([batch], MB))


def _as_names(columns: Sequence[str], chunks: Iterable[Batch]) -> Iterator[Batch]:
    return (_replaced(batch, columns, partial(map, Keys)) for batch in chunks)


def _replaced(batch: Batch, columns: Sequence[str], names_of: Any) -> Batch:
    olds = [batch.columns[name] for name in columns]
    texts = names_of([old.items if isinstance(old, Lists) else old for old in olds])
    news = [
        Lists(t, o.offsets) if isinstance(o, Lists) else t for o, t in zip(olds, texts, strict=True)
    ]
    return batch.replace(**dict(zip(columns, news, strict=True)))
