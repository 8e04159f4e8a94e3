import polars as pl
import pytest

import raymr
from raymr.engine.context import memory
from tests.frames import assert_same, random_frame, stage_names, table


def check(left, right):
    pairs = raymr.from_arrow(left).join(raymr.from_arrow(right), how="cross")
    assert_same(pairs, left.join(right, how="cross"))
    return pairs


@pytest.mark.parametrize(("left", "right"), [(30, 20), (1, 50), (50, 1), (0, 20), (20, 0)])
def test_every_pair_of_rows(left, right):
    check(random_frame(1, left), random_frame(2, right, "ks"))


def test_sides_that_exceed_memory():
    with raymr.connect(memory="16KB"):
        check(random_frame(1, 40, "s"), random_frame(2, 30, "s").with_columns(w=pl.lit("w" * 99)))


def test_the_pairs_are_built_a_few_at_a_time_by_several_tasks():
    def share_of_memory(rows):
        return {"share": [rows.nbytes / memory()], "rows": [len(rows)]}

    sizes = table(a=range(700)).join(table(b=range(600)), "cross").map_batches(share_of_memory)
    with raymr.connect(memory="1MB"):
        found = sizes.to_polars()
    assert found["rows"].sum() == 700 * 600
    assert found["share"].max() < 0.3
    assert sizes.stats.stages[-1].tasks > 4


def test_a_table_is_not_stored_to_meet_one_row():
    rows = table(a=range(1000))
    pairs = rows.join(table(b=[1]), "cross")
    assert pairs.count() == 1000
    assert "keep the large side" not in stage_names(pairs)


def test_it_takes_no_keys():
    with pytest.raises(raymr.InputError, match="takes no keys"):
        table(a=[1]).join(table(a=[1]), "cross", on="a")
