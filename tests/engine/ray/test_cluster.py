"""A private Ray, in a process of its own."""

import ipaddress
import os
import re
import signal
import subprocess
import sys

import psutil
import pytest

import raymr
from raymr.engine.ray import cluster
from tests.support import RAYMR, is_alive, python, wait_until

RUN_UNTIL_TOLD = """
import sys, raymr.cli.main
from raymr.io.results import parts

def wait(*_):
    open("waiting", "w").close()
    import time; time.sleep(600)

parts._whole = wait
sys.argv[1:] = ["topk", "in", "--engine", "ray", "--workers", "1", "-o", "out", "--overwrite"]
raymr.cli.main.main()
"""


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_local_ray_stays_on_loopback_and_leaves_with_its_driver(save, tmp_path, how, status):
    raymr.topk(save("earlier\n")).write("out")
    with subprocess.Popen([sys.executable, "-c", RUN_UNTIL_TOLD], stderr=subprocess.PIPE) as driver:
        wait_until((tmp_path / "waiting").exists)
        family = psutil.Process(driver.pid).children(recursive=True)
        commands = [" ".join(process.cmdline()) for process in family]
        sockets = [s for process in family for s in process.net_connections()]
        driver.send_signal(how)
        assert driver.wait() == status
        if how == signal.SIGKILL:  # Ray's agents spend a minute trying to report that
            for agent, command in zip(family, commands, strict=True):
                if command.startswith(("ray::DashboardAgent", "ray::RuntimeEnvAgent")):
                    agent.kill()
        wait_until(lambda: not any(map(is_alive, family)))
        assert b"Traceback" not in driver.stderr.read()

    assert any("gcs_server" in command for command in commands)
    assert not any("/dashboard.py" in command for command in commands)
    addresses = {address.ip for s in sockets for address in (s.laddr, s.raddr) if address}
    assert addresses
    assert all(ipaddress.ip_address(a.removeprefix("::ffff:")).is_loopback for a in addresses)
    assert (tmp_path / "out/part-00000").read_text() == "earlier\t1\n"
    assert sorted(os.listdir()) == ["in", "out", "waiting"]


def test_a_ray_that_raymr_did_not_start_stays_up():
    code = """
import ray, raymr
from raymr.engine.ray.cluster import start_local
from raymr.engine.session import stay_connected
data = raymr.from_items([1]).map(lambda n: [n]).cache()
with raymr.connect(engine="ray"):
    stay_connected()
    data.count()
ray.shutdown()
start_local(cpus=1)
with raymr.connect():
    print(data.collect(), ray.is_initialized())
print(ray.get(ray.remote(lambda: "its one CPU is free").remote()))
"""
    assert python(code).stdout == "[1] True\nits one CPU is free\n"


def test_a_private_ray_in_a_narrow_place(tmp_path):
    """One CPU, a long name for the temporary folder, and a home that cannot be written."""
    code = """
import os, ray, raymr
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
raymr.connect(engine="ray")
data = raymr.from_items([1]).apply(str)
print(data.collect(), data.stats.workers, ray._private.worker._global_node.get_temp_dir_path())
"""
    (long := tmp_path / ("long" * 20)).mkdir()
    variables = {"TMPDIR": str(long), "RAY_TMPDIR": "", "HOME": "/proc/none"}
    done = python(code, env=os.environ | variables)
    *printed, session = done.stdout.split() or [done.stderr]
    assert printed == ["['1']", "1"]
    wait_until(lambda: not os.path.exists(session) and not os.listdir(long))


@pytest.mark.parametrize(
    ("files", "cpus"),
    [
        ({"cpu.max": "350000 100000"}, 3),
        ({"cpu.max": "max 100000"}, 6),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 6),
    ],
)
def test_a_wide_affinity_does_not_lift_a_containers_quota(save, tmp_path, monkeypatch, files, cpus):
    import ray

    def refuse(num_cpus, **_):
        raise ValueError(f"{num_cpus} CPUs were asked for.")

    monkeypatch.setattr("ray._private.utils.get_num_cpus", lambda **_: 6)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8))
    monkeypatch.setattr("raymr.engine.machine.CGROUP", tmp_path)
    for name, limit in files.items():
        save(limit, name)
    monkeypatch.setattr(ray, "init", refuse)
    with pytest.raises(raymr.InputError, match=f"{cpus} CPUs"):
        cluster.start_local()


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"address": "ray://127.0.0.1:10001"}, "ray job submit"), ({"store": "900TB"}, "RAM")],
)
def test_what_ray_cannot_do_gets_one_message(cli, save, settings, message):
    flags = [f"--{name}={value}" for name, value in settings.items()]
    status, _, errors = cli("topk", save("a"), "--engine", "ray", *flags)
    assert status == 2
    assert message in errors
    assert errors.count("\n") == 1


def test_a_one_node_ray_of_the_users_spills_to_raymrs_files():
    code = """
import raymr
from raymr.engine.ray.cluster import start_local
start_local(store=80 * 2**20)
data = raymr.from_items(range(120)).apply(lambda n: (n, bytes(2**20))).reduce(lambda k, _: [k])
print(data.count(), data.stats.to_dict()["bytes_spilled"] > 50 * 2**20)
"""
    assert python(code).stdout == "120 True\n"


@pytest.mark.parametrize("part", ["start_api_server", "live_processes"])
def test_a_ray_without_a_private_part_is_not_started(cli, save, monkeypatch, part):
    monkeypatch.delattr(f"ray._private.node.Node.{part}")
    status, _, errors = cli("topk", save("a"), "--engine", "ray")
    assert status == 1
    assert f"has no ray._private.node.Node.{part}" in errors


def test_actors_that_are_killed_for_memory_get_one_message(save):
    """With this threshold, Ray takes the node to be full, and kills each worker that it finds."""
    full = {"RAY_memory_usage_threshold": "0.001", "RAY_memory_monitor_refresh_ms": "10"}
    command = [*RAYMR, "topk", save("a"), "--engine", "ray", "--workers", "1"]
    done = subprocess.run(command, env=os.environ | full, capture_output=True, text=True)
    assert done.returncode == 1
    assert "memory" in done.stderr.splitlines()[-1]
    assert not re.search("Traceback|installed", done.stderr)


def test_ray_data_runs_inside_a_block_and_beside_a_half_read_iterator():
    code = """
import ray, raymr
from raymr.engine.ray import cluster, pool
pool.IDLE_SECONDS = 0.5
cluster.start_local(cpus=1)
with raymr.connect():
    first = next(rows := iter(raymr.from_items(range(4)).apply(str)))
    print(first, len(ray.data.range(10).take_all()), *rows)
"""
    assert python(code, timeout=120).stdout.splitlines()[-1] == "0 10 1 2 3"
