"""The Ray actor. It serves as mapper and as reducer, and keeps no data between calls."""

import ctypes
import gc
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import ray
from ray.exceptions import RayError

from raymr.base.errors import RaymrError, RunError, ShardsLostError, UnreachableError
from raymr.base.units import MB
from raymr.engine.process import this_process
from raymr.engine.ray.overflow import Room
from raymr.engine.ray.printing import Printed, Printout, keep_crashes_in_the_log
from raymr.engine.ray.store import fetch, lost_among
from raymr.engine.scheduling.attempt import Call, Report, Work, execute
from raymr.engine.shipping import pickling  # noqa: F401 (it lets errors keep their causes)
from raymr.engine.shipping.resident import close_residents
from raymr.engine.shipping.surroundings import GC_THRESHOLDS
from raymr.engine.shuffle.mapper import Mapper
from raymr.engine.shuffle.reducer import Reducer
from raymr.kernels import kernel_cache

# From glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3


class Reply(NamedTuple):
    """The last that a call gives."""

    outcome: Report | Exception | None
    printed: Printed


class Actor:
    def __init__(self, printout_prefix: str | None) -> None:
        this_process.is_actor = True
        self._printout = Printout(printout_prefix)
        keep_crashes_in_the_log()
        kernel_cache.log.disabled = True  # the driver says so, once for all actors
        pa.set_cpu_count(1)
        os.environ["POLARS_MAX_THREADS"] = "1"  # read when Polars is imported
        gc.freeze()
        self._frozen_modules = len(sys.modules)
        gc.set_threshold(*GC_THRESHOLDS)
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
        yield from self._results(call, partial(mapper.run, call.feeds), room)

    def reduce(self, call: Call, room: Room) -> Iterator[object]:
        """As a reducer, whose input is shards. Some of those may have been lost."""
        reducer = Reducer(call.function, fetch)
        yield from self._results(call, partial(reducer.run, call.inputs), room)

    def finish(self, run: str) -> Reply:
        try:
            with self._printout.capturing():
                close_residents(run)
        except RaymrError as error:
            return self._reply(error)
        finally:
            self._collect_garbage()
        return self._reply(None)

    def _results(self, call: Call, work: Work, room: Room) -> Iterator[object]:
        """The call's chunks, then its report or its error. Yielded values outlive the actor."""
        outcome: Report | Exception | None = None
        try:
            with self._printout.capturing():
                for item in room.fill(execute(call, work, ray.get_runtime_context().is_canceled)):
                    if isinstance(item, Report):
                        outcome = item
                    else:
                        yield item
        except (RaymrError, UnreachableError) as error:
            yield self._reply(error)
        except ShardsLostError:
            yield self._reply(lost_among([shard.ref for shard in call.shards]))
        except RayError:
            raise
        except Exception:
            yield self._reply(RunError(f"{call.name} failed:\n{traceback.format_exc().rstrip()}"))
        else:
            yield self._reply(outcome)

    def _reply(self, outcome: Report | Exception | None) -> Reply:
        """Files that have names are for the driver to read."""
        printed = {} if self._printout.prefix else self._printout.take(whole_lines=False)
        return Reply(outcome, printed)

    def _collect_garbage(self) -> None:
        """Users' classes and functions are cycles, and may hold broadcast values."""
        gc.collect()
        if len(sys.modules) > self._frozen_modules and not this_process.runs:
            # Otherwise each collection would go through all the libraries that tasks import.
            gc.freeze()
            self._frozen_modules = len(sys.modules)
