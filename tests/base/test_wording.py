import pytest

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
