from decimal import Decimal
from types import SimpleNamespace

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.io.storage.partitions import NULL, folder_name
from raymr.io.tables import source
from raymr.io.tables.folders import folder_values


@pytest.fixture
def folders(save):
    save("v\n1\n", "t/year=2023/city=S%C3%A3o%20Paulo/a.csv")
    save("v\n2\n", "t/year=2024/city=007/a.csv")
    save("v\n3\n", "t/year=2024/city=__HIVE_DEFAULT_PARTITION__/a.csv")


@pytest.mark.parametrize(
    ("path", "rows"),
    [
        ("t", [(1, 2023, "São Paulo"), (2, 2024, "007"), (3, 2024, None)]),
        ("t/year=2024", [(2, "007"), (3, None)]),
        ("t/*=2023/*/a.csv", [(1, 2023, "São Paulo")]),
        ("t/year=2024/city=007/a.csv", [(2,)]),
    ],
)
def test_folders_below_the_named_one_are_columns(folders, path, rows):
    assert raymr.read_table(path).collect() == rows


def test_built_in_jobs_and_counts_see_them_too(folders):
    assert raymr.topk("t", column="year").collect() == [("2024", 2), ("2023", 1)]
    assert raymr.read_table("t").count_by("year").sort("year").collect() == [(2023, 1), (2024, 2)]


@given(
    st.text("a=/%é.", min_size=1, max_size=5),
    st.none() | st.binary(max_size=9) | st.just(NULL.encode()),
)
def test_any_value_makes_one_folder_and_reads_back(name, value):
    assert "/" not in (folder := folder_name(name, value))
    assert folder_values(SimpleNamespace(folders=["plain", folder])) == {name: value}


def test_a_folder_says_nothing_of_a_column_that_its_files_have(monkeypatch):
    monkeypatch.setattr(source, "MAX_SKIPPED_LOOKS", 1)
    prices = pl.DataFrame({"price": map(Decimal, ["9.50", "10.50", "11.00", "100.00"])})
    prices.with_row_index().write_parquet("t", partition_by="price")
    assert raymr.read_table("t").filter(pl.col("price") > Decimal("9.9")).count() == 3


@pytest.mark.parametrize("before", [0, 20_000])
def test_a_json_field_wins_over_its_folder_wherever_it_comes(save, before):
    save('{"n": 1}\n' * before + '{"n": 2, "day": 7}\n', "t/day=8/in.jsonl")
    assert raymr.read_table("t").collect() == [(1, None)] * before + [(2, 7)]


def test_only_ascii_and_stray_bytes_are_escaped():
    assert folder_name("año", "São Paulo/甲".encode() + b"\xff") == "año=São%20Paulo%2F甲%FF"


def test_the_limit_on_a_name_counts_bytes():
    assert folder_name("k", "é".encode() * 126) == "k=" + "é" * 126
    with pytest.raises(raymr.InputError, match="too long"):
        folder_name("k", "é".encode() * 127)
