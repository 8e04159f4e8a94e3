"""Clearing up after a process, even if that is killed."""

import subprocess
import tempfile
import weakref
from typing import Self

# An actor may just be adding a last file.
REMOVE = 'rm -rf "$0" 2>/dev/null || { sleep 1; rm -rf "$0"; }'


class Janitor:
    """Runs a shell script when it is closed or dropped, or when this process ends in any way.

    It waits in a process group of its own, which Ctrl-C does not reach.
    """

    def __init__(self, script: str, *arguments: str) -> None:
        command = ["sh", "-c", f"trap '' HUP TERM; read _; {script}", *arguments]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0)
        self.group = process.pid
        self.close = weakref.finalize(self, process.communicate, b"\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class TemporaryFolder(Janitor):
    def __init__(self, prefix: str, parent: str | None = None) -> None:
        self.path = tempfile.mkdtemp(prefix=prefix, dir=parent)
        super().__init__(REMOVE, self.path)
