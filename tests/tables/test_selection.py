import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import raymr


@pytest.mark.parametrize("how", ["inner", "left", "right", "semi", "anti"])
@pytest.mark.parametrize("keys", [range(0, 50, 7), [*range(50), 3]], ids=["some", "all"])
def test_a_join_takes_up_where_a_filter_left_off(tmp_path, how, keys):
    """The first batch loses no row, the others half of theirs, or nearly all."""
    number = np.arange(160_000)
    step = np.repeat([1, 2, 500, 2], 40_000)
    large = pl.DataFrame({"n": number, "k": number % 50, "step": step})
    large = large.with_columns(text=pl.col("n").cast(str).str.zfill(50))
    large.write_parquet(tmp_path / "large.parquet", row_group_size=40_000)
    small = pl.DataFrame({"k": list(keys)}).with_row_index("place")
    wanted = pl.col("n") % pl.col("step") == 0
    with raymr.connect(memory="40MB"):
        rows = raymr.read_table(tmp_path / "large.parquet").filter(wanted)
        joined = rows.join(raymr.from_arrow(small.to_arrow()), on="k", how=how).to_polars()
    expected = large.filter(wanted).join(small, on="k", how=how)
    assert_frame_equal(joined, expected, check_row_order=False, check_column_order=False)
