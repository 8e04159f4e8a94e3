"""Stand-ins for what a run gives a task."""

from contextlib import contextmanager

from raymr.engine.context import Context, running
from raymr.engine.settings import Settings
from raymr.engine.task import Shard, Stored, Task, unchanged


@contextmanager
def in_a_task(**settings):
    token = running.set(context := Context(Settings(**settings), "test"))
    try:
        yield context
    finally:
        running.reset(token)


def shard_of(rows, nbytes, label=None):
    return Shard(Stored(Task("test", unchanged), rows, rows, ref=object()), 0, rows, nbytes, label)
