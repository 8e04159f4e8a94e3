import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.columns.texts import Texts
from raymr.io.graphs.ends import Ends

NAMES = st.sampled_from(["", "NA", "a", "7", "07"])


@given(st.lists(st.tuples(NAMES, NAMES), min_size=1), st.sampled_from([None, "NA"]), st.booleans())
def test_half_an_edge_is_dropped_or_becomes_a_loop(task_context, pairs, missing, lone_nodes):
    named = [[name for name in pair if name not in ("", missing)] for pair in pairs]
    wanted = [(ends[0], ends[-1]) for ends in named if len(ends) == 2 or (ends and lone_nodes)]
    columns = (Texts.from_bytes(map(str.encode, side)) for side in zip(*pairs, strict=True))
    edges = Ends(missing, lone_nodes).edges(*columns)
    sources, targets = (edges.columns[end].as_texts().tolist() for end in ("source", "target"))
    found = zip(sources, targets, strict=True)
    assert sorted(found) == sorted(wanted)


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
