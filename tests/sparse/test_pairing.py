from scipy import sparse

import raymr
from raymr.plan.lowering import lower
from raymr.plan.node import Usage
from raymr.plan.running import running
from raymr.sparse.pairing import Pairing
from raymr.sparse.panels import column_panels
from raymr.sparse.weights import weigh


def test_pairs_of_panels_that_never_meet_are_skipped():
    diagonal = raymr.read_matrix(sparse.eye_array(400, dtype=int))
    with raymr.connect(memory="2KB"), running(Usage()) as coordinator:
        rows = lower(diagonal.cells, coordinator).layout.row_blocks(coordinator)
        columns = column_panels(coordinator, rows)
        tasks = Pairing(coordinator, rows, columns, weigh(coordinator, rows, columns)).tasks(print)
    assert len(columns) >= 4
    assert {len(task.inputs[1]) for task in tasks} <= {1, 2}
    assert sum(task.inputs[0][0].rows for task in tasks) == 400
