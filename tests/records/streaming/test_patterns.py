import os

import pytest

import raymr
from raymr.records.streaming.patterns import input_paths

NAMES = ["a", "b", "c", "ab", "[a]", "a,b", "a*", "_a", ".a", "d/a", "d/_b", "d/e/a", "_d/a"]


def read(patterns):
    return sorted(raymr.read_lines(input_paths(patterns)))


@pytest.fixture(autouse=True)
def _files(save):
    for name in NAMES:
        save(name, f"in/{name}")


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("in/[^ad]", "b c"),
        ("in/[!a-bd]", "c"),
        ("in/[a]", "a"),
        (r"in/\[a\]", "[a]"),
        (r"in/a\*", "a*"),
        (r"in/{a\,b,c}", "a,b c"),
        ("in/{a,missing}", "a"),
        ("in/{a?,*b}", "a* a,b ab b"),
        ("in/{a,{b,c}},in/a", "a a b c"),
        ("in/a{,b}", "a ab"),
        ("in/{d/a,b,b}", "b b d/a"),
        ("in/{_a,.a,b}", "b"),
        ("in/*/a", "_d/a d/a"),
        ("in/**/a", "_d/a d/a"),
        ("in/{d,x}/", "d/a d/e/a"),
    ],
)
def test_a_pattern_matches_what_it_does_in_hadoop(pattern, names):
    assert read(pattern) == names.split()


def test_a_uris_matches_keep_their_names(save):
    save("odd", "in/x%41 ?y=1")
    assert read(f"file://{os.getcwd()}/in/{{x*,b}}") == ["b", "odd"]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("in/{a,b", "{ is not closed"),
        ("in/[a", r"\[ is not closed"),
        ("in/[b-a]", "range"),
        ("in/{x,y}", "nothing matches"),
        ("in/_[a]", "nothing matches"),
        (r"in/\*", "nothing matches"),
    ],
)
def test_a_pattern_that_hadoop_refuses(pattern, message):
    with pytest.raises(raymr.InputError, match=message):
        read(pattern)
