import pytest

import raymr
from raymr.cli.hadoop import translated

COMPRESS = "mapreduce.output.fileoutputformat.compress"


@pytest.mark.parametrize(
    ("words", "paths"),
    [
        ("a b", "a b"),
        ("a,b", "a b"),
        ("{a,b}/{1,2},c", "a/1 a/2 b/1 b/2 c"),
        ("x{,y}", "x xy"),
    ],
)
def test_input_patterns_are_expanded_as_a_shell_would(words, paths):
    flags = translated(["-input", *words.split(), "-verbose"])
    assert flags == ["--mapper=cat", "--reducers=1", *paths.split()]


def test_raymrs_own_command_line_is_left_alone():
    words = ["in", "--mapper", "cut -f1", "-o", "out", "--reducers=2"]
    assert translated(words) == words


def test_a_value_may_look_like_a_flag():
    assert translated(["-mapper", "-input", "-cmdenv", "-D"]) == ["--mapper=-input", "--env=-D"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-input", "needs a value"),
        ("-mapdebug x", "has no -mapdebug"),
        (f"-D{COMPRESS}=true", "not with DefaultCodec"),
    ],
)
def test_refusals(line, message):
    with pytest.raises(raymr.InputError, match=message):
        translated(line.split())
