"""Starting a private Ray on this machine, or joining a cluster."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from raymr.engine.errors import RunError

QUIET: dict[str, Any] = {"logging_level": logging.ERROR}


def is_connected() -> bool:
    """Whether this process is attached to a Ray. Does not import Ray to find out."""
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def in_submitted_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def join(address: str) -> None:
    import ray

    try:
        ray.init(address=address, **QUIET)
    except (ConnectionError, ValueError) as error:
        raise RunError(f"Cannot join the Ray cluster at {address}: {error}") from None


def start_local(
    cpus: int | None = None, store: int | None = None, spill: str | None = None
) -> None:
    """Start a Ray that listens on loopback only and contacts nothing."""
    import ray

    if spill:
        os.makedirs(spill := os.path.abspath(spill), exist_ok=True)
    with _kept_private():
        try:
            ray.init(
                address="local",
                num_cpus=cpus,
                num_gpus=0,
                object_store_memory=store,
                object_spilling_directory=spill,
                include_dashboard=False,
                **QUIET,
            )
        except BaseException:
            ray.shutdown()
            raise


@contextmanager
def _kept_private() -> Iterator[None]:
    """The one place that reaches into Ray's private parts: it has no public switches for these."""
    from ray._private import node, ray_constants

    environment = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        patch.dict(os.environ, environment),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Under `uv run`, Ray would upload the folder and build the environment again.
        patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        # The API server asks the cloud metadata addresses, even with the dashboard off.
        patch.object(node.Node, "start_api_server", lambda *_, **__: None),
    ):
        yield


def stop() -> None:
    import ray

    ray.shutdown(wait_for_processes=True)
