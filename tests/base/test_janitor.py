import multiprocessing
import os
import signal
import subprocess
import sys

import psutil

from raymr.base.janitor import TemporaryFolder
from raymr.engine.ray.overflow import Overflow
from tests.support import wait_until


def test_a_forked_child_does_not_hold_up_the_end(tmp_path):
    overflow = Overflow(str(tmp_path))
    with multiprocessing.get_context("fork").Pool(1):
        overflow.close()
    assert not os.listdir(tmp_path)


def test_the_folder_goes_with_a_killed_driver(tmp_path):
    code = """
import os, signal
from raymr.engine.ray.overflow import Overflow
overflow = Overflow(".")
overflow.room(0).place(0).save("chunk")
print(len(os.listdir(overflow.path)), flush=True)
os.killpg(0, signal.SIGKILL)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, start_new_session=True)
    assert done.returncode == -signal.SIGKILL
    assert done.stdout == b"1\n"
    wait_until(lambda: not os.listdir(tmp_path))


def test_a_dismissed_janitor_leaves_the_folder_and_no_process(tmp_path):
    with TemporaryFolder("kept-", str(tmp_path)) as folder:
        folder.dismiss()
        assert not psutil.pid_exists(folder.group)
    assert len(list(tmp_path.iterdir())) == 1
