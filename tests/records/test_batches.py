import pyarrow as pa
import pytest

import raymr


def test_batches(engine):
    def sums(table):
        result = table.group_by("k", use_threads=False).aggregate([("v", "sum")])
        return result.rename_columns({"v_sum": "v"})

    ints = raymr.from_arrow(pa.table({"k": [1, 2, None] * 50, "v": [1] * 150}))
    floats = ints.map_batches(lambda table: {"k": table["k"].cast("double"), "v": table["v"]})
    with raymr.connect(partitions=5):
        result = ints.union(floats).reduce_batches(sums, key="k", combiner=sums)
        assert dict(result) == {1: 100, 2: 100, None: 100}


def test_columns_are_never_mixed_up_by_position(engine):
    ab, ba = (
        raymr.from_arrow(pa.table({name: ["ab".index(name)] for name in names}))
        for names in ("ab", "ba")
    )
    ab, ba = (table.map_batches(lambda rows: rows) for table in (ab, ba))
    assert ab.union(ba).collect() == [(0, 1), (0, 1)]
    with pytest.raises(raymr.InputError, match="same order"):
        ab.apply(lambda row: row).union(ba.apply(lambda row: row)).to_arrow()
