import struct
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.columns.batch import Batch
from raymr.columns.texts import Texts
from raymr.records.streaming import partitioners
from raymr.records.streaming.comparator import Comparator
from raymr.records.streaming.keys import Fields, Spec, parse_specs

NUMBERS = ["0", "7", "-7", "10", "-1.5", "-1.25", ".5", "0.50", "7.0", "0." + "0" * 30 + "1"]
NUMBERS += [str(2**53), str(2**53 + 1), str(10**30), str(10**30 + 1), str(-(10**30) - 1)]


def keys_of(words):
    fields = st.lists(st.sampled_from(words), min_size=1, max_size=3)
    return st.lists(fields.map("\t".join), min_size=1)


def ordered(keys, options, separator=b"\t"):
    order = Comparator(separator, parse_specs(options)).argsort(Batch(key=texts(keys)))
    return [keys[row] for row in order]


def texts(values):
    return Texts.from_bytes(value.encode() for value in values)


def field(key, number):
    return [*key.split("\t"), "", ""][number - 1]


def java_hash(units, start):
    for unit in units:
        start = 31 * start + unit
    return start % 2**32


def signed_bytes(text):
    return memoryview(text.encode()).cast("b")


@given(st.lists(st.text("a:", max_size=8)), st.sampled_from([":", "::", "a:"]), st.integers(1, 3))
def test_a_line_is_cut_where_split_would_cut_it(lines, separator, count):
    parts = [line.split(separator) for line in lines]
    wanted = [(separator.join(part[:count]), separator.join(part[count:])) for part in parts]
    assert Fields(separator.encode(), count).pairs(texts(lines)).records() == wanted


@given(keys_of(NUMBERS), st.integers(1, 3), st.sampled_from(["", "n", "r", "nr"]))
def test_keys_go_by_their_field_and_then_by_their_bytes(keys, number, flags):
    def rank(key):
        if not (text := field(key, number)):
            return (0,)
        return 1, Fraction(text) if "n" in flags else text

    wanted = sorted(sorted(keys), key=rank, reverse="r" in flags)
    assert ordered(keys, f"-k{number},{number}{flags}") == wanted


@pytest.mark.parametrize(
    ("options", "separator", "keys"),
    [
        ("-k2,2n", b",", ["c,", "a,-5", "b,,", "a,0"]),
        ("-k2,2", b",", ["c", "b,,", "a,x"]),
        ("-nr", b",", ["7x", "7", "07", "y", "x", "0", " 9", "-1"]),
        ("-rn", b",", ["10", "2", "9"]),
        ("-k3,3", b"::", ["a::b::z1", "a::b::y2"]),
    ],
)
def test_the_order_of_odd_keys_is_hadoops(options, separator, keys):
    assert ordered(keys[::-1], options, separator) == keys


@given(keys_of(["", "a", "é", "€", "😀", "10"]))
def test_hashes_are_javas(keys):
    def utf16(key):
        return [unit for (unit,) in struct.iter_unpack("<H", key.encode("utf-16-le"))]

    whole = partitioners.hash_bytes(texts(keys))
    assert whole.tolist() == [java_hash(signed_bytes(key), 1) for key in keys]
    characters = partitioners.hash_characters(texts(keys))
    assert characters.tolist() == [java_hash(utf16(key), 0) for key in keys]
    second = partitioners.hash_parts(b"\t", parse_specs("-k2,2"), texts(keys))
    assert second.tolist() == [java_hash(signed_bytes(field(key, 2)), 0) for key in keys]


def test_bytes_that_java_cannot_decode_hash_as_one_replacement():
    keys = Texts.from_bytes([b"\xff", b"\xed\xa0\x80", b"\xf0\x9f"])
    assert partitioners.hash_characters(keys).tolist() == [0xFFFD] * 3


def test_general_flags_are_for_the_parts_that_have_none():
    assert parse_specs("-n -k 2.3,4.5 -k1r") == (Spec(2, 3, 4, 5, "n"), Spec(1, flags="r"))
    assert parse_specs("-nr") == (Spec(flags="nr"),)
    assert parse_specs("") == ()


@pytest.mark.parametrize("options", ["-k0", "-k1,2x", "k1", "-u", "-k1.0"])
def test_unknown_options_are_refused(options):
    with pytest.raises(raymr.InputError, match="no key options"):
        parse_specs(options)
