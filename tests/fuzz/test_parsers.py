import pytest

import raymr
from tests.fuzz import parsers


@pytest.mark.parametrize("check", [parsers.check_csv, parsers.check_json, parsers.check_numbers])
def test_the_parsers_agree_with_python(check):
    for seed in range(60):
        check(seed)


@pytest.mark.parametrize(
    "lines",
    [
        '{"a":"x"}{"a":"y","b":\n{"c":1}}',
        '{"a":"x"}\f',
        '\u00a0{"a":"x"}',
        r'{"a":"\x","a":"y"}',
    ],
)
def test_a_line_that_is_no_json_is_refused(save, lines):
    with pytest.raises(raymr.InputError, match="line 2"):
        raymr.read_table(save('{"a":"z"}\n' + lines, "in.jsonl")).collect()


@pytest.mark.parametrize("text", ["10²", "①", "nan(1)"])
def test_what_only_looks_like_a_number_is_refused(save, text):
    with pytest.raises(raymr.InputError, match="line 3"):
        raymr.read_table(save(f"n\n1\n{text}\n"), header=True, types={"n": float}).collect()


@pytest.mark.parametrize("further_rows", [0, 2, 30_000])
def test_a_first_row_with_an_unclosed_quote_is_not_dropped(save, further_rows):
    path = save('"a,b\n' + "c,d\n" * further_rows)
    with pytest.raises(raymr.InputError, match=r"line 1.*opens a quote"):
        raymr.read_table(path, delimiter=",", header=False).collect()
