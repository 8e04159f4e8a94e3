import json

import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from raymr.io.text import head
from raymr.plan import survey

# The usual value and the odd one as they are written, and then as they are read.
IN_CSV = [
    ("1", "2.5", 1.0, 2.5),
    ("1", "007", "1", "007"),
    ("1", '"2"', "1", "2"),
    ("1", '"1,200,000"', 1, 1200000),
    ("1.50", "x", "1.50", "x"),
    ("true", "1", "true", "1"),
    ("", "2", None, 2),
    ("", "x", None, "x"),
    ("NA", "true", None, True),
    ("NA", "x", "NA", "x"),
    ('"1,200"', "0.5", 1200.0, 0.5),
]
IN_JSON = [
    ("1", "2.5", 1.0, 2.5),
    ("1.10", '"x"', "1.10", "x"),
    ("true", "[1.10]", "true", "[1.10]"),
    ("1", str(2**63), 1, 2**63),
    ("0.5", str(2**62), "0.5", str(2**62)),
    ("null", "2", None, 2),
    ("[]", "[1]", [], [1]),
    ("[1]", '["x"]', ["1"], ["x"]),
    ('{"a": 1}', '{"b": 2}', {"a": 1, "b": None}, {"a": None, "b": 2}),
]
FORMATS = {"csv": ("id,v\n", "r,{}\n", IN_CSV), "jsonl": ("", '{{"id": "r", "v": {}}}\n', IN_JSON)}


@pytest.fixture(autouse=True)
def short_heads(monkeypatch):
    monkeypatch.setattr(head, "MIN_HEAD_BYTES", 64)
    monkeypatch.setattr(head, "HEAD_ROWS", 5)


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=120)
@given(
    st.data(),
    st.lists(st.integers(1, 60), min_size=1, max_size=3),
    st.sampled_from([40, 300, 10**6]),
)
def test_the_value_that_widens_a_column_may_stand_anywhere(save, format, data, sizes, split_size):
    header, line, cases = FORMATS[format]
    usual, odd, usual_value, odd_value = data.draw(st.sampled_from(cases))
    place, texts = data.draw(st.integers(0, sum(sizes))), [usual] * sum(sizes)
    texts.insert(place, odd)
    expected = [("r", odd_value if text == odd else usual_value) for text in texts]
    lines = iter(map(line.format, texts))
    sizes = [*sizes[:-1], sizes[-1] + 1]
    files = [
        save(header + "".join(next(lines) for _ in range(size)), f"{n}.{format}")
        for n, size in enumerate(sizes)
    ]
    with raymr.connect(split_size=split_size):
        assert repr(raymr.read_table(files).collect()) == repr(expected)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_a_run_starts_again_and_counts_once(engine, save, name):
    save("k,v\n" + "a,1\n" * 500 + "bad\n,\nb,2.5\n", name)
    with raymr.connect(split_size=500):
        totals = raymr.read_table(name, bad_lines="rejects").group_by("k").agg(pl.col("v").sum())
        assert sorted(totals.collect()) == [("a", 500.0), ("b", 2.5)]
    assert totals.stats.counters == {"bad lines passed over": 1, "empty rows passed over": 1}


def test_a_step_is_checked_against_the_whole_file(save):
    table = raymr.read_table(save("k,v\n" + "a,1\n" * 99 + "b,C5\n"))
    assert table.filter(pl.col("v").str.starts_with("C")).collect() == [("b", "C5")]
    late = raymr.read_table(save('{"a": 1}\n' * 99 + '{"b": 2}\n', "t.jsonl"))
    assert late.select("b").schema == pa.schema({"b": pa.int64()})


def test_a_loop_gets_the_final_types_or_one_message_with_them_all(save, monkeypatch):
    save("a,b,c,\n" + "1,1,1,\n" * 300_000 + "2.5,1,1,\n" + "1,x,1,note\n")
    with raymr.connect(split_size="100KB"):
        assert repr(next(iter(raymr.read_table("in")))) == "(1.0, '1', 1, None)"
        monkeypatch.setattr(survey, "AFFORDABLE_BYTES", 0)
        with pytest.raises(
            raymr.InputError, match=r"types=\{'a': float, 'b': str, 'column_4': str\}"
        ):
            list(raymr.read_table("in"))
        types = {"a": float, "b": str, "column_4": str}
        assert list(raymr.read_table("in", types=types))[-1] == (1.0, "x", 1, "note")


def test_what_a_survey_found_is_forgotten_when_the_file_changes(save):
    table = raymr.read_table(save("v\n" + "1\n" * 99 + "x\n"))
    assert table.collect()[0] == ("1",)
    save("v\n" + "1\n" * 99)
    assert table.collect()[0] == (1,)


