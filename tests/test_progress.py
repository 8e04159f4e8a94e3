import os
import pty
import subprocess
import sys

from raymr import progress
from tests.support import python

SLOW = """
import time, raymr, raymr.progress
raymr.progress.QUIET_SECONDS = 0.05
def slow(n): time.sleep(0.1)
slow.__name__ = "slow\\x1b[31m"
with raymr.connect(engine="inline"):
    raymr.from_items(range(4)).apply(slow).count()
"""


def test_a_terminal_gets_a_bar_that_goes_away_and_a_pipe_gets_nothing():
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-c", SLOW], stderr=theirs, check=True)
    drawn = os.read(ours, 10_000).decode()
    os.close(ours), os.close(theirs)
    assert "%|" in drawn
    assert "apply slow" in drawn
    assert "\x1b[31m" not in drawn
    assert drawn.endswith("\r\x1b[K")
    assert "apply" not in python(SLOW).stderr


def test_a_command_without_a_terminal_gets_plain_lines(cli, save, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    errors = cli("topk", save("a\n"))[2]
    assert "1/1 tasks" in errors
    assert "\x1b" not in errors
