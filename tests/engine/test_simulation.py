import pytest

from bench.simulation import KEY_BYTES, simulate


@pytest.mark.parametrize("cpus", [1, 8], ids=["plain", "with merges on each node"])
def test_each_simulated_key_crosses_between_nodes_at_most_once(cpus):
    keys, nodes = 10**9, 10
    _, runner = simulate(keys, nodes, cpus)
    assert runner.bytes_between_nodes == pytest.approx(keys * KEY_BYTES * (1 - 1 / nodes), rel=0.1)
