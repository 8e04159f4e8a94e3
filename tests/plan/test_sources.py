import polars as pl

import raymr


def test_a_few_records_are_shared_out_over_tasks_and_counted_as_read():
    with raymr.connect(workers=2):
        assert (data := raymr.from_items(range(8))).collect() == list(range(8))
    assert data.stats.stages[-1].tasks > 1 and data.stats.records_read == 8


def test_a_folder_that_is_filtered_out_is_not_read(save):
    save("n\n1\n", "t/day=1/in.csv"), save("n\n2\n3\n", "t/day=2/in.csv")
    first = raymr.read_table("t").filter(pl.col("day") == 1).select("n")
    assert (first.collect(), first.stats.records_read) == ([(1,)], 1)
    assert "only folders where" in first.explain() and "row groups" not in first.explain()


def test_a_field_that_only_a_late_line_has_is_a_column_of_all(save):
    data = raymr.read_table(save('{"a": 1}\n' * 40 + '{"b": "x"}\n', "in.jsonl"))
    with raymr.connect(split_size=100):
        assert data.collect() == [(1, None)] * 40 + [(None, "x")]
