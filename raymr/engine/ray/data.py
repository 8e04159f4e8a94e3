"""Arrow tables to and from Ray Data, as references."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import ray

from raymr.engine.ray.store import InObjectStore
from raymr.engine.stores.store import Ref
from raymr.engine.task import Feed, Step, Task

if TYPE_CHECKING:
    from ray.data import Dataset


def block_tasks(dataset: "Dataset", step: Step) -> list[Task]:
    """Runs the dataset. Each task passes one of its blocks through `step`."""
    held = dataset.materialize()
    blocks = held.to_arrow_refs()
    size = held.size_bytes() // max(len(blocks), 1)
    return [
        Task(f"block {number}", step, [Feed(partial(_fetch_block, block))], size)
        for number, block in enumerate(blocks)
    ]


def _fetch_block(block: ray.ObjectRef) -> Iterator[object]:
    yield InObjectStore(block).load()


def dataset_of(tables: Sequence[Ref]) -> "Dataset":
    """A table that has overflowed to a file is put back by a task on that node."""
    load: Any = ray.remote(num_cpus=0)(_load_table)
    blocks: list[Any] = [
        ref.reference if isinstance(ref, InObjectStore) else load.remote(ref) for ref in tables
    ]
    ray.wait(blocks, num_returns=len(blocks), fetch_local=False)
    return ray.data.from_arrow_refs(blocks)


def _load_table(ref: Ref) -> object:
    return ref.load()
