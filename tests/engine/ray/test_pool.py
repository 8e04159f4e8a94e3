"""On a cluster that starts with no worker, and adds and removes workers by itself."""

import json
import os
import sys

from ray.cluster_utils import AutoscalingCluster

from tests.support import free_port, python, started

WORKER = {
    "resources": {"CPU": 1, "object_store_memory": 10**8},
    "node_config": {},
    "min_workers": 0,
    "max_workers": 2,
}
PROGRAM = """
import glob, os, time, ray, raymr
from raymr.engine.ray import pool

def meet(_):
    open(f"actor {os.getpid()}", "w").close()
    while len(glob.glob("actor *")) < 2:
        time.sleep(0.1)
    return ray.get_runtime_context().get_node_id()

pool.IDLE_SECONDS = pool.BACKLOG_SECONDS = 1
with raymr.connect():
    print(len(set(raymr.from_items(range(4)).apply(meet))), "nodes")
    while ray.cluster_resources().get("CPU"):
        time.sleep(0.2)
    print("none")
"""


def test_a_backlog_makes_it_grow_and_idle_actors_let_it_shrink(save):
    """`AutoscalingCluster.start` would end every Ray on the machine, so only its config serves."""
    config = AutoscalingCluster({"CPU": 0}, {"worker": WORKER}, idle_timeout_minutes=0.03)._config
    port = free_port()
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--head", "--block"]
    command += [f"--autoscaling-config={os.path.abspath(save(json.dumps(config)))}", "--num-cpus=0"]
    command += [f"--port={port}", "--include-dashboard=false", "--object-store-memory=100000000"]
    common = {"RAY_AUTH_MODE": "disabled", "RAY_ADDRESS": f"127.0.0.1:{port}"}
    fake = {
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "0",
    }
    with started(command, RAY_AUTH_MODE="disabled", **fake):
        done = python(PROGRAM, env=os.environ | common, timeout=150)
    assert {"2 nodes", "none"} <= set(done.stdout.splitlines()), done.stderr
