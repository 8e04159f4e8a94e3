"""A private Ray, in a process of its own."""

import ipaddress
import os
import signal
import subprocess
import sys

import psutil
import pytest

import raymr
from tests.support import is_alive, python, wait_until

RUN_UNTIL_TOLD = """
import sys, raymr.cli.main
from raymr.io.results import output

def wait(*_):
    open("waiting", "w").close()
    import time; time.sleep(600)

output._write_part = wait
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
    assert len(os.listdir()) == 3 + (how == signal.SIGKILL)
    raymr.topk("in").write("out", overwrite=True)
    assert sorted(os.listdir()) == ["in", "out", "waiting"]


def test_a_ray_that_raymr_did_not_start_stays_up():
    code = """
import ray, raymr
from raymr.engine.cluster import start_local
data = raymr.from_items([1]).map(lambda n: [n]).cache()
data.count()
ray.shutdown()
start_local(cpus=1)
with raymr.connect():
    print(data.collect(), ray.is_initialized())
print(ray.get(ray.remote(lambda: "its one CPU is free").remote()))
"""
    assert python(code).stdout == "[1] True\nits one CPU is free\n"
