"""On a cluster that starts with no worker, and adds and removes workers by itself."""

import json
import os
import sys

from tests.support import free_port, python, started, wait_until

WORKER = {"resources": {"CPU": 1, "object_store_memory": 10**8}, "min_workers": 0, "max_workers": 2}
NODE_TYPES = {"worker": WORKER, "ray.head.default": {"resources": {"CPU": 0}, "max_workers": 0}}
CONFIG = {
    "cluster_name": "test",
    "max_workers": 2,
    "idle_timeout_minutes": 0.03,
    "head_node_type": "ray.head.default",
    "available_node_types": {name: kind | {"node_config": {}} for name, kind in NODE_TYPES.items()},
    "provider": {
        "type": "fake_multinode",
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
    },
    **{name: {} for name in ("auth", "file_mounts")},
    **{f"{kind}_commands": [] for kind in ("setup", "head_setup", "worker_setup")},
    **{f"{kind}_commands": [] for kind in ("initialization", "head_start_ray", "worker_start_ray")},
    "cluster_synced_files": [],
}
PROGRAM = """
import glob, os, time, ray, raymr
from raymr.engine.ray import pool, runner

def meet(_):
    open(f"actor {os.getpid()}", "w").close()
    while len(glob.glob("actor *")) < 2:
        time.sleep(0.1)
    return ray.get_runtime_context().get_node_id()

pool.IDLE_SECONDS = runner.BACKLOG_SECONDS = 1
with raymr.connect():
    print(len(set(raymr.from_items(range(4)).apply(meet))), "nodes")
    while ray.cluster_resources().get("CPU"):
        time.sleep(0.2)
    print("none")
"""


def test_a_backlog_makes_it_grow_and_idle_actors_let_it_shrink(save):
    """`AutoscalingCluster` would end every Ray on the machine, so only its provider serves."""
    port = free_port()
    config = CONFIG | {"provider": CONFIG["provider"] | {"gcs_address": f"127.0.0.1:{port}"}}
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--head", "--block"]
    command += [f"--autoscaling-config={os.path.abspath(save(json.dumps(config)))}", "--num-cpus=0"]
    command += [f"--port={port}", "--include-dashboard=false", "--object-store-memory=100000000"]
    common = {"RAY_AUTH_MODE": "disabled", "RAY_ADDRESS": f"127.0.0.1:{port}"}
    fake = {
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "0",
    }

    def once_the_head_is_up():
        done = python(PROGRAM, env=os.environ | common, timeout=90)
        return "Cannot join" not in done.stderr and done

    with started(command, RAY_AUTH_MODE="disabled", **fake):
        done = wait_until(once_the_head_is_up, 30)
    assert {"2 nodes", "none"} <= set(done.stdout.splitlines()), done.stderr
