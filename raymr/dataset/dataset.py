"""A lazy collection of records."""

from raymr.dataset.recipe import Plan, Recipe
from raymr.dataset.results import Results
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.task import Task
from raymr.io.formats import Form


class Dataset(Results):
    """`plan` yields the records. A built-in job adds plans that sort or count them more cheaply."""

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

    def _last_tasks(self, coordinator: ShuffleCoordinator, sort: bool) -> tuple[list[Task], Form]:
        return (self.sorted_plan if sort and self.sorted_plan else self.plan)(
            coordinator
        ), self.form

    def _counting_tasks(self, coordinator: ShuffleCoordinator) -> list[Task]:
        return (self.counting_plan or super()._counting_tasks)(coordinator)
