import datetime as dt
import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr

LEAVES = [
    st.booleans(),
    st.integers(-5, 5) | st.integers(-(2**63), 2**63 - 1),
    st.integers(0, 2**64 - 1),
    st.floats(allow_nan=False) | st.integers(-5, 5),
    st.sampled_from(["2026-01-31", "2026-01-31T01:02:03Z", "", 'é"\n😀']),
]


def containers(kinds):
    lists = kinds.map(lambda kind: st.lists(st.none() | kind, max_size=3))
    return lists | objects(kinds)


def objects(kinds):
    fields = st.dictionaries(st.sampled_from("abé"), kinds.map(lambda kind: st.none() | kind))
    return fields.map(lambda members: st.fixed_dictionaries({}, optional=members))


def filled(value):
    """A table cannot tell a field that is missing from one that is null."""
    if isinstance(value, dict):
        return {name: filled(member) for name, member in value.items() if member is not None}
    return list(map(filled, value)) if isinstance(value, list) else value


def lines(items, **options):
    return "".join(json.dumps(item, **options) + "\n" for item in items)


KINDS = objects(st.recursive(st.sampled_from(LEAVES), containers, max_leaves=4))


@settings(max_examples=int(os.environ.get("EXAMPLES", 150)))
@given(
    KINDS.flatmap(lambda kind: st.lists(kind, max_size=6)),
    st.booleans(),
    st.sampled_from([10, 999]),
)
def test_the_rows_are_those_that_python_reads(save, items, escaped, split_size):
    items = [*items, {"last": 1}]
    with raymr.connect(split_size=split_size):
        table = raymr.read_table(save(lines(items, ensure_ascii=escaped), "t.jsonl")).to_arrow()
    assert filled(table.to_pylist()) == filled(items)
    assert table.column_names == list(dict.fromkeys(name for item in items for name in item))


PIECES = [
    *'{}":, \\-.+e0\té[]',
    '"a"',
    '"a":',
    ',"b":',
    "null",
    "true",
    "false",
    "12",
    '"x"',
    "u00e9",
]


@settings(max_examples=int(os.environ.get("EXAMPLES", 500)))
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_a_line_is_bad_just_if_python_says_so(save, value):
    line = f'{{"b": null, "a": {value}}}'
    try:
        expected = [json.loads(line)]
    except ValueError:
        expected = []
    name = save(f'{{"a": null, "b": null}}\n{line}', "t.jsonl")
    table = raymr.read_table(name, max_bad_lines=1).to_arrow()
    assert filled(table.to_pylist()[1:]) == filled(expected)


def test_late_fields_on_each_engine(engine, save):
    items = [{"m": {"a": n}} for n in range(5000)] + [{"m": {"b": "x"}, "note": 1.5}]
    with raymr.connect(split_size="8KB"):
        rows = raymr.read_table(save(lines(items), "t.jsonl.gz")).collect()
    assert rows[0] == ({"a": 0, "b": None}, None)
    assert rows[-1] == ({"a": None, "b": "x"}, 1.5)


def test_types_and_columns(save):
    name = save('{"c": 1, "d": "2026-01-31", "x": 1}\n{"c": "x", "x": "y"}\n{"c": [1]}\n')
    table = raymr.read_table(name, columns=["d", "c"], types={"c": str, "d": "date"})
    assert table.collect() == [(dt.date(2026, 1, 31), "1"), (None, "x"), (None, "[1]")]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('{"user": 1}\n', {"columns": ["usr"]}, "Did you mean 'user'"),
        ('{"user": 1}\n', {"columns": ["usr"], "types": {"usr": int}}, "Did you mean 'user'"),
        ('{"a": "x"}\n{"a": "\\udc00"}\n', {}, "line 2.*surrogate"),
        ('{"a": 1}\n{"a": 1} {"a": 2}\n', {}, "line 2.*no JSON"),
        ('{"a": 1}\nnull\n', {}, "line 2.*read_json"),
        ('[{"a": 1}, {"a": 2}]', {}, "one JSON document"),
        ('{\n "a": 1\n}\n', {}, "one JSON document"),
    ],
)
def test_faults_are_named(save, text, options, message):
    with pytest.raises(raymr.InputError, match=message):
        raymr.read_table(save(text, "t.json"), **options).collect()


@pytest.mark.parametrize("records", [[("a", 1), ("b", 2)], [(1, 2, 3)], ["x", None]])
def test_records_without_names_read_back(records):
    raymr.from_items(records).write("out.jsonl")
    assert (
        raymr.read_table("out.jsonl").to_arrow().to_pylist()
        == raymr.from_items(records).to_arrow().to_pylist()
    )


def test_arrays_of_differing_length(save):
    assert raymr.read_table(save("[1, 2]\n[1, 2, 3]\n", "t.jsonl")).collect() == [
        (1, 2, None),
        (1, 2, 3),
    ]


def test_a_bad_value_costs_its_line_whichever_columns_are_read(save):
    name = save('{"a": "x", "b": 1}\n{"a": 1, "b": 2}')
    assert raymr.read_table(name, types={"a": int}, columns=["b"], max_bad_lines=1).collect() == [
        (2,)
    ]


def test_read_json_gives_any_value(engine, save):
    items = [{"a": 10**30}, [1, "x"], "\ud83d", None, {"a": {}}]
    assert raymr.read_json(save(lines(items) + " \n")).collect() == items


@pytest.mark.parametrize(("left", "right"), [("[", "]"), ('{"a": ', "}")])
def test_a_value_that_is_nested_too_deeply_gets_a_message(save, left, right):
    name = save(f'{{"a": {left * 600}1{right * 600}}}\n', "in.jsonl")
    with pytest.raises(raymr.InputError, match="nested over 100 levels"):
        raymr.read_table(name).collect()
