import polars as pl
import pyarrow as pa
import pytest

import raymr
from tests.frames import assert_same, table

LEFT = pl.DataFrame({"k": [1, 2, 2, None], "v": [10, 20, 30, 40], "j": [5, 6, 7, 8]})
RIGHT = pl.DataFrame({"j": [2, 3, None], "v": [50, 60, 70], "k": [7, 8, 9]})


@pytest.mark.parametrize("how", ["inner", "left", "right", "outer"])
def test_each_column_can_be_read_alone_though_the_sides_share_their_names(how):
    keys = {"left_on": "k", "right_on": "j", "suffix": "2"}
    wanted = LEFT.join(RIGHT, how=how.replace("outer", "full"), coalesce=True, **keys)
    joined = raymr.from_arrow(LEFT).join(raymr.from_arrow(RIGHT), how, **keys)
    assert joined.schema.names == wanted.columns
    for name in wanted.columns:
        assert_same(joined.select(name), wanted.select(name))


@pytest.mark.parametrize(
    ("how", "counts"),
    [("inner", [0, 0]), ("left", [2, 0]), ("right", [0, 2]), ("outer", [2, 2]), ("semi", [0, 0])],
)
def test_a_side_without_records_has_whatever_key_is_asked_of_it(how, counts):
    some, nothing = table(k=[1, 2]), raymr.from_items([])
    assert [a.join(b, how, on="k").count() for a, b in [(some, nothing), (nothing, some)]] == counts


@pytest.mark.parametrize("how", ["left", "right"])
@pytest.mark.parametrize(
    ("condition", "keys"),
    [
        (pl.col("part").is_null(), [3]),
        (pl.col("part").fill_null("a") == "a", [1, 3]),
        (pl.col("part") == "a", [1]),
    ],
)
def test_a_filter_that_nulls_meet_skips_no_folder_of_partners(save, how, condition, keys):
    save("k\n1\n", "t/part=a/x.csv"), save("k\n2\n", "t/part=b/x.csv")
    sides = raymr.from_arrow(pa.table({"k": [1, 2, 3]})), raymr.read_table("t")
    left, right = sides if how == "left" else sides[::-1]
    assert sorted(row.k for row in left.join(right, how, on="k").filter(condition)) == keys
