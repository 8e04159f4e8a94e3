"""The Ray actor. It serves as mapper and as reducer, and keeps no data between calls."""

import ctypes
import gc
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import pyarrow as pa
import ray
from ray.exceptions import RayError

from raymr.base.errors import RaymrError, RunError, ShardsLostError, UnreachableError
from raymr.base.units import MB
from raymr.engine.process import this_process
from raymr.engine.ray.overflow import Room
from raymr.engine.ray.store import fetch, lost_among
from raymr.engine.scheduling.attempt import Call, Work, execute
from raymr.engine.shipping import pickling  # noqa: F401 (it lets errors keep their causes)
from raymr.engine.shipping.resident import close_residents
from raymr.engine.shuffle.mapper import Mapper
from raymr.engine.shuffle.reducer import Reducer
from raymr.kernels import kernel_cache

# From glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3


class Actor:
    def __init__(self) -> None:
        kernel_cache.log.disabled = True  # the driver says so, once for all actors
        pa.set_cpu_count(1)
        os.environ["POLARS_MAX_THREADS"] = "1"  # read when Polars is imported
        # Records live until their batch is done, so looking for cycles among them is wasted time.
        gc.freeze()
        self._frozen_modules = len(sys.modules)
        gc.set_threshold(200_000, 50, 100)
        if sys.platform == "linux":
            # Otherwise glibc returns each block's arrays to the system, and faults them in again.
            libc = ctypes.CDLL(None)
            libc.mallopt(M_MMAP_THRESHOLD, 32 * MB)
            libc.mallopt(M_TRIM_THRESHOLD, 128 * MB)

    def prepare(self, folder: str, import_path: list[str]) -> str:
        """Take on the driver's folder and import path. Returns the actor's node."""
        sys.path += [entry for entry in import_path if entry not in sys.path]
        with suppress(OSError):
            os.chdir(folder)
        return ray.get_runtime_context().get_node_id()

    def map(self, call: Call, room: Room) -> Iterator[object]:
        """As a mapper, whose input comes from outside the engine."""
        mapper = Mapper.of(call.function)
        yield from _results(call, partial(mapper.run, call.feeds), room)

    def reduce(self, call: Call, room: Room) -> Iterator[object]:
        """As a reducer, whose input is shards. Some of those may have been lost."""
        reducer = Reducer(call.function, fetch)
        try:
            yield from _results(call, partial(reducer.run, call.inputs), room)
        except ShardsLostError:
            yield lost_among([shard.ref for shard in call.shards])

    def finish(self, run: str) -> RaymrError | None:
        try:
            close_residents(run)
        except RaymrError as error:
            return error
        finally:
            self._collect_garbage()
        return None

    def _collect_garbage(self) -> None:
        """Users' classes and functions are cycles, and may hold broadcast values."""
        gc.collect()
        if len(sys.modules) > self._frozen_modules and not this_process.runs:
            # Otherwise each collection would go through all the libraries that tasks import.
            gc.freeze()
            self._frozen_modules = len(sys.modules)


def _results(call: Call, work: Work, room: Room) -> Iterator[object]:
    """The call's chunks, then its report or its error. Yielded values outlive the actor."""
    try:
        yield from room.fill(execute(call, work, ray.get_runtime_context().is_canceled))
    except (RaymrError, UnreachableError) as error:
        yield error
    except (RayError, ShardsLostError):
        raise
    except Exception:
        yield RunError(f"{call.name} failed:\n{traceback.format_exc().rstrip()}")
