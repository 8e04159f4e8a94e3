import polars as pl
import pyarrow as pa

import raymr


def test_repr_and_schema_run_nothing(save):
    table = raymr.read_table(save("city,n\nOslo,9\n")).with_columns(half=pl.col("n") / 2)
    assert repr(table).splitlines()[0] == "raymr.Dataset [city: string, n: int64, half: double]"
    assert (table.schema.types[1], table.apply(print).schema) == (pa.int64(), None)
    assert table.stats is None


def test_repr_survives_a_missing_file_and_a_long_plan():
    data = raymr.read_lines("missing\x1b")
    assert "missing\\x1b" in repr(data)
    for _ in range(2000):
        data = data.apply(str)
    assert len(repr(data).splitlines()) == 22


def test_show(capsys):
    raymr.from_arrow({"name": ["a\nb\x1b", None, "c"], "n": [5, 100, 7]}).show(2)
    raymr.from_items([{"a": 1}, "b"]).show()
    raymr.from_arrow({"a": [1]}).filter(a=2).show()
    assert capsys.readouterr().out.splitlines() == [
        "name        n",
        "────────  ───",
        "a\\nb\\x1b    5",
        "None      100",
        *("{'a': 1}", "'b'"),
        *("a", "─"),
    ]
