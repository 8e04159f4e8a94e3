import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.columns.batch import Batch
from raymr.columns.texts import Texts
from raymr.records.streaming.keys import Fields, KeyRules, Spec, parse_specs

WORDS = ["", "a", "é", "-", "0", "-0", "07", "7", "7x", "-1.5", ".5", "10", "1e3"]
WORDS += [str(2**53), str(2**53 + 1), str(-(2**53) - 1)]
KEYS = st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map("\t".join), min_size=1)


def texts(values):
    return Texts.from_bytes(value.encode() for value in values)


def field(key, number):
    return [*key.split("\t"), "", ""][number - 1]


def leading_number(text):
    match = re.match(r"-?(\d+(\.\d+)?|\.\d+)", text)
    return Decimal(match[0] if match else 0)


def java_hash(text, start):
    for byte in text.encode():
        start = 31 * start + (byte - 256 if byte > 127 else byte)
    return start % 2**31


@given(st.lists(st.text("a:", max_size=8)), st.sampled_from([":", "::", "a:"]), st.integers(1, 3))
def test_a_line_is_cut_where_split_would_cut_it(lines, separator, count):
    parts = [line.split(separator) for line in lines]
    wanted = [(separator.join(own[:count]), separator.join(own[count:])) for own in parts]
    assert Fields(separator.encode(), count).pairs(texts(lines)).records() == wanted


@given(KEYS, st.integers(1, 3), st.sampled_from(["", "n", "r", "nr"]))
def test_keys_go_by_their_field_and_then_by_their_bytes(keys, number, flags):
    value = leading_number if "n" in flags else str
    wanted = sorted(sorted(keys), key=lambda key: value(field(key, number)), reverse="r" in flags)
    rules = KeyRules(b"\t", parse_specs(f"-k{number},{number}{flags}"), None)
    assert [keys[row] for row in rules.argsort(Batch(key=texts(keys)))] == wanted


@given(KEYS, st.integers(1, 9))
def test_reducers_are_chosen_by_javas_hash(keys, count):
    def reducers(specs):
        return KeyRules(b"\t", (), specs).reducers(texts(keys), count).tolist()

    assert reducers(None) == [java_hash(key, 1) % count for key in keys]
    assert reducers(parse_specs("-k2,2")) == [java_hash(field(key, 2), 0) % count for key in keys]


def test_general_flags_are_for_the_parts_that_have_none():
    assert parse_specs("-n -k 2.3,4.5 -k1r") == (Spec(2, 3, 4, 5, "n"), Spec(1, flags="r"))
    assert (parse_specs("-nr"), parse_specs(" ")) == ((Spec(flags="nr"),), ())


@pytest.mark.parametrize("options", ["-k0", "-k1,2x", "k1", "-u", "-k1.0"])
def test_unknown_options_are_refused(options):
    with pytest.raises(raymr.InputError, match="no key options"):
        parse_specs(options)
