"""Shared strategies, and real processes."""

import os
import resource
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from hypothesis import strategies as st

ROOT = Path(__file__).parent.parent
RAYMR = [sys.executable, "-m", "raymr"]

EDGE_NUMBERS = [0, -1, 2**31, 2**53 + 1, 2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 10**19]
NEAR_NUMBERS = ["007", "-0", "+7", "1e5", "0x7", "7.0", "-", "NA", "null", "١٢"]
KEYS = st.one_of(
    st.integers(-20, 20).map(str),
    st.sampled_from([*map(str, EDGE_NUMBERS), *NEAR_NUMBERS]),
    st.text('ab#"é甲😀,', min_size=1, max_size=3),
    st.text("ab", min_size=1, max_size=3).map("https://example.com/".__add__),
)
SETTINGS = st.fixed_dictionaries(
    {
        "partitions": st.sampled_from([None, 1, 7, 257]),
        "split_size": st.sampled_from([1, 3, 50, "32MB"]),
        "workers": st.sampled_from([1, 2]),
        "memory": st.sampled_from([1500, "1GB"]),
    }
)


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def first_time(flag):
    """True for just one caller, in whichever process."""
    try:
        os.close(os.open(flag, os.O_CREAT | os.O_EXCL))
    except FileExistsError:
        return False
    return True


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def started(command, **variables):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | variables, **quiet) as process:
        try:
            yield
        finally:
            watched = psutil.Process(process.pid)
            for member in [watched, *watched.children(recursive=True)]:
                if member.is_running():
                    member.kill()
