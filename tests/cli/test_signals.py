import subprocess
import sys

STOPPED_IN_A_FINALIZER = """
import signal, sys, time
from raymr.cli import commands, main

class Dying:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

def run(*_):
    Dying()
    time.sleep(20)

commands.run = run
sys.argv = ["raymr", "topk"]
main.main()
"""


def test_a_signal_that_arrives_in_a_finalizer_still_stops_the_command():
    command = [sys.executable, "-c", STOPPED_IN_A_FINALIZER]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stderr == "raymr: stopped.\n"
    assert done.returncode == 130
