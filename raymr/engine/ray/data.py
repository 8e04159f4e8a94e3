"""Arrow tables to and from Ray Data, as references."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import ray

from raymr.engine.ray.store import InObjectStore
from raymr.engine.stores.store import Ref
from raymr.engine.task import Feed, Step, Task


def block_tasks(dataset: Any, step: Step) -> list[Task]:
    """Runs the dataset. Each task passes one of its blocks through `step`."""
    held = dataset.materialize()
    blocks = held.to_arrow_refs()
    size = held.size_bytes() // max(len(blocks), 1)
    return [
        Task(f"block {number}", step, [Feed(partial(_fetched, block))], size)
        for number, block in enumerate(blocks)
    ]


def _fetched(block: Any) -> Iterator[Any]:
    yield InObjectStore(block).load()


def dataset_of(tables: Sequence[Ref]) -> Any:
    """A table that has overflowed to a file is put back by a task on that node."""
    load: Any = ray.remote(num_cpus=0)(_loaded)
    blocks = [own.object if isinstance(own, InObjectStore) else load.remote(own) for own in tables]
    ray.wait(blocks, num_returns=len(blocks), fetch_local=False)
    return ray.data.from_arrow_refs(blocks)


def _loaded(ref: Ref) -> Any:
    return ref.load()
