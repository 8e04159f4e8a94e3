"""A lazy collection of records."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Literal

from raymr.dataset import grouping, joining, mapping, sorting
from raymr.dataset.keys import key_order
from raymr.dataset.recipe import Cache, Plan, Recipe
from raymr.dataset.results import Results
from raymr.dataset.user_code import UserFunction
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import InputError
from raymr.engine.settings import require_at_least
from raymr.engine.task import Step, Task, then
from raymr.io.formats import Form

Function = Callable[..., Any]


class Dataset(Results):
    """Nothing runs until a result is asked for. Wherever a function goes, a class may.

    `plan` yields the records. Those with an order of their own have a `sorted_plan`, and a
    built-in job may have a `counting_plan` that does not build them.
    """

    def __init__(
        self,
        plan: Plan,
        recipe: Recipe,
        form: Form | None = None,
        sorted_plan: Plan | None = None,
        counting_plan: Plan | None = None,
    ) -> None:
        self.plan, self.recipe, self.form = plan, recipe, form or Form()
        self.sorted_plan, self.counting_plan = sorted_plan, counting_plan

    def map(self, fn: Function) -> "Dataset":
        """`fn(record)` yields any number of records."""
        mapper = UserFunction(fn)
        return self._fused(partial(mapping.map_records, mapper), f"map {mapper.name}")

    def map_batches(self, fn: Function) -> "Dataset":
        """`fn(table)` returns or yields Arrow tables."""
        mapper = UserFunction(fn)
        return self._fused(partial(mapping.map_tables, mapper), f"map batches by {mapper.name}")

    def reduce(
        self, fn: Function, combiner: Function | None = None, sort_values: Function | None = None
    ) -> "Dataset":
        """`fn(key, values)` yields records, given (key, value) pairs. `values` is read once.

        They come in input order, or sorted by `sort_values(value)`. `combiner` is like `fn` but
        yields pairs, and may run on some of a key's values before the shuffle.
        """
        functions = UserFunction(fn), _optional(combiner), _optional(sort_values)
        steps = [f"combine {functions[1].name}"] if functions[1] else []
        steps += ["shuffle by key", f"reduce {functions[0].name}"]
        return self._shuffled(grouping.reduce_plan, *functions, steps=steps)

    def reduce_batches(
        self, fn: Function, key: str | Sequence[str], combiner: Function | None = None
    ) -> "Dataset":
        """`fn(table)` gets all the rows of some keys, and returns or yields tables."""
        names, reducer = [key] if isinstance(key, str) else list(key), UserFunction(fn)
        steps = [f"shuffle by {', '.join(names)}", f"reduce batches by {reducer.name}"]
        return self._shuffled(
            mapping.reduce_tables_plan, reducer, names, _optional(combiner), steps=steps
        )

    def join(
        self, other: "Dataset", how: Literal["inner", "left", "right", "outer"] = "inner"
    ) -> "Dataset":
        """(key, (left value, right value)) from two datasets of pairs. A missing side is None."""
        if how not in ("inner", "left", "right", "outer"):
            raise InputError(f"how is inner, left, right or outer, not {how!r}.")
        left, right = self.listed_plan, _checked(other).listed_plan
        recipe = (self.recipe + other.recipe).then("shuffle by key", f"{how} join", user_code=True)
        return Dataset(lambda c: joining.join_plan(c, left(c), right(c), how), recipe)

    def union(self, other: "Dataset") -> "Dataset":
        """This dataset's records, then the other's."""
        first, second = self.listed_plan, _checked(other).listed_plan
        form = self.form if self.form == other.form else None
        return Dataset(
            lambda c: first(c) + second(c), (self.recipe + other.recipe).then("union"), form
        )

    def sort(self, key: Function | None = None, reverse: bool = False) -> "Dataset":
        """As `sorted` would."""
        arguments = _optional(key), reverse
        return self._shuffled(sorting.sort_tasks, *arguments, steps=["sort"], ordered=True)

    def top(self, k: int, key: Function | None = None) -> "Dataset":
        """The `k` largest records, largest first. Ties go by the records' key order."""
        require_at_least(0, k=k)
        return self._shuffled(
            sorting.top_tasks, k, _optional(key), steps=[f"top {k}"], ordered=True
        )

    def cache(self) -> "Dataset":
        """Computed by the first result that needs it, and kept until this object is dropped."""
        cache = Cache(self.listed_plan, self.recipe)
        plan = cache.tasks
        return Dataset(plan, cache.recipe_of_reader(), self.form, self.sorted_plan and plan)

    @property
    def listed_plan(self) -> Plan:
        return self.sorted_plan or self.plan

    def _fused(self, step: Step, description: str) -> "Dataset":
        before = self.listed_plan

        def plan(coordinator: ShuffleCoordinator) -> list[Task]:
            return then(before(coordinator), step)

        recipe = self.recipe.then(description, user_code=True)
        return Dataset(plan, recipe, sorted_plan=plan if self._keeps_order else None)

    def _shuffled(
        self, step: Function, *arguments: Any, steps: Iterable[str], ordered: bool = False
    ) -> "Dataset":
        before = self.listed_plan

        def plan(coordinator: ShuffleCoordinator) -> list[Task]:
            return step(coordinator, before(coordinator), *arguments)

        recipe = self.recipe.then(*steps, user_code=True)
        return Dataset(plan, recipe, self.form if ordered else None, plan if ordered else None)

    @property
    def _keeps_order(self) -> bool:
        """Whether the order was asked for, so that a map's results should keep it."""
        return self.sorted_plan is self.plan

    def _last_tasks(self, coordinator: ShuffleCoordinator, sort: bool) -> tuple[list[Task], Form]:
        if sort and not self.sorted_plan:
            tasks = sorting.sort_tasks(coordinator, self.plan(coordinator), UserFunction(key_order))
            return tasks, self.form
        return (self.listed_plan if sort else self.plan)(coordinator), self.form

    def _listed_tasks(self, coordinator: ShuffleCoordinator) -> tuple[list[Task], Form]:
        return self._last_tasks(coordinator, sort=self.sorted_plan is not None)

    def _counting_tasks(self, coordinator: ShuffleCoordinator) -> list[Task]:
        return (self.counting_plan or super()._counting_tasks)(coordinator)


def _optional(function: Function | None) -> UserFunction | None:
    return None if function is None else UserFunction(function)


def _checked(other: Any) -> Dataset:
    if not isinstance(other, Dataset):
        raise InputError(f"Expected a dataset, not {other!r:.80}. Wrap a list in raymr.from_items.")
    return other
