"""Starting a private Ray on this machine, or joining a cluster."""

import io
import logging
import os
import pickle
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pkgutil import resolve_name
from typing import IO, TYPE_CHECKING, Any

from raymr.base.errors import InputError, RunError
from raymr.base.janitor import TemporaryFolder
from raymr.base.messages import Flag, Message
from raymr.base.units import format_size
from raymr.engine.machine import allowed_cpus
from raymr.engine.process import this_process

if TYPE_CHECKING:
    from ray import ObjectRef

TakeBuffer = Callable[[pickle.PickleBuffer], object]

LOCAL_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this keeps Ray on loopback
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_verbose_spill_logs": "0",
    # Nothing reads these, and they are a good part of what each task and object costs.
    "RAY_enable_metrics_collection": "0",
    "RAY_event_stats": "0",
    "RAY_task_events_report_interval_ms": "0",
    # Arrow keeps freed pages for this many milliseconds, in place of faulting them in again.
    "MIMALLOC_PURGE_DELAY": "3000",
}
NO_RAY_CLIENT = Message(
    "raymr does not work through Ray Client (ray://), which has no streaming generators. Use "
    "`ray job submit`, or run on a node of the cluster with ",
    Flag("address", "HOST:6379"),
    ".",
)
# A socket's path holds 107 bytes, and Ray adds about 70 to its folder's.
MAX_FOLDER_BYTES = 20
USED_TO_STOP = "worker._global_node", "node.Node.kill_all_processes", "node.Node.live_processes"
COUNTS_CPUS = "utils.get_num_cpus"
# Runs a command that is deaf to Ctrl-C, and that the kernel kills when its starter ends.
AS_DEPENDANT = """
import ctypes, os, signal, sys
PR_SET_PDEATHSIG = 1
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
os.execvp(sys.argv[1], sys.argv[1:])
"""


def forget_connection() -> None:
    """For a forked child: its parent's link to Ray is still there, but would hang it."""
    if not is_forked():
        this_process.is_forked_from_ray = _is_connected()


def _is_connected() -> bool:
    """Another thread may be half way through importing Ray."""
    return getattr(sys.modules.get("ray"), "is_initialized", bool)()


def is_forked() -> bool:
    return this_process.is_forked_from_ray


def connection() -> str | None:
    """Names this process's link to a Ray, if it has one. Does not import Ray to find out."""
    if is_forked() or not _is_connected():
        return None
    ray = sys.modules["ray"]
    if ray.util.client.ray.is_connected():
        raise InputError(NO_RAY_CLIENT)
    context = ray.get_runtime_context()  # each Ray's first driver has the same worker id
    return f"{context.get_node_id()} {context.get_worker_id()}"


def current_folder() -> str:
    """The working directory, even if another Ray node on this machine has just recreated it."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return os.environ.get("PWD", os.sep)


def dump(
    value: object, file: IO[bytes], protocol: int, buffer_callback: TakeBuffer | None = None
) -> None:
    """`pickle.dump` by Ray's pickler, which keeps Ray's references in the value alive."""
    from ray import cloudpickle

    cloudpickle.dump(value, file, protocol, buffer_callback)


def dumps(value: object) -> bytes:
    file = io.BytesIO()
    dump(value, file, pickle.HIGHEST_PROTOCOL)
    return file.getvalue()


def put(value: object) -> "ObjectRef":
    """Safe while Ray pickles a call.

    In that thread, a `put` would make Ray keep each later reference of the call for ever.
    """
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(sys.modules["ray"].put, value).result()


def get(ref: "ObjectRef") -> Any:  # noqa: ANN401 (as Ray's)
    from raymr.engine.ray import transfers

    return transfers.get([ref])[0]


def join(address: str) -> None:
    if address.startswith("ray://"):
        raise InputError(NO_RAY_CLIENT)
    import ray

    try:
        with _keep_sigterm_handler():
            ray.init(address=address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        ray.shutdown()
        cause = " ".join(str(error).split()) or "it is not ready."
        if cause.startswith("Version mismatch"):
            cause += " Install the cluster's Ray and Python here."
        raise RunError(f"Cannot join the Ray cluster at {address}: {cause}") from None


def start_local(
    cpus: int | None = None, store: int | None = None, spill: str | None = None
) -> None:
    """Start a Ray that listens on loopback only and contacts nothing."""
    if threading.current_thread() is threading.main_thread():
        _start_local(cpus, store, spill)
        return
    started: Future[None] = Future()

    def start_and_stay() -> None:
        """Ray's processes end with the thread that started them."""
        try:
            _start_local(cpus, store, spill)
        except BaseException as error:
            started.set_exception(error)
            return
        started.set_result(None)
        threading.Event().wait()

    threading.Thread(target=start_and_stay, daemon=True).start()
    started.result()


