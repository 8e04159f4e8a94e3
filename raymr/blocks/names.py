"""The way back from a graph's dense numbers to its names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from raymr.blocks.pages import gather_pages, look_up
from raymr.columns.batch import Batch
from raymr.columns.keys import Keys
from raymr.columns.lists import Lists
from raymr.columns.slots import for_looking_up
from raymr.engine.chunks import gathered, resized
from raymr.engine.compiled import Array
from raymr.engine.context import memory
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.reducer import Fetched
from raymr.engine.settings import MB
from raymr.engine.task import Shard, Task, then


@dataclass(frozen=True)
class Names:
    """The names of the numbers below `count`. There are no pages where each is its own name."""

    count: int
    pages: list[Shard] | None = None

    def spell(
        self, coordinator: ShuffleCoordinator, tasks: list[Task], columns: Sequence[str]
    ) -> list[Task]:
        """The tasks, with names in place of the numbers in these columns."""
        if self.pages is None:
            return then(tasks, partial(_spell_numbers, columns))
        pages = gather_pages(coordinator, "spell names", self.pages, _spelled)
        return then(tasks, partial(_spell, columns, pages.starts), pages.shards)


def _spelled(pages: Iterable[Batch]) -> Iterator[Batch]:
    yield Batch(value=for_looking_up([page.name.spelled() for page in pages]))


def _spell(
    columns: Sequence[str], starts: Array, chunks: Iterable[Batch], pages: Fetched
) -> Iterator[Batch]:
    if len(pages) == 1:
        spell = partial(look_up, starts, [pages[0]])
        return (_respelled(batch, columns, spell) for batch in filter(len, chunks))
    # Each batch goes through all the pages, so let there be few.
    spell, large = partial(look_up, starts, pages), gathered(chunks, memory() // 64)
    return (part for batch in large for part in resized([_respelled(batch, columns, spell)], MB))


def _spell_numbers(columns: Sequence[str], chunks: Iterable[Batch]) -> Iterator[Batch]:
    return (_respelled(batch, columns, partial(map, Keys)) for batch in chunks)


def _respelled(batch: Batch, columns: Sequence[str], spell: Any) -> Batch:
    olds = [batch.columns[name] for name in columns]
    texts = spell([old.items if isinstance(old, Lists) else old for old in olds])
    news = [
        Lists(t, o.offsets) if isinstance(o, Lists) else t for o, t in zip(olds, texts, strict=True)
    ]
    return batch.replace(**dict(zip(columns, news, strict=True)))
