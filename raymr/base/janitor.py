"""Clearing up after a process, even if that is killed."""

import subprocess
import tempfile
import weakref
from typing import Self

# Try twice: the first `rm` fails if an actor is still writing a file into the folder.
REMOVE = 'rm -rf "$0" 2>/dev/null || { sleep 1; rm -rf "$0"; }'


class Janitor:
    """Runs a shell script when it is closed or dropped, or when this process ends in any way.

    It waits in a process group of its own, which Ctrl-C does not reach. In an actor it has to be
    an `orphan` too, since Ray kills an actor's children.
    """

    def __init__(self, script: str, *arguments: str, orphan: bool = False) -> None:
        script = f"exec 3<&0; {{ trap '' HUP TERM; read _ <&3; {script}; }}"
        if orphan:
            script += " &"
        self._process = subprocess.Popen(
            ["sh", "-c", script, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
        )
        self.group = self._process.pid
        self.close = weakref.finalize(self, self._process.communicate, b"\n")

    def dismiss(self) -> None:
        """End it, since there is nothing left for its script to do."""
        self.close.detach()
        with self._process:
            self._process.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class TemporaryFolder(Janitor):
    def __init__(self, prefix: str, parent: str | None = None, orphan: bool = False) -> None:
        self.path = tempfile.mkdtemp(prefix=prefix, dir=parent)
        super().__init__(REMOVE, self.path, orphan=orphan)
