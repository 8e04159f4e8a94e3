import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.config.document import Value
from raymr.options import Option

TEXT = st.sampled_from(["", "007", "1", "true", "null", "é: #"])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | TEXT
LEVEL = LEAVES | st.lists(LEAVES, max_size=3)


@given(st.dictionaries(TEXT, LEVEL, max_size=4))
def test_json_is_read_as_json_reads_it(save, document):
    assert Value.load(save(json.dumps(document))).plain() == document


@pytest.mark.parametrize(
    ("text", "kind", "wanted"),
    [
        ("007", str, "007"),
        ("no", str, "no"),
        ("no", bool, False),
        ("1e3", int, 1000),
        ("9007199254740993", int, 2**53 + 1),
        ("a", list[str], ["a"]),
        ("[1e1, 2]", tuple[int, int], (10, 2)),
    ],
)
def test_a_value_is_read_as_the_type_that_is_asked_for(save, text, kind, wanted):
    assert repr(Value.load(save(text)).option(Option("name", kind, None, ""))) == repr(wanted)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# only this", "empty"),
        (b"a: \xff", "not UTF-8"),
        ("&a [*a]", "nested too deeply"),
        ("{[1]: 2}", "single value"),
    ],
)
def test_what_is_no_document(save, content, message):
    with pytest.raises(raymr.InputError, match=message):
        Value.load(save(content)).plain()


def test_merged_mappings_are_read_as_yaml_reads_them_in_any_order(save):
    text = "a: &a {<<: {x: 1, y: 1}, x: 2}\nb: {<<: *a, z: 3}"
    document = Value.load(save(text))
    assert document.plain() == yaml.safe_load(text)
    assert [set(document.fields(None)[name].fields(None)) for name in "ba"] == [{*"xyz"}, {*"xy"}]


def test_only_values_are_read_from_the_environment(save, monkeypatch):
    monkeypatch.setenv("CITY", "Oslo")
    assert Value.load(save("${CITY}: ${CITY}")).plain() == {"${CITY}": "Oslo"}
