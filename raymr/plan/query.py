"""A plan on its way to one result: looked up, improved, and then run or explained."""

import logging
from collections.abc import Callable, Generator, Iterable
from functools import cache
from typing import TypeVar

from raymr.base.errors import InputError, RestartError
from raymr.engine.session import current_settings
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.engine.stats import Stats
from raymr.io.tables.guess import WiderValueError
from raymr.plan import rules, survey
from raymr.plan.cache import lock_empty_caches
from raymr.plan.explain import explain
from raymr.plan.facts import OrderNeed
from raymr.plan.lowering import lower
from raymr.plan.node import Node, Ready, Usage, walk
from raymr.plan.passed_over import rejects_files, reporting, warn_of_passed_over
from raymr.plan.running import running
from raymr.progress import new_progress

T = TypeVar("T")
Consume = Callable[[ShuffleCoordinator, Ready], T]

MAX_RESTARTS = 3

log = logging.getLogger("raymr")


def look_up_plan(root: Node) -> Node:
    """The plan with its files and caches as they are now. Its steps are checked against them."""
    try:
        return at_first_sight(root)
    except InputError:
        if not survey.after_a_failed_check(root):
            raise
    return at_first_sight(root)


def at_first_sight(root: Node) -> Node:
    """Like `look_up_plan`, but it reads only the files' heads, even if a step does not fit them."""
    found: dict[Node, Node] = {}
    upstream = cache(lambda node: node.upstream)  # another thread may fill a cache meanwhile
    for node in walk(root, upstream):
        found[node] = node.looked_up(tuple(found[source] for source in upstream(node)))
    return found[root]


def optimise_plan(root: Node, need: OrderNeed = OrderNeed.ALL) -> Node:
    """The plan that will run, for a result that has this need of order."""
    # Filters come first, so that the folders that they rule out need not be opened.
    root = look_up_plan(rules.push_filters(root, need))
    for rule in rules.RULES:
        root = rule(root, need)
    return root


def run_plan(
    root: Node,
    need: OrderNeed,
    check: Callable[[Usage], None],
    consume: Consume[Iterable[T]],
    on_start: Callable[[Stats], None],
    streams: bool = False,
) -> Generator[T, None, None]:
    """What `consume` makes of the plan's last tasks. It `streams` if it yields rows as they come.

    Until rows have reached the user, it starts again if a column's type widens, or if a fault
    shows the user's code to be random.
    """
    settings = current_settings()
    restarts_left = MAX_RESTARTS
    while True:
        with lock_empty_caches(root) as locks:
            plan = optimise_plan(root, need)
            usage = Usage.total(walk(plan))
            check(usage)
            if survey.before_a_run(plan, streams, settings):
                continue
            rejects = rejects_files(plan, usage)
            progress = new_progress()
            try:
                with (
                    running(usage, progress, settings) as coordinator,
                    reporting(rejects, coordinator.stats.tally),
                ):
                    scheduler = coordinator.scheduler
                    scheduler.may_restart = bool(restarts_left)
                    coordinator.stats.plan = explain(plan)
                    coordinator.stats.inputs = usage.places
                    on_start(coordinator.stats)
                    rows = lower(plan, coordinator)
                    locks.close()
                    for item in consume(coordinator, rows):
                        scheduler.has_delivered = True
                        progress.clear()
                        yield item
                warn_of_passed_over(coordinator.stats.tally)
                return
            except RestartError:
                restarts_left -= 1
                log.warning(
                    "Work that was redone after a fault gave other rows, so the run starts again."
                )
            except WiderValueError as error:
                survey.after_a_wider_value(plan, error, scheduler.has_delivered, settings)
