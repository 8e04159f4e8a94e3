"""How values, headers and types are written as TSV, CSV and JSON Lines."""

import csv
import datetime as dt
import io
import json
import zoneinfo
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.columns.batch import Batch
from raymr.io.results.delimited import CSV, TSV
from raymr.io.results.nested import exact_fields, json_text
from raymr.io.results.spec import OutputSpec, When
from raymr.io.storage.manifest import Manifest
from raymr.io.storage.place import Place


class Visit(NamedTuple):
    page: str
    at: dt.datetime


VISIT = Visit("", dt.datetime(2026, 1, 2, tzinfo=zoneinfo.ZoneInfo("Europe/Oslo")))


@pytest.mark.parametrize(
    ("records", "name", "options", "text"),
    [
        ([{"a": 1}, {"b": "x", "a": "y"}], "o.csv", {}, "a,b\n1,\ny,x\n"),
        ([VISIT], "o.tsv", {}, 'page\tat\n""\t2026-01-02 00:00:00+01:00\n'),
        ([VISIT], "o.jsonl", {}, '{"page": "", "at": "2026-01-02 00:00:00+01:00"}\n'),
        ([("a", "")], "o.tsv", {}, "a\t\n"),
        ([("a", 1)], "o.csv", {"header": True}, "key,value\na,1\n"),
        ([{"a": 1}], "o.csv", {"header": False}, "1\n"),
        ([{"s": {2, 1}}, "\ud83d"], "o.jsonl", {}, '{"s": [1, 2]}\n"\\ud83d"\n'),
    ],
)
def test_records_as_text(records, name, options, text):
    raymr.from_items(records).write(name, **options)
    assert Path(name).read_text() == text


@pytest.mark.parametrize(
    ("header", "named", "single", "pairs"),
    [
        (When.ALWAYS, ["a"], ["value"], ["key", "value"]),
        (When.IF_NAMED, ["a"], [], []),
        (When.NEVER, [], [], []),
    ],
)
def test_names_are_made_up_only_for_a_header_that_was_asked_for(header, named, single, pairs):
    spec = OutputSpec(header=header)
    shapes = [(["a"], 1), ([], 1), ([], 2)]
    assert [list(spec.header_for(*shape)) for shape in shapes] == [named, single, pairs]


def test_named_records_keep_their_types_in_a_csv_folder():
    raymr.from_items([VISIT]).write("out", format="csv")
    assert raymr.read_table("out").collect() == [VISIT]


def test_a_fraction_reads_back_as_its_text():
    raymr.from_items([("a", Fraction(1, 3))]).write("o")
    assert raymr.read_table("o").collect() == [("a", "1/3")]


def test_the_manifest_sums_up_what_every_task_wrote(engine):
    records = [(1, "a")] * 50 + [(0.5, "b\tc")]
    raymr.from_items(records).write("o", parts=3)
    manifest = Manifest.read(Place.of("o"))
    assert manifest.types == ["double", "string"]
    assert manifest.quoted is True


TEXT = st.text('a,"\t\n é')
MOMENTS = st.datetimes(dt.datetime(1980, 1, 1), dt.datetime(2030, 1, 1))
COLUMNS = {
    pa.int8(): st.integers(-128, 127),
    pa.uint64(): st.integers(0, 2**64 - 1),
    pa.float64(): st.floats(),
    pa.float32(): st.floats(width=32),
    pa.bool_(): st.booleans(),
    pa.string(): TEXT,
    pa.binary(): st.binary(max_size=3),
    pa.date32(): st.dates(),
    pa.time64("us"): st.times(),
    pa.timestamp("us"): MOMENTS,
    pa.timestamp("ms", "Asia/Kolkata"): MOMENTS,
    pa.duration("s"): st.integers(-(10**6), 10**6),
    pa.decimal128(9, 2): st.integers(-999, 999).map(lambda n: Decimal(n) / 100),
    pa.list_(pa.int64()): st.lists(st.integers(0, 9), max_size=2),
}


@given(
    st.lists(
        st.tuples(*(values | st.none() for values in COLUMNS.values())), min_size=1, max_size=4
    )
)
def test_a_table_is_written_as_its_records_are(rows):
    columns = map(pa.array, zip(*rows, strict=True), COLUMNS)
    data = raymr.from_arrow(pa.table(list(columns), [str(n) for n in range(len(COLUMNS))]))
    table = io.BytesIO()
    records = io.BytesIO()
    data.sort("0").print_to(table, "csv", header=False)
    data.sort("0").apply(tuple).print_to(records, "csv")
    assert table.getvalue() == records.getvalue()


FIELD_TEXT = st.text('a1,"\t\r\n é', max_size=4)


@pytest.mark.parametrize("style", [CSV, TSV], ids=["csv", "tsv"])
@given(st.lists(st.tuples(FIELD_TEXT, st.integers(-99, 99), FIELD_TEXT), min_size=1), st.booleans())
def test_the_csv_module_reads_an_exact_style(style, rows, standalone):
    style = style.under(OutputSpec(exact=When.ALWAYS, standalone=standalone), [])
    batch = Batch(**dict(zip("abc", map(pa.array, zip(*rows, strict=True)), strict=True)))
    for encoded in (style.encode_batch(batch), style.encode_records(rows)):
        text = encoded.data.tobytes().decode()
        found = csv.reader(io.StringIO(text, newline=""), delimiter=style.delimiter)
        assert list(found) == [list(map(str, row)) for row in rows]
        assert len(encoded) == len(rows)
        assert encoded.quoted == ('"' in text)


JSON_TEXT = st.text('a,"\\\n\0é😀', max_size=4)


KIND = pa.struct({'é"': pa.list_(pa.string()), "x": pa.float64(), "b": pa.bool_()})


OBJECTS = st.fixed_dictionaries(
    {
        'é"': st.none() | st.lists(st.none() | JSON_TEXT, max_size=3),
        "x": st.none() | st.floats(),
        "b": st.none() | st.booleans(),
    }
)


@given(st.lists(st.none() | OBJECTS, min_size=2, max_size=5), st.integers(0, 1))
def test_json_is_as_python_writes_it(items, start):
    values = pa.array(items, KIND)[start:]
    wanted = [json.dumps(item, ensure_ascii=False) for item in values.to_pylist()]
    assert json_text(values).to_pylist() == wanted


@given(st.lists(st.lists(JSON_TEXT, max_size=3), min_size=1))
def test_a_list_is_a_row_of_csv(lists):
    fields = exact_fields(pa.array(lists, pa.list_(pa.string()))).tolist()
    assert list(csv.reader(fields)) == lists
