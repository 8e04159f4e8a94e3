"""The Ray actor. It serves as mapper and as reducer, and keeps no data between calls."""

import ctypes
import gc
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
import ray
from ray.exceptions import ObjectLostError, RayError

from raymr.engine.attempt import Call, execute
from raymr.engine.errors import RaymrError, RunError, ShardsLostError, UnreachableError
from raymr.engine.overflow import Room
from raymr.engine.resident import close_residents
from raymr.engine.settings import MB
from raymr.engine.spill import Held
from raymr.engine.task import Feed

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
LOSSES = ObjectLostError, FileNotFoundError


class Actor:
    def __init__(self) -> None:
        pa.set_cpu_count(1)
        os.environ["POLARS_MAX_THREADS"] = "1"  # read when Polars is imported
        # Records live until their batch is done, so looking for cycles among them is wasted time.
        gc.freeze()
        gc.set_threshold(200_000, 50, 100)
        if sys.platform == "linux":
            # Otherwise glibc returns each block's arrays to the system, and faults them in again.
            libc = ctypes.CDLL(None)
            libc.mallopt(M_MMAP_THRESHOLD, 32 * MB)
            libc.mallopt(M_TRIM_THRESHOLD, 128 * MB)

    def prepare(self, folder: str, import_path: list[str]) -> None:
        sys.path += [entry for entry in import_path if entry not in sys.path]
        with suppress(OSError):
            os.chdir(folder)

    def run(self, call: Call, room: Room) -> Iterator[Any]:
        """The call's chunks, then its report or its error. Yielded values outlive the actor."""
        try:
            yield from room.fill(execute(call, load, ray.get_runtime_context().is_canceled))
        except ShardsLostError:
            pieces = (piece for part in call.inputs if not isinstance(part, Feed) for piece in part)
            yield ShardsLostError(*(piece.ref.hex() for piece in pieces if _is_lost(piece.ref)))
        except (RaymrError, UnreachableError) as error:
            yield error
        except RayError:
            raise
        except Exception:
            yield RunError(f"{call.name} failed:\n{traceback.format_exc().rstrip()}")

    def finish(self, run: str) -> RaymrError | None:
        try:
            close_residents(run)
        except RaymrError as error:
            return error
        return None


def load(refs: list[Any]) -> list[Any]:
    try:
        return _fetch(refs)
    except LOSSES:
        raise ShardsLostError(*(ref.hex() for ref in refs if _is_lost(ref))) from None


def _fetch(refs: list[Any]) -> list[Any]:
    held = [ref.value for ref in refs if isinstance(ref, Held)]
    chunks = iter(ray.get(held) if held else [])
    return [next(chunks) if isinstance(ref, Held) else ref.load() for ref in refs]


def _is_lost(ref: Any) -> bool:
    try:
        _fetch([ref])
    except LOSSES:
        return True
    return False
