"""How large tasks, partitions and shuffled objects should be."""

import math
from collections.abc import Sequence

from raymr.base.units import MB
from raymr.engine.machine import allowed_cpus
from raymr.engine.settings import Settings
from raymr.engine.shuffle.mapper import buffer_bytes
from raymr.engine.task import Shard, Task, rows_of, size_of

# A reducer's hash table or sort of this much input still runs mostly from the CPU's cache.
IDEAL_PARTITION_BYTES = 16 * MB
IDEAL_LOOKUP_BYTES = 2 * MB
# A partition smaller than this costs more to schedule than to reduce.
MIN_PARTITION_BYTES = 1 * MB
# An actor with more than this to reduce gets a second partition, which evens out the work.
SECOND_PARTITION_BYTES = 8 * MB
# More partitions would make shards too small, so there are more only to keep a cluster busy.
# Partitions that come out too large are split again instead.
MAX_FAN_OUT = 256
# An object costs Ray over a millisecond, and one under 100 KB stays in the driver's heap. Taking
# a part of one is free in shared memory, but from a disk or another node the whole of it comes.
MIN_OBJECT_BYTES, MAX_OBJECT_BYTES = 1 * MB, 16 * MB
# Enough tasks for the actors to finish a stage together, few enough to keep shards large.
TASKS_PER_WORKER = 8
# The driver spends over a millisecond on each task, so a large cluster gets fewer for each actor.
ENOUGH_TASKS = 1000
# Merging each node's map output copies the rows again, which pays only with this many actors.
MIN_MERGING_WORKERS = 32
# Each task has its own scheduling, shards and combiner, which shows on less input than this.
WORTHWHILE_TASK_BYTES = 32 * MB
# Column steps take so little time for a byte that those costs show up to this size.
TABLE_TASK_BYTES = 128 * MB
MAX_TASK_BYTES = 256 * MB


class Sizes:
    def __init__(
        self, settings: Settings, workers: int, user_code: bool, is_pinned: bool = False
    ) -> None:
        self.settings = settings
        self.workers = workers
        self.user_code = user_code
        self.is_pinned = is_pinned
        # Reducers need several times their input, for tables, sort orders and results.
        self.partition_limit = max(1, settings.memory_bytes // 8)
        # A user's function may spend long on each record, so even a few are worth sharing out.
        self._least_bytes = 1 if user_code and workers > 1 else MIN_PARTITION_BYTES

    @classmethod
    def pinned(cls, settings: Settings, user_code: bool) -> "Sizes":
        """Sizes that are the same on every engine and cluster, and so give the same order.

        Unless the settings name the workers, they are those of a private Ray on this machine.
        """
        return cls(settings, settings.workers or allowed_cpus(), user_code, is_pinned=True)

    def task_bytes(self, total: int) -> int:
        """How much of `total` one map task should take."""
        rounds = max(1, min(TASKS_PER_WORKER, ENOUGH_TASKS // self.workers))
        if_many = total // (rounds * self.workers) + 1
        if_two_each = total // (2 * self.workers) + 1
        wanted = max(if_many, min(if_two_each, WORTHWHILE_TASK_BYTES), self._least_bytes)
        wanted = min(wanted, MAX_TASK_BYTES, 2 * self.partition_limit)
        # With a multiple of the actors, none is idle at the end of the stage.
        count = math.ceil(total / wanted / self.workers) * self.workers
        return math.ceil(total / count) if total > wanted * self.workers else wanted

    def table_task_bytes(self, total: int) -> int:
        """`task_bytes` for a scan of a table, whose tasks are fewer and of equal cost."""
        if self.user_code:
            return self.task_bytes(total)
        most = max(self.task_bytes(total), min(TABLE_TASK_BYTES, self.partition_limit))
        count = math.ceil(total / most / self.workers) * self.workers
        return max(math.ceil(total / max(count, 1)), min(most, MIN_PARTITION_BYTES))

    def partition_count(self, total: int) -> int:
        if self.settings.partitions:
            return self.settings.partitions
        each = 2 if self.user_code or total > self.workers * SECOND_PARTITION_BYTES else 1
        busy = min(total // self._least_bytes, each * self.workers)
        needed = math.ceil(total / min(self.partition_limit / 1.5, IDEAL_PARTITION_BYTES))
        return min(max(1, busy, needed), max(MAX_FAN_OUT, self.workers))

    def join_partition_count(self, total: int, smaller: int) -> int:
        """Only the smaller side is looked up in, so only its part has to fit the cache."""
        enough = max(TASKS_PER_WORKER * self.workers, math.ceil(smaller / IDEAL_LOOKUP_BYTES))
        return self.settings.partitions or min(self.partition_count(total), enough)

    def parts_needed(self, shards: Sequence[Shard]) -> int:
        """Into how many parts a partition has to be split for a reducer to hold one."""
        size = size_of(shards)
        if size <= self.partition_limit or rows_of(shards) == 1:
            return 1
        return min(math.ceil(2 * size / self.partition_limit), MAX_FAN_OUT)

    def should_merge(self, tasks: Sequence[Task], nodes: int) -> bool:
        """Whether each node has several maps, whose objects for each node would be small."""
        small = sum(task.size for task in tasks) < len(tasks) * nodes * 4 * MIN_OBJECT_BYTES
        has_several_maps = nodes > 1 and len(tasks) >= 2 * nodes
        return self.workers >= MIN_MERGING_WORKERS and has_several_maps and small

    def object_bytes(self, total: int, shared_bytes: int) -> int:
        """Partitions may share an object as long as all that they share fits in shared memory."""
        fitting = buffer_bytes(self.settings.memory_bytes) * shared_bytes // (2 * total + 1)
        # Python records are much smaller as pickles than the memory that their size stands for.
        least = MIN_OBJECT_BYTES * (4 if self.user_code else 1)
        return least if self.is_pinned else max(least, min(fitting, MAX_OBJECT_BYTES))
