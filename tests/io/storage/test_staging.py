import os

import pytest

import raymr
from tests.support import python, wait_until

KILLED_BETWEEN_THE_RENAMES = """
import os, psutil, raymr
rename = os.rename
def rename_and_die(source, target):
    rename(source, target)
    if target.endswith("/old"):
        janitors = psutil.Process().children() if {with_janitor} else []
        for process in [*janitors, psutil.Process()]:
            process.kill()
os.rename = rename_and_die
raymr.from_items(["new"]).write("out", overwrite=True)
"""


@pytest.mark.parametrize("with_janitor", [False, True])
def test_a_kill_while_a_result_is_replaced_loses_nothing(with_janitor):
    raymr.from_items(["old"]).write("out")
    assert python(KILLED_BETWEEN_THE_RENAMES.format(with_janitor=with_janitor)).returncode == -9
    wait_until(lambda: ("out" in os.listdir()) != with_janitor)
    assert raymr.read_lines("out").collect() == ["old"]
    wait_until(lambda: os.listdir() == ["out"])


def test_a_failed_rename_leaves_the_earlier_result(monkeypatch):
    def rename(source, target, rename=os.rename):
        if source.endswith("/new"):
            raise OSError("refused")
        rename(source, target)

    raymr.from_items(["old"]).write("out")
    monkeypatch.setattr(os, "rename", rename)
    with pytest.raises(raymr.RunError, match="refused"):
        raymr.from_items(["new"]).write("out", overwrite=True)
    assert os.listdir() == ["out"]
    assert raymr.read_lines("out").collect() == ["old"]
