"""Ray's errors as raymr's own."""

import re

from ray import exceptions

from raymr.base.errors import CrashError, RaymrError, RunError

CRASHES = (exceptions.RayActorError, exceptions.OutOfMemoryError, exceptions.ObjectLostError)


def failure_to_start(error: exceptions.RayError) -> RunError:
    if isinstance(error, exceptions.OutOfMemoryError) or re.search(
        r"low on memory|\(OOM\)", str(error)
    ):
        return RunError(
            "Ray kills the actors as they start, since their node is short of memory. "
            "Free some there, or lower --workers or the object store's size."
        )
    return RunError(
        "The actors do not start. Is raymr installed on every node? If not, submit "
        f"with --working-dir and configs/runtime-env.yaml. Ray says: {error}"
    )


def is_preemption(error: exceptions.RayError) -> bool:
    return isinstance(error, exceptions.RayActorError) and error.preempted


def explained(error: exceptions.RayError) -> Exception:
    cause = getattr(error, "cause", None) or error
    if isinstance(cause, RaymrError):  # raised as Ray pickled a chunk
        return cause
    if isinstance(error, CRASHES):
        return CrashError(str(error).strip().splitlines()[0])
    if isinstance(cause, exceptions.OutOfDiskError | exceptions.ObjectStoreFullError):
        return RunError(
            "The object store and the disk that it spills to are full. "
            "Free some space, or name another folder with --spill."
        )
    return RunError(f"An actor could not run its task: {error}")
