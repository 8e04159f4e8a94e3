import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.records.streaming import programs
from raymr.records.streaming.programs import Errors, hadoop_words

LINES = st.lists(st.sampled_from(["", "reporter:status:busy", "é", "one", "two"]), max_size=50)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ('awk  "{print $2}"', ("awk", "{print $2}")),
        ("""a'b "c'd "" 'e;""", ("a", 'b "c', "d", "e;")),
        (r"grep a\|b * # & x\ y", ("grep", r"a\|b", "*", "#", "&", "x\\", "y")),
        ("cut -f1|sort", None),
        ("a 'b' && c", None),
        ("a 2>log", None),
    ],
)
def test_a_command_is_cut_as_hadoop_does_unless_it_needs_a_shell(command, words):
    assert hadoop_words(command) == words


@given(LINES, st.integers(1, 30))
def test_the_last_lines_of_stderr_are_kept_however_it_is_cut(lines, size):
    errors, data = Errors(), "".join(f"{line}\n" for line in lines).encode()
    for start in range(0, len(data), size):
        errors.add(data[start : start + size])
    wanted = [line for line in lines if line and ":" not in line][-20:]
    assert str(errors).splitlines()[1:] == wanted


def test_an_endless_line_is_not_kept_whole():
    errors = Errors()
    for piece in [b"x" * 10_000] * 10 + [b"end\n"]:
        errors.add(piece)
    assert str(errors).endswith("xend")
    assert len(str(errors)) < 3000


def test_counter_lines_are_counted_and_not_shown():
    def report(line):
        (errors := Errors()).add(line)
        return str(errors)

    lines = [b"reporter:counter:g,a,b,5\n", b"reporter:counter:g,a,b, -2\r\n"]
    assert (shown := raymr.from_items(lines).apply(report)).collect() == ["", ""]
    assert shown.stats.counters == {"g.a,b": 3}


@pytest.mark.parametrize(
    ("line", "lacking"),
    [
        (b"/bin/sh: 1: srot: not found", True),
        (b"bash: line 1: srot: command not found", True),
        (b"grep: words: No such file or directory", False),
        (b"push: key: not found", False),
    ],
)
def test_only_a_shells_complaint_tells_of_a_missing_command(line, lacking):
    (errors := Errors()).add(line + b"\n")
    assert errors.lacks_a_command == lacking


def test_a_counter_may_follow_a_progress_bar(save):
    mapper = r"printf 'half way\rreporter:counter:g,n,1\n' >&2"
    result = raymr.stream(save("a"), mapper=mapper)
    result.count()
    assert result.stats.counters == {"g.n": 1}


@pytest.mark.parametrize("line_end", [r"\n", r"\r", r"\r\n"])
@pytest.mark.parametrize("block_bytes", [8, 9, 10])
def test_output_is_cut_at_any_line_end(save, monkeypatch, line_end, block_bytes):
    monkeypatch.setattr(programs, "PIPE_BYTES", 1)
    monkeypatch.setattr(programs, "LAST_READS", 1000)
    monkeypatch.setattr(programs, "BLOCK_BYTES", block_bytes)
    monkeypatch.setattr(programs, "MAX_LINE_BYTES", 10)
    lines = raymr.stream(save("a"), mapper=f"printf 'x{line_end}%.0s' $(seq 30)")
    assert lines.collect() == [("x",)] * 30
