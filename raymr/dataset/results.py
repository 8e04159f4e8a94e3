"""The methods that run a dataset."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from raymr.dataset.recipe import Recipe
from raymr.engine.chunks import stored
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.settings import require_at_least
from raymr.engine.stats import Stats
from raymr.engine.task import Labelled, Task, then
from raymr.io.formats import Form, Format, combine_tables, encode_tables
from raymr.io.output import FORMATS, choose_format, print_rows, write_target
from raymr.io.storage import PathLike
from raymr.io.target import Target, lasting_place


class Results:
    """A subclass supplies a `recipe` and the last tasks. `stats` describes the latest run."""

    recipe: Recipe
    stats: Stats | None = None
    is_matrix = False

    def _last_tasks(self, coordinator: ShuffleCoordinator, sort: bool) -> tuple[list[Task], Form]:
        """Tasks that yield the rows, in key order if asked."""
        raise NotImplementedError

    def _listed_tasks(self, coordinator: ShuffleCoordinator) -> tuple[list[Task], Form]:
        """The same, in the order in which Python code sees the rows."""
        raise NotImplementedError

    def _tasks_to_write(
        self, coordinator: ShuffleCoordinator, sort: bool, format: Format
    ) -> tuple[list[Task], Form]:
        return self._last_tasks(coordinator, sort)

    def _counting_tasks(self, coordinator: ShuffleCoordinator) -> list[Task]:
        """Tasks whose labels add up to the number of rows."""
        return then(self._last_tasks(coordinator, sort=False)[0], count_rows)

    def write(
        self,
        path: PathLike,
        *,
        format: str | None = None,
        overwrite: bool = False,
        sort: bool = False,
    ) -> Stats:
        """Write a folder of parts, or one file if the name has a format's extension."""
        chosen, is_file = choose_format(path, format, self.is_matrix)
        self.recipe.look_up()
        target = Target(lasting_place(path), is_file, overwrite, self.recipe.inputs())
        target.check()
        with self._run(look_up=False) as coordinator:
            tasks, form = self._tasks_to_write(coordinator, sort, chosen)
            write_target(coordinator, tasks, form, chosen, target)
        return coordinator.stats

    def print_to(self, stream: Any, format: str = "tsv") -> None:
        """Write the rows, in key order, to a binary stream."""
        with self._run() as coordinator:
            tasks, form = self._last_tasks(coordinator, sort=True)
            print_rows(coordinator, tasks, form, FORMATS[format], stream)

    def __iter__(self) -> Iterator[Any]:
        with self._run() as coordinator:
            tasks, _ = self._listed_tasks(coordinator)
            for chunk in coordinator.chunks("collect", then(tasks, stored)):
                yield from chunk.records()

    def collect(self) -> list[Any]:
        return list(iter(self))

    def take(self, n: int) -> list[Any]:
        """The first `n` rows. Tasks that they do not need are not run."""
        require_at_least(0, n=n)
        with closing(self.__iter__()) as rows:  # type: ignore[type-var]
            return list(islice(rows, n))

    def count(self) -> int:
        with self._run() as coordinator:
            return sum(s.label for s in coordinator.run("count", self._counting_tasks(coordinator)))

    def to_arrow(self) -> pa.Table:
        with self._run() as coordinator:
            tasks, form = self._listed_tasks(coordinator)
            tables = coordinator.chunks("collect", then(tasks, partial(encode_tables, form)))
            return combine_tables(list(tables) or [form.schema.empty_table()])

    def explain(self) -> str:
        """How each input will be read, and the steps. Runs nothing."""
        return self.recipe.explain()

    @contextmanager
    def _run(self, look_up: bool = True) -> Iterator[ShuffleCoordinator]:
        if look_up:
            self.recipe.look_up()
        with self.recipe.run() as coordinator:
            self.stats = coordinator.stats
            yield coordinator


def count_rows(chunks: Iterable[Any]) -> Iterator[Labelled]:
    yield Labelled(sum(map(len, chunks)))
