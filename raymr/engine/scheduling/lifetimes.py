"""Counting the readers of chunks, so that each is freed as soon as its last reader has finished.

The plan says how many steps read a node's rows, and a stage counts its own tasks. Only a job that
reads the same shards in several stages, as in rounds, has to `hold` them and `release` them.
"""

from collections import Counter
from collections.abc import Iterable

from raymr.engine.task import Shard, Stored, Task


def expect_steps(shards: Iterable[Shard], count: int) -> None:
    """`count` of the plan's steps will read the shards, instead of one."""
    for shard in shards:
        shard.stored.unclaimed += (count - 1) * shard.rows


def count_readers(tasks: Iterable[Task]) -> None:
    """As a stage begins. However many of its tasks read a row, it claims that row only once."""
    uncounted = [task for task in tasks if not task.is_counted]
    claim(shard for task in uncounted for shard in task.reads())
    for task in uncounted:
        task.is_counted = True


def claim(shards: Iterable[Shard]) -> None:
    """The caller is going to read the shards, and has to `mark_read` each of them then."""
    for stored, rows in _rows_read(shards).items():
        stored.unread += rows
        if not stored.is_held:
            stored.unclaimed -= min(rows, stored.rows, stored.unclaimed)


def _rows_read(shards: Iterable[Shard]) -> Counter[Stored]:
    rows = Counter[Stored]()
    for shard in shards:
        rows[shard.stored] += shard.rows
    return rows


def expect_two_stages(first: Iterable[Task], second: Iterable[Task]) -> None:
    """For tasks that would be one stage. What both parts read has to outlast the first."""
    early = _rows_read(shard for task in first for shard in task.reads())
    late = _rows_read(shard for task in second for shard in task.reads())
    for stored in early.keys() & late.keys():
        claimed = min(early[stored], stored.rows) + min(late[stored], stored.rows)
        stored.unclaimed += max(0, claimed - stored.rows)


def mark_read(shards: Iterable[Shard]) -> None:
    for shard in shards:
        shard.stored.unread -= shard.rows
        shard.stored.free_if_unwanted()


def hold(shards: Iterable[Shard]) -> list[Shard]:
    """Any number of stages may read them, until they are released or the run ends."""
    held = list(shards)
    for shard in held:
        shard.stored.is_held = True
    return held


def release(shards: Iterable[Shard]) -> None:
    """No later stage will read them."""
    for shard in shards:
        shard.stored.is_held = False
        shard.stored.unclaimed = 0
        shard.stored.free_if_unwanted()


def hold_beyond_run(shards: Iterable[Shard]) -> list[Shard]:
    """For a cache, which has to `discard` them."""
    held = hold(shards)
    for shard in held:
        shard.stored.is_cached = True
    return held


def discard(shards: list[Shard]) -> None:
    """Free a cache's shards at once. Tasks of a stopped run may count as readers for ever."""
    for shard in shards:
        shard.stored.is_cached = False
        shard.stored.unread = 0
    release(shards)
