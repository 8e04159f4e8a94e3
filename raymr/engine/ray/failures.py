"""Ray's errors as raymr's own."""

import re

from ray import exceptions

from raymr.base.errors import CrashError, RaymrError, RunError
from raymr.base.messages import Flag
from raymr.engine.stores.spill import MAKE_ROOM

CRASHES = (exceptions.RayActorError, exceptions.OutOfMemoryError, exceptions.ObjectLostError)


def failure_to_start(error: exceptions.RayError) -> RunError:
    mentions_memory = re.search(r"low on memory|\(OOM\)", str(error))
    if isinstance(error, exceptions.OutOfMemoryError) or mentions_memory:
        return RunError(
            "Ray kills the actors as they start, since their node is short of memory. "
            "Free some there, or lower ",
            Flag("workers"),
            " or the object store's size.",
        )
    return RunError(
        "The actors do not start. Is raymr installed on every node? If not, submit "
        f"with --working-dir and configs/runtime-env.yaml. Ray says: {error}"
    )


def is_preemption(error: exceptions.RayError) -> bool:
    return isinstance(error, exceptions.RayActorError) and error.preempted


def translate_error(error: exceptions.RayError) -> Exception:
    cause = getattr(error, "cause", None) or error
    if isinstance(cause, RaymrError):  # raised as Ray pickled a chunk
        return cause
    if isinstance(error, CRASHES):
        return CrashError(str(error).strip().splitlines()[0])
    if isinstance(cause, exceptions.OutOfDiskError | exceptions.ObjectStoreFullError):
        return RunError("The object store and the disk that it spills to are full. ", MAKE_ROOM)
    return RunError(f"An actor could not run its task: {error}")
