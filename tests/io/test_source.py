import subprocess
from pathlib import Path

import pytest

import raymr
from raymr.io.options import TextOptions
from raymr.io.source import Inputs
from tests.support import RAYMR


def test_stdin():
    done = subprocess.run([*RAYMR, "topk", "-"], input=b"b\na\nb", capture_output=True)
    assert done.stdout == b"b\t2\na\t1\n"


@pytest.mark.parametrize("paths", [[], "", ["a", ""], ["a", 1], None, b"a"])
def test_what_is_no_path_is_refused(paths):
    with pytest.raises(raymr.InputError, match="Expected a path"):
        Inputs(paths, TextOptions())


def test_paths_are_looked_up_anew_and_keep_their_order(save):
    inputs = Inputs(iter([Path(save("", "z")), "d"]), TextOptions())
    save("", "d/b")
    assert [file.name for file in inputs.files()] == ["z", "d/b"]
    save("", "d/a")
    assert [file.name for file in inputs.files()] == ["z", "d/a", "d/b"]


@pytest.mark.parametrize("encoding", ["UTF8", "utf_8", "utf-8-sig"])
def test_any_spelling_of_utf_8_leaves_a_file_splittable(save, encoding):
    assert Inputs(save("a"), TextOptions(encoding=encoding)).files()[0].splittable