def test_a_checkpoint_after_a_late_value_is_reused_without_a_survey(save):
    save("v\n" + "1\n" * 999 + "2.5\n")
    with raymr.connect(split_size=500):
        first, second = (raymr.read_table("in").checkpoint("kept") for _ in range(2))
        assert "write the checkpoint" in first.explain()
        rows = first.collect()
        assert "read the checkpoint" in second.explain()
        assert repr(second.collect()) == repr(rows) == repr([(1.0,)] * 999 + [(2.5,)])


@pytest.mark.parametrize("rows", [3, 900])
@pytest.mark.parametrize("label", ["Total", "SUM:", "Grand total"])
def test_a_row_of_totals_stops_the_run(save, rows, label):
    lines = "".join(f"{number},{number - 0.5}\n" for number in range(rows))
    save(f"id,v\n{lines}{label},{sum(range(rows)) - rows / 2}\n,\n")
    with pytest.raises(raymr.InputError, match=r"row of totals.*types=\{'id': str\}"):
        raymr.read_table("in").count()
    assert raymr.read_table("in", types={"id": str}).count() == rows + 1
    assert raymr.read_table(save(f"id,v\n{lines}{label},7\n")).count() == rows + 1


def test_objects_whose_keys_are_data_become_maps(engine, save):
    items = [{"id": n, "votes": {f"user{n}": n}, "extra": {}} for n in range(400)]
    table = raymr.read_table(save("".join(json.dumps(item) + "\n" for item in items), "t.jsonl"))
    assert table.to_arrow()["votes"].type == pa.map_(pa.string(), pa.int64())
    for path in "out.jsonl", "out.parquet":
        table.write(path)
        assert [row._asdict() for row in raymr.read_table(path)] == items


def test_lines_whose_keys_are_data_are_refused_unless_columns_are_named(save):
    save("".join(f'{{"id": 1, "user{n}": 1}}\n' for n in range(2000)), "t.jsonl")
    with pytest.raises(raymr.InputError, match=r"keys seem to be data.*read_json"):
        raymr.read_table("t.jsonl").count()
    assert raymr.read_table("t.jsonl", columns=["id"]).count() == 2000


@pytest.mark.parametrize("nested", ["", ', "more": [1]'])
def test_json_numbers_keep_their_digits(save, nested):
    save(f'{{"a": 1234567890123456.78, "b": 1.10{nested}}}\n', "t.jsonl")
    types = {"a": pa.decimal128(20, 2), "b": str}
    ((a, b),) = raymr.read_table("t.jsonl", types=types).select("a", "b").collect()
    assert str(a) == "1234567890123456.78"
    assert b == "1.10"


@pytest.mark.parametrize("text", ["a,b\n", "a,b\n,1\n"])
def test_a_column_without_values_serves_as_any_type(save, text):
    a, table = pl.col("a"), raymr.read_table(save(text))
    for condition in a.str.starts_with("x"), a.dt.year() > 1, a.abs() // 2 > 1, ~a, a > 1, a == "x":
        assert table.filter(condition).collect() == []


@pytest.mark.parametrize("types", [None, {"b": int}])
def test_a_late_json_field_can_be_named_in_columns(save, types):
    save('{"a": [1]}\n' * 300 + '{"b": 2}\n', "t.jsonl")
    assert raymr.read_table("t.jsonl", columns=["b"], types=types).collect()[-2:] == [(None,), (2,)]


def test_a_number_that_fits_no_common_notation_makes_text_and_never_nulls(save):
    names = save('k,v\na,"1,200.5"\nb,2\n', "a.csv"), save("k,v\nc,1e005\nd,2.5\n", "b.csv")
    assert [row.v for row in raymr.read_table(names)] == ["1,200.5", "2", "1e005", "2.5"]


@pytest.mark.parametrize("shape", ["{}", "[{}]", '{{"m": {}}}'])
@pytest.mark.parametrize(("late", "other"), [(2**60 + 1, 1.5), (-1, 2**63)])
def test_a_late_integer_in_json_limits_how_its_column_may_widen(save, shape, late, other):
    def lines(*numbers):
        return "".join(f'{{"v": {shape.format(number)}}}\n' for number in numbers)

    names = save(lines(*[1] * 150, late), "a.jsonl"), save(lines(other), "b.jsonl")
    found = [row.v for row in raymr.read_table(names)]
    assert found[-2:] == [json.loads(shape.format(f'"{number}"')) for number in (late, other)]
