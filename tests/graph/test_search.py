import numpy as np
import pyarrow as pa

import raymr


def test_a_long_path_through_many_panels_takes_one_walk():
    order = np.random.default_rng(0).permutation(5000)
    with raymr.connect(memory="64KB"):
        result = raymr.distances(pa.table([order[:-1], order[1:]], ["a", "b"]), source=order[0])
        assert dict(result) == {str(node): hops for hops, node in enumerate(order)}
    stages = [(stage.action, stage.tasks) for stage in result.stats.stages]
    assert (dict(stages)["gather edges"] > 4, stages.count(("walk", 1))) == (True, 1)
