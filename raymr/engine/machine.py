"""What a private Ray would get of this machine. Runs are cut for that before any Ray exists."""

import math
import os
from contextlib import suppress
from pathlib import Path

from raymr.base.units import parse_size
from raymr.engine.settings import Settings

CGROUP = Path("/sys/fs/cgroup")
# Ray gives its object store this share of the memory.
STORE_SHARE_OF_RAM = 0.3


def allowed_cpus() -> int:
    """Within both the process's affinity and a container's quota."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = _limits("cpu.max") or _limits("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    if limit:
        quota, period = limit
        return max(1, min(cpus, quota // period))
    return cpus


def private_store_bytes(settings: Settings) -> int:
    """Ray goes by the memory that is free as it starts, on which no row's order may depend."""
    if settings.store is not None:
        return parse_size(settings.store)
    ram = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = _limits("memory.max") or _limits("memory/memory.limit_in_bytes")
    return math.floor(STORE_SHARE_OF_RAM * min([ram, *limits]))


def _limits(*names: str) -> list[int]:
    """The numbers in these files, or none if there is no limit, which reads "max" or -1."""
    with suppress(OSError, ValueError):
        numbers = [int(word) for name in names for word in (CGROUP / name).read_text().split()]
        if min(numbers) > 0:
            return numbers
    return []
