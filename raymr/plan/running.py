"""The start and the end of a run."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from raymr.engine.context import Tally
from raymr.engine.session import current_settings, runner_for
from raymr.engine.settings import Settings
from raymr.engine.shuffle.coordinator import ShuffleCoordinator
from raymr.kernels import kernel_cache
from raymr.plan.node import Usage
from raymr.progress import Progress
from raymr.records.batches import check_columns
from raymr.records.checksums import checksum
from raymr.records.failures import check_failures
from raymr.reports.run import write_report


@contextmanager
def running(
    usage: Usage, progress: Progress | None = None, settings: Settings | None = None
) -> Iterator[ShuffleCoordinator]:
    """A coordinator for one result."""
    settings = settings or current_settings()
    progress = progress or Progress()
    key = uuid.uuid4().hex
    with runner_for(settings, key, usage.user_code) as runner:
        coordinator = ShuffleCoordinator(runner, settings, usage.user_code, key)
        coordinator.input_bytes = sum(file.size for file in usage.files)
        stats = coordinator.stats
        stats.write_report = write_report
        coordinator.scheduler.checksum = checksum if usage.user_code else None
        coordinator.scheduler.on_progress.append(partial(check_columns, stats.tally))
        coordinator.scheduler.on_progress.append(partial(check_failures, stats.tally))
        coordinator.scheduler.on_progress.append(partial(_mention_compiling, stats.tally))
        coordinator.scheduler.on_progress.append(partial(progress.show, stats))
        try:
            yield coordinator
        finally:
            progress.clear()
            coordinator.scheduler.close()
            stats.seconds = time.monotonic() - stats.started


def _mention_compiling(tally: Tally) -> None:
    if kernel_cache.COMPILING in tally.seconds:
        kernel_cache.announce()
