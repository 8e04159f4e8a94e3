from pathlib import Path

import pytest


def test_generate_replaces_a_file_only_when_asked(cli, save):
    command = "generate", "ints", "--rows", "3", "--distinct", "1", "-o", save("mine", "a.txt")
    assert (cli(*command)[0], Path("a.txt").read_text()) == (2, "mine")
    assert (cli(*command, "--overwrite")[0], Path("a.txt").read_text()) == (0, "0\n" * 3)


@pytest.mark.parametrize(
    ("arguments", "cause"), [([], "kind"), (["nuts"], "invalid choice"), (["ints"], "--output")]
)
def test_generate_needs_a_kind_and_an_output(cli, arguments, cause):
    status, out, err = cli("generate", *arguments)
    assert (status, out) == (2, "")
    assert cause in err
