import os
import subprocess

import pytest

import raymr
from tests.support import RAYMR


@pytest.mark.parametrize(
    ("paths", "keys"),
    [
        ("d", "abc"),
        ("d/**/*", "abc"),
        ("d/*.txt", "a"),
        ("d/**/*.txt", "ac"),
        (["d/b.gz", "d/_hidden"], "bx"),
        ("[odd]", "o"),
    ],
)
def test_files_folders_and_globs(save, paths, keys):
    files = {"d/a.txt": "a", "d/b.gz": "b", "d/e/c.txt": "c", "d/_hidden": "x", "d/.c.txt": "x"}
    for name, text in (files | {"[odd]": "o", "d/empty": ""}).items():
        save(text, name)
    assert raymr.topk(paths).collect() == [(key, 1) for key in keys]


def test_a_link_back_to_a_folder_is_not_followed_round(save):
    save("a", "d/a")
    os.symlink(".", "d/self")
    assert raymr.topk("d").collect() == [("a", 1)]


def test_a_path_that_matches_nothing_is_an_error():
    with pytest.raises(raymr.InputError, match=r"no\*: no such file"):
        raymr.topk("no*").count()


def test_stdin():
    done = subprocess.run([*RAYMR, "topk", "-"], input=b"b\na\nb", capture_output=True)
    assert done.stdout == b"b\t2\na\t1\n"


def test_a_result_that_lost_a_part_is_refused(save):
    raymr.topk(save("a\n")).write("out")
    os.remove("out/part-00000")
    with pytest.raises(raymr.InputError, match="part-00000 is missing"):
        raymr.topk("out").count()
