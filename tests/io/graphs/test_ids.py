"""Integer ids come back as integers, and everything else as text."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr

ENDS = {"source": [10, 10, 9], "target": [9, 2**40, 2**40]}


def test_every_job_gives_integers_back():
    pq.write_table(pa.table(ENDS), "edges.parquet")
    raymr.from_arrow(ENDS).write("result")
    pairs = list(zip(*ENDS.values(), strict=True))
    for graph in ("edges.parquet", "result", raymr.from_arrow(ENDS), pairs):
        assert raymr.triangles(graph).collect() == [(10, 9, 2**40)]
        assert raymr.friends(graph).collect() == [(9, 10, [2**40])]
        assert raymr.grandparents(graph).collect() == [(10, 2**40)]
        assert [node for node, _ in raymr.pagerank(graph, top=2)] == [2**40, 9]


def test_a_result_joins_back_to_its_ids(engine):
    people = raymr.from_arrow({"id": pa.array([9, 10], pa.int32()), "name": ["Ada", "Bo"]})
    groups = raymr.components(raymr.from_arrow(ENDS))
    assert groups.schema.types == [pa.int64()] * 2
    joined = people.join(groups, left_on="id", right_on="node").select("name", "component")
    assert sorted(joined) == [("Ada", 9), ("Bo", 9)]
    assert people.join(raymr.components([]), left_on="id", right_on="node").collect() == []


@pytest.mark.parametrize(
    ("source", "target", "wanted"),
    [
        (pa.array([-1], pa.int8()), pa.array([7], pa.uint32()), [-1, 7]),
        (pa.array([1], pa.uint8()), pa.array([2**64 - 1], pa.uint64()), [1, 2**64 - 1]),
        (pa.array([-1]), pa.array([2**64 - 1], pa.uint64()), ["-1", str(2**64 - 1)]),
        (pa.array([1, None]), pa.array([2, 3]), [1, 2, 3]),
        (pa.array([1]), pa.array(["2"]), ["1", "2"]),
        (pa.array([1.0]), pa.array([2.0]), ["1", "2"]),
    ],
)
def test_the_type_holds_both_ends(source, target, wanted):
    nodes = [node for node, _ in raymr.components(pa.table([source, target], ["a", "b"]))]
    assert [(node, type(node)) for node in nodes] == [(node, type(node)) for node in wanted]


def test_one_name_of_text_makes_all_names_text(save):
    pq.write_table(pa.table(ENDS), "edges.parquet")
    assert dict(raymr.components(["edges.parquet", save("9 1\n")]))["10"] == "1"
    with raymr.connect(memory="2KB"):
        assert dict(raymr.components([(n, n + 1) for n in range(999)] + [(0, "a")]))["a"] == "0"
