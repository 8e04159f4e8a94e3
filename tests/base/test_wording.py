import pytest

import raymr
from raymr.base.wording import as_in_python


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ("Pass --layout edges or --layout lists.", "Pass layout='edges' or layout='lists'."),
        ("Pass --index-base 0, --shape M N L.", "Pass index_base=0, shape=(M, N, L)."),
        (
            "Pass --header or --no-header (--no-quotes).",
            "Pass header=True or header=False (quote=None).",
        ),
        (
            "--columns names a cell's row: --columns 2,1.",
            "columns= names a cell's row: columns='2,1'.",
        ),
        ("-k must be 0 or more.", "k= must be 0 or more."),
        ("my --notes.txt has 'a --top 3' and `ray --x`:\nsort --key", None),
    ],
)
def test_flags_become_arguments_and_users_text_stays(message, wanted):
    assert as_in_python(message) == (wanted or message)


def test_one_fault_in_python_and_on_the_command_line(cli, save):
    assert "--max-degree must be" in cli("friends", save("a b\n"), "--max-degree", "-1")[2]
    with pytest.raises(raymr.InputError, match=r"^max_degree= must be"):
        raymr.friends("in", max_degree=-1)


def test_only_raymrs_own_messages_change_and_those_from_actors_too(on_ray):
    assert str(raymr.InputError("Pass --top 3.")) == "Pass --top 3."
    with pytest.raises(raymr.InputError, match="dtype='float64'"):
        raymr.matmul([[2**40]], [[2**40]]).count()
