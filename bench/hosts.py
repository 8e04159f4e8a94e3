"""The bytes that workers receive in top-k, on a cluster of network hosts on this machine.

Each host is a network namespace with its own address and object store. All of them lie inside one
more namespace, so nothing leaves the machine. Needs root and iproute2. Exits with 1 over the limit.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import raymr
from bench.files import scratch
from bench.workloads import WORKLOADS

LIMIT = 1.25
HEAD = "10.88.0.1"
RAY = [sys.executable, "-m", "ray.scripts.scripts", "start"]
RAY_VARIABLES = {
    "RAY_AUTH_MODE": "disabled",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
}
ISOLATED = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def run(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL)


def start_head() -> None:
    run("ip", "link", "set", "lo", "up")
    run("ip", "link", "add", "bridge0", "up", "type", "bridge")
    run("ip", "address", "add", f"{HEAD}/24", "dev", "bridge0")
    options = "--num-cpus=0", "--object-store-memory=200000000", "--include-dashboard=false"
    run(*RAY, "--head", f"--node-ip-address={HEAD}", *options)


def start_worker(number: int) -> None:
    keeper = subprocess.Popen(["unshare", "--net", "sleep", "infinity"])
    address = f"10.88.0.{number + 2}"
    while os.readlink(f"/proc/{keeper.pid}/ns/net") == os.readlink("/proc/self/ns/net"):
        time.sleep(0.01)
    inside = "nsenter", f"--target={keeper.pid}", "--net"
    cable = "type", "veth", "peer", "name", "wire", "netns", keeper.pid
    run("ip", "link", "add", f"host{number}", "master", "bridge0", "up", *cable)
    run(*inside, "ip", "address", "add", f"{address}/24", "dev", "wire")
    for link in ("lo", "wire"):
        run(*inside, "ip", "link", "set", link, "up")
    options = f"--node-ip-address={address}", "--num-cpus=1", "--object-store-memory=500000000"
    run(*inside, *RAY, f"--address={HEAD}:6379", *options)


def received() -> int:
    links = psutil.net_io_counters(pernic=True).items()
    return sum(link.bytes_sent for name, link in links if name.startswith("host"))


def measure(hosts: int, path: Path) -> int:
    start_head()
    for number in range(hosts):
        start_worker(number)
    before, top = received(), raymr.topk(path)
    with raymr.connect(address=f"{HEAD}:6379"):
        top.collect()
    assert top.stats
    moved = received() - before
    ratio = moved / (top.stats.bytes_shuffled * (hosts - 1) / hosts)
    print(f"{hosts} hosts received {moved / 1e6:.0f} MB, {ratio:.2f} times what has to cross")
    return int(ratio > LIMIT)


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.hosts", description=__doc__)
    parser.add_argument("hosts", type=int, nargs="*", default=[4, 8])
    parser.add_argument("--data", type=Path, help="keep the input here, or reuse it")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return measure(options.hosts[0], options.inside)
    statuses = []
    with scratch(None) as temporary:
        (path,) = WORKLOADS["topk-uniform"].inputs(options.data or temporary, 1)
        for hosts in options.hosts:
            with tempfile.TemporaryDirectory(dir="/tmp") as home:
                Path(home, "ray_bootstrap_config.yaml").write_text("{}")  # or Ray looks for a cloud
                variables = RAY_VARIABLES | {"HOME": home, "RAY_TMPDIR": home}
                command = [sys.executable, "-m", "bench.hosts", str(hosts), f"--inside={path}"]
                statuses.append(subprocess.call([*ISOLATED, *command], env=os.environ | variables))
    return max(statuses)


if __name__ == "__main__":
    sys.exit(main())
