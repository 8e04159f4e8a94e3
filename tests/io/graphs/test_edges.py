import pyarrow as pa
import pyarrow.parquet as pq

import raymr


def edges(input, **options):
    return sorted(f"{a}>{b}" for a, b in raymr.read_edges(input, **options))


def test_late_floats_and_late_spaces(save):
    assert edges(save("id,parent\n" + "1,\n" * 600 + "2,1.0\n")) == ["2>1"]
    assert edges(save("1\t2\n" * 600 + "3 4\n5\t\t 6\n"))[-2:] == ["3>4", "5>6"]


def test_floats_in_parquet():
    pq.write_table(pa.table({"id": [10**10 + 1, 2], "parent": [float("nan"), 1e10 + 1]}), "g")
    assert edges("g") == ["2>10000000001"]


def test_parquet_and_result_folders():
    pq.write_table(pa.table({"dst": ["v", "w"], "src": ["from", "v"]}), "g.parquet")
    raymr.grandparents("g.parquet", via=True).write("out")
    assert edges("out", columns="1,2") == ["from>v"]
    assert edges("out", columns="grandchild,grandparent") == ["from>w"]
