"""What users' functions print on an actor, on its way to the driver's own streams.

Ray's forwarding drops lines that look alike, and the last ones if the driver ends soon after. So
an actor prints into files. A private Ray's driver reads them as they grow, and on a cluster their
text comes back with the outcome of each call.
"""

import faulthandler
import os
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

STDOUT, STDERR = 1, 2

Printed = dict[int, str]  # by stream


class Printout:
    """A file for each stream. With a `prefix` they have names, so two processes can open them."""

    def __init__(self, prefix: str | None) -> None:
        self.prefix = prefix
        self._files = {stream: self._open(stream) for stream in (STDOUT, STDERR)}
        self._taken = dict.fromkeys(self._files, 0)

    def _open(self, stream: int) -> IO[bytes]:
        name = f"{self.prefix}.{stream}"
        file = open(name, "a+b") if self.prefix else tempfile.TemporaryFile("a+b")  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    @contextmanager
    def capturing(self) -> Iterator[None]:
        """By descriptor, so that it holds for libraries in C and for child processes too."""
        _flush()
        originals = {stream: os.dup(stream) for stream in self._files}
        for stream, file in self._files.items():
            os.dup2(file.fileno(), stream)
        try:
            yield
        finally:
            _flush()
            for stream, original in originals.items():
                os.dup2(original, stream)
                os.close(original)

    def take(self, whole_lines: bool) -> Printed:
        """What has been printed since the last call."""
        printed = {}
        for stream, file in self._files.items():
            start = self._taken[stream]
            data = os.pread(file.fileno(), os.fstat(file.fileno()).st_size - start, start)
            if whole_lines:
                data = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]
            if data:
                self._taken[stream] += len(data)
                printed[stream] = data.decode(errors="replace")
        return printed


def keep_crashes_in_the_log() -> None:
    """An actor that crashes sends nothing back, so its last stack has to reach Ray's own log."""
    faulthandler.enable(os.dup(STDERR), all_threads=False)


def show(printed: Printed) -> None:
    for stream, text in printed.items():
        # A stream that is closed, or lacks a letter, is no reason to lose the task's outcome.
        with suppress(OSError, ValueError):
            print(text, end="", file=sys.stdout if stream == STDOUT else sys.stderr, flush=True)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