def _start_local(cpus: int | None, store: int | None, spill: str | None) -> None:
    import psutil
    import ray

    ram = psutil.virtual_memory().total
    if store and store > ram:
        raise InputError(
            Flag("store"), f" is more than this machine's {format_size(ram)} of RAM. Lower it."
        )
    parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    folder = TemporaryFolder(
        "ray-", parent if len(os.fsencode(parent)) <= MAX_FOLDER_BYTES else "/tmp"
    )
    folder.close.atexit = False  # Ray has to stop first
    with _keep_ray_private(), _keep_sigterm_handler():
        # Ray knows more ways in which a container limits CPUs, but not the process's affinity.
        quota = resolve_name(f"ray._private.{COUNTS_CPUS}")(override_docker_cpu_warning=True)
        try:
            ray.init(
                address="local",
                num_cpus=cpus or max(1, min(quota, allowed_cpus())),
                num_gpus=0,
                object_store_memory=store,
                object_spilling_directory=spill,
                include_dashboard=False,
                _temp_dir=folder.path,
                logging_level=logging.ERROR,
            )
        except ValueError as error:
            ray.shutdown()
            raise InputError(f"Ray cannot start: {error} Check ", Flag("store"), ".") from None
        except BaseException:
            ray.shutdown()
            raise
    this_process.private_ray_folders.append(folder)


@contextmanager
def _keep_sigterm_handler() -> Iterator[None]:
    """Ray would answer a termination with a stack dump, in place of the caller's clearing up."""
    handler = signal.getsignal(signal.SIGTERM)
    yield
    if callable(handler) and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)


@cache
def _token_environment() -> dict[str, str]:
    """A secret for Ray's processes, if Ray cannot keep one in the home folder."""
    home = os.path.expanduser("~")
    given = {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & os.environ.keys()
    usable = os.path.exists(f"{home}/.ray/auth_token") or os.access(home, os.W_OK)
    return {} if given or usable else {"RAY_AUTH_TOKEN": secrets.token_hex(32)}


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    """`patch.dict` would empty the environment for a moment, while a task may be reading it."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - before.keys():
            os.environ.pop(name, None)
        os.environ.update(before)


def _start_without_forking(command: list[str], **options: Any) -> subprocess.Popen[bytes]:  # noqa: ANN401
    """Ray's `preexec_fn` needs a fork, which hangs if a task is inside OpenBLAS meanwhile."""
    options["preexec_fn"] = None
    return subprocess.Popen([sys.executable, "-I", "-S", "-c", AS_DEPENDANT, *command], **options)


@contextmanager
def _keep_ray_private() -> Iterator[None]:
    """Patch what Ray has no public switch for, and check for the other private parts in use."""
    from unittest.mock import patch

    def skip(*_: object, **__: object) -> None:
        pass

    replacements = {
        "ray_constants.ENABLE_RAY_CLUSTER": False,
        # Under `uv run`, Ray would upload the folder and build the environment again.
        "ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV": False,
        # The API server asks the cloud metadata addresses, even with the dashboard off.
        "node.Node.start_api_server": skip,
        "node.Node.start_monitor": skip,  # the autoscaler
        # A bare agent starts sooner, and serves nothing.
        "utils.get_dashboard_dependency_error": ImportError,
    }
    if sys.platform == "linux":
        replacements["services.ConsolePopen"] = _start_without_forking
    with ExitStack() as patches:
        patches.enter_context(_environment(LOCAL_ENVIRONMENT | _token_environment()))
        try:
            for name in (*USED_TO_STOP, COUNTS_CPUS):
                resolve_name(f"ray._private.{name}")
            for name, value in replacements.items():
                patches.enter_context(patch(f"ray._private.{name}", value))
        except (AttributeError, ImportError):
            raise RunError(
                f"Ray {sys.modules['ray'].__version__} has no ray._private.{name}, which raymr "
                "needs to keep a Ray of its own on loopback. Install an earlier Ray or a later "
                "raymr, or start Ray yourself and pass ",
                Flag("address"),
                ".",
            ) from None
        yield


def stop() -> None:
    """Leave a cluster, or kill the local Ray: a graceful end takes a second and saves nothing."""
    import psutil
    import ray

    folders = this_process.private_ray_folders
    node = resolve_name("ray._private.worker._global_node") if folders else None
    if node:
        kill = node.kill_all_processes
        workers = [
            child
            for _, process in node.live_processes()
            for child in psutil.Process(process.pid).children(recursive=True)
        ]

        def kill_at_once(**_: object) -> None:
            for process in workers:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            kill(check_alive=False, allow_graceful=False, wait=True)

        node.kill_all_processes = kill_at_once
    ray.shutdown()
    while folders:
        folders.pop().close()
