"""`ray start` and `ray job submit`, as users run them."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from tests.support import RAYMR, ROOT, free_port, started, wait_until

RAY = [sys.executable, "-m", "ray.scripts.scripts"]
PYTHON = sys.executable


def can_add_a_node():
    """Ray listens on every interface for a second node, so there must be none but loopback."""
    cut_off = [name for name, state in psutil.net_if_stats().items() if state.isup] == ["lo"]
    return cut_off and subprocess.run(["unshare", "--mount", "true"]).returncode == 0


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """A folder that the worker node, if there is one, cannot see."""
    return tmp_path_factory.mktemp("private")


@pytest.fixture(scope="module")
def cluster(private):
    """One CPU in all. Gives the cluster's address and its job server's."""
    two_nodes, port, jobs = can_add_a_node(), free_port(), free_port()
    host = "127.0.0.2" if two_nodes else "127.0.0.1"
    common = ["start", "--block", "--object-store-memory=100000000"]
    head = [*RAY, *common, "--head", f"--port={port}", f"--dashboard-port={jobs}"]
    head += [f"--node-ip-address={host}", f"--num-cpus={1 - two_nodes}"]
    variables = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": str(int(two_nodes))}
    server = f"http://127.0.0.1:{jobs}"
    subprocess.run([*RAY, "get-auth-token", "--generate"], check=True, capture_output=True)
    with ExitStack() as stack:
        stack.enter_context(started(head, **variables))
        listing = [*RAY, "job", "list", "--address", server]
        wait_until(lambda: subprocess.run(listing, capture_output=True).returncode == 0)
        if two_nodes:
            hide = [
                "unshare",
                "--mount",
                "sh",
                "-c",
                'mount -t tmpfs none "$0" && exec "$@"',
                private,
            ]
            worker = [f"--address={host}:{port}", "--node-ip-address=127.0.0.3", "--num-cpus=1"]
            worker += [
                "--dashboard-agent-listen-port=0",
                "--min-worker-port=0",
                "--max-worker-port=0",
            ]
            stack.enter_context(started([*hide, *RAY, *common, *worker], **variables))
        yield f"{host}:{port}", server


def submit(cluster, *command):
    arguments = ["job", "submit", "--address", cluster[1], "--working-dir", ".", "--", *command]
    done = subprocess.run([*RAY, *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout


def test_a_built_in_job_from_a_checkout(cluster, save, private):
    shutil.copytree(ROOT / "raymr", "raymr", ignore=shutil.ignore_patterns("__pycache__"))
    status, log = submit(cluster, *RAYMR, "topk", save("a\nb\na\n"), "-o", private / "top")
    assert status == 0, log
    assert (private / "top/part-00000").read_text() == "a\t2\nb\t1\n"
    assert "on Ray with 1 workers: 3 records read" in log


def test_a_stream_job(cluster, save):
    save("#!/bin/sh\ntr a-z A-Z\n", "shout.sh")
    programs = ["--mapper", "shout.sh", "--reducer", "uniq", "--file", "shout.sh"]
    status, log = submit(cluster, *RAYMR, "stream", save("hello\nhello\n"), *programs)
    assert (status, log.count("\nHELLO\n")) == (0, 1), log


def test_a_relative_output_fails_the_job(cluster, save):
    status, log = submit(cluster, *RAYMR, "topk", save("a\n"), "-o", "out")
    assert status != 0
    assert "temporary folder" in log and "absolute path" in log


SCRIPT = """
import sys, raymr, beside
lines = raymr.read_lines(sys.argv[1]).map(beside.shout)
lines.write(sys.argv[2])
print([span.status for stage in lines.stats.stages for span in stage.spans])
"""


def test_a_users_script_whether_submitted_or_run_beside_the_cluster(cluster, save, private):
    save(SCRIPT, "script.py")
    save("def shout(line):\n    yield line.upper()\n", "beside.py")
    (private / "in").write_text("quiet\n")
    status, log = submit(cluster, PYTHON, "script.py", private / "in", private / "submitted")
    assert status == 0, log
    assert ("relayed" in log) == can_add_a_node()

    for name in ("script.py", "beside.py"):
        shutil.copy(name, private)
    environment = os.environ | {"RAY_ADDRESS": cluster[0]}
    subprocess.run([PYTHON, "script.py", "in", "joined"], cwd=private, env=environment, check=True)
    for name in ("submitted", "joined"):
        assert Path(private, name, "part-00000").read_text() == "QUIET\n"


def test_two_runs_share_one_cpu(cluster, save):
    command = [
        *RAYMR,
        "triangles",
        save("a b\nb c\na c\n"),
        "--address",
        cluster[0],
        "--workers",
        "2",
    ]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    assert [run.communicate()[0] for run in runs] == [b"a\tb\tc\n"] * 2
