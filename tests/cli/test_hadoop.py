import pytest

import raymr
from raymr.cli.hadoop import translate_arguments

COMPRESS = "mapreduce.output.fileoutputformat.compress"


def test_an_input_takes_several_words_and_commas():
    assert translate_arguments(["-input", "a,b", "c", "-verbose"])[-3:] == ["a", "b", "c"]


def test_raymrs_own_command_line_is_left_alone():
    words = ["in", "--mapper", "cut -f1", "-o", "out", "--reducers=2"]
    assert translate_arguments(words) == words


def test_a_value_may_look_like_a_flag():
    assert translate_arguments(["-files", "-input", "-cmdenv", "-D"]) == [
        "--file=-input",
        "--env=-D",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-input", "needs a value"),
        ("-mapper a -mapper b", "given twice"),
        ("-mapdebug x", "has no -mapdebug"),
        (f"-D{COMPRESS}=true", "not with DefaultCodec"),
    ],
)
def test_refusals(line, message):
    with pytest.raises(raymr.InputError, match=message):
        translate_arguments(line.split())
