import raymr
from raymr.plan.job import Job, Want, fusing
from tests.frames import stage_names, table


def test_a_job_is_told_what_its_result_wants():
    told = []

    def build(_, rows, want):
        told.append(want)
        return rows.tasks

    rows = table(k=[1])
    data = raymr.Dataset(Job((rows.node,), ["pass on"], build, rows.schema, Want.LISTED), rows.kind)
    assert data.collect() == [(1,)]
    data.write("out")
    assert told == [Want.LISTED, Want.ROWS]


def test_a_fused_job_needs_neither_a_stage_nor_sorted_input():
    rows = table(k=[2, 1]).sort("k")
    data = raymr.Dataset(Job((rows.node,), ["pass on"], fusing(iter), rows.schema), rows.kind)
    assert (data.collect(), stage_names(data)) == ([(2,), (1,)], ["load", "collect"])
