"""A plan on its way to one result: looked up, improved, and then run or explained."""

import logging
import os
import time
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import TypeVar

from raymr.engine import kernel_cache
from raymr.engine.context import Tally
from raymr.engine.coordinator import ShuffleCoordinator
from raymr.engine.errors import RaymrError, RestartError, UnreachableError
from raymr.engine.session import current_settings, runner_for
from raymr.engine.settings import Settings
from raymr.engine.stats import Stats
from raymr.io.results.rejects import Rejects
from raymr.plan import rules
from raymr.plan.cache import filling
from raymr.plan.explain import explain
from raymr.plan.facts import OrderNeed
from raymr.plan.lowering import lower
from raymr.plan.node import Node, Ready, Usage, walk
from raymr.plan.sources import Reading
from raymr.progress import Progress, new_progress
from raymr.records.batches import check_columns
from raymr.records.checksums import checksum

T = TypeVar("T")
Consume = Callable[[ShuffleCoordinator, Ready], T]

MAX_RESTARTS = 3

log = logging.getLogger("raymr")


def looked_up(root: Node) -> Node:
    """The plan with its files and caches as they are now. Its steps are checked against them."""
    found: dict[Node, Node] = {}
    upstream = cache(lambda node: node.upstream)  # another thread may fill a cache meanwhile
    for node in walk(root, upstream):
        found[node] = node.looked_up(tuple(found[own] for own in upstream(node)))
    return found[root]


def planned(root: Node, need: OrderNeed = OrderNeed.ALL) -> Node:
    """The plan that will run, for a result that has this need of order."""
    root = looked_up(rules.push_filters(root, need))  # so that skipped folders need not be opened
    for rule in rules.RULES:
        root = rule(root, need)
    return root


@contextmanager
def running(
    usage: Usage, progress: Progress | None = None, settings: Settings | None = None
) -> Iterator[ShuffleCoordinator]:
    """A coordinator for one result."""
    settings = settings or current_settings()
    key, progress = uuid.uuid4().hex, progress or Progress()
    with runner_for(settings, usage.seconds, usage.user_code, key) as runner:
        coordinator = ShuffleCoordinator(runner, settings, usage.user_code, key)
        stats = coordinator.stats
        coordinator.scheduler.checksum = checksum if usage.user_code else None
        coordinator.scheduler.on_progress.append(partial(check_columns, stats.tally))
        coordinator.scheduler.on_progress.append(partial(_mention_compiling, stats.tally))
        coordinator.scheduler.on_progress.append(partial(progress.show, stats))
        try:
            yield coordinator
        finally:
            progress.clear()
            coordinator.scheduler.close()
            stats.seconds = time.monotonic() - stats.started
    for note in stats.tally.notes:
        log.warning("Passed over %s", note)


def _mention_compiling(tally: Tally) -> None:
    if kernel_cache.COMPILING in tally.seconds:
        kernel_cache.announce()


def results(
    root: Node,
    need: OrderNeed,
    check: Callable[[Usage], None],
    consume: Consume[Iterable[T]],
    on_start: Callable[[Stats], None],
) -> Generator[T, None, None]:
    """What `consume` makes of the plan's last tasks.

    Until it has yielded, a fault that shows the user's code to be random starts it all again.
    """
    settings = current_settings()
    for restarts_left in range(MAX_RESTARTS, -1, -1):
        with suppress(RestartError), filling(root) as locks:
            check(usage := Usage.total(walk(plan := planned(root, need))))
            rejects, progress = _rejects(plan, usage), new_progress()
            with (
                running(usage, progress, settings) as coordinator,
                _listing(rejects, coordinator.stats.tally),
            ):
                coordinator.scheduler.may_restart = bool(restarts_left)
                coordinator.stats.plan, coordinator.stats.inputs = explain(plan), usage.places
                on_start(coordinator.stats)
                rows = lower(plan, coordinator)
                locks.close()
                for item in consume(coordinator, rows):
                    coordinator.scheduler.may_restart = False
                    progress.clear()
                    yield item
            return
        log.warning("Work that was redone after a fault gave other rows, so the run starts again.")


@contextmanager
def _listing(rejects: list[Rejects], tally: Tally) -> Iterator[None]:
    """A run that fails lists its bad lines too, since a rerun may start from its checkpoint."""
    try:
        yield
    except RaymrError:
        for own in rejects if tally.notes else ():
            with suppress(RaymrError, UnreachableError):
                own.save(tally)
        raise
    for own in rejects:
        own.save(tally)


def _rejects(plan: Node, usage: Usage) -> list[Rejects]:
    """One for each path. Several inputs may share it."""
    found: dict[str, Rejects] = {}
    for node in walk(plan):
        if isinstance(node, Reading) and (path := node.source.options.bad_lines):
            if (name := os.path.normpath(path)) not in found:
                found[name] = Rejects(path, usage.places)
            found[name].files += node.usage.files
    return list(found.values())
