"""Running a program over lines, by Hadoop Streaming's protocol."""

import os
import re
import selectors
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from raymr.engine.context import current
from raymr.engine.errors import InputError, UserCodeError
from raymr.engine.settings import KB, MB
from raymr.io.text.blocks import MAX_LINE_BYTES
from raymr.terminal import printable

BLOCK_BYTES = 1 * MB
PIPE_BYTES = 64 * KB
TAIL_LINES, TAIL_LINE_BYTES = 20, 2 * KB
COUNTER = re.compile(rb"reporter:counter:([^,]*),(.*),\s*([+-]?\d+)\s*")


@dataclass(frozen=True)
class Program:
    """A shell command. With `files`, it runs in a folder of its own that holds them."""

    role: str
    command: str
    files: dict[str, bytes]
    environment: dict[str, str]
    folder: str  # the driver's

    def run(self, blocks: Iterable[Any], **variables: str) -> Iterator[bytes]:
        """Its output, in blocks of whole lines that do not depend on timing."""
        with ExitStack() as stack:
            process = stack.enter_context(self._start(stack, variables))
            stack.callback(_end, process)
            errors = Errors()
            yield from self._whole_lines(_exchange(process, iter(blocks), errors))
            errors.add(b"\n")
            if status := process.wait():
                ending = (
                    f"was ended by signal {-status}"
                    if status < 0
                    else f"exited with status {status}"
                )
                raise UserCodeError(
                    f"The {self.role} `{self.command}` {ending} on {current().place}.{errors}"
                )
            if errors.tail:
                print(
                    printable(f"The {self.role} `{self.command}` succeeded.{errors}"),
                    file=sys.stderr,
                )

    def _start(self, stack: ExitStack, variables: dict[str, str]) -> "subprocess.Popen[bytes]":
        folder, environment = self.folder, os.environ | variables | self.environment
        if self.files or not os.path.isdir(folder):
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="raymr-program-"))
            environment["PATH"] = os.pathsep.join([folder, environment.get("PATH", os.defpath)])
            for name, content in self.files.items():
                Path(folder, name).write_bytes(content)
                Path(folder, name).chmod(0o700)
        pipes: dict[str, Any] = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(
            self.command, shell=True, cwd=folder, env=environment, bufsize=0, **pipes
        )

    def _whole_lines(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        held = bytearray()
        for piece in pieces:
            searched = max(len(held), BLOCK_BYTES)
            held += piece
            if end := held.find(b"\n", searched) + 1:
                yield bytes(held[:end])
                del held[:end]
            elif len(held) > BLOCK_BYTES + MAX_LINE_BYTES:
                raise InputError(f"The {self.role} `{self.command}` printed a line over 64 MB.")
        if held:
            yield bytes(held)


class Errors:
    """A program's stderr: counters go to the tally, and the last other lines are kept."""

    def __init__(self) -> None:
        self.tail: deque[bytes] = deque(maxlen=TAIL_LINES)
        self.rest = b""

    def add(self, data: bytes) -> None:
        *lines, rest = (self.rest + data).split(b"\n")
        self.rest = rest[-TAIL_LINE_BYTES:]
        for line in lines:
            if match := COUNTER.fullmatch(line):
                name = b".".join(match.group(1, 2)).decode(errors="replace")
                current().tally.counters[name] += int(match[3])
            elif line and not line.startswith(b"reporter:status:"):
                self.tail.append(line[-TAIL_LINE_BYTES:])

    def __str__(self) -> str:
        text = b"\n".join(self.tail).decode(errors="replace")
        return f" The end of its stderr:\n{text}" if text else ""


def _exchange(process: Any, blocks: Iterator[Any], errors: Errors) -> Iterator[bytes]:
    """Serve whichever pipe is ready, so that a full one never blocks the others."""
    os.set_blocking(process.stdin.fileno(), False)
    unsent = memoryview(b"")
    with selectors.DefaultSelector() as ready:
        ready.register(process.stdin, selectors.EVENT_WRITE)
        ready.register(process.stdout, selectors.EVENT_READ)
        ready.register(process.stderr, selectors.EVENT_READ)
        while ready.get_map():
            pipes: list[Any] = [key.fileobj for key, _ in ready.select()]
            for pipe in pipes:
                if pipe is process.stdin:
                    unsent = unsent or memoryview(next(filter(len, blocks), b""))
                    more = bool(unsent)
                    try:
                        unsent = unsent[process.stdin.write(unsent) or 0 :]
                    except BrokenPipeError:  # it has seen enough, as `head` may
                        more = False
                elif more := bool(data := pipe.read(PIPE_BYTES)):
                    if pipe is process.stdout:
                        yield data
                    else:
                        errors.add(data)
                if not more:
                    ready.unregister(pipe)
                    pipe.close()
    deque(blocks, maxlen=0)  # the steps before still count their records and check their input


def _end(process: "subprocess.Popen[bytes]") -> None:
    """End a program that is no longer wanted, and whatever it started."""
    if process.poll() is None:
        import psutil

        with suppress(psutil.NoSuchProcess):
            for own in [*psutil.Process(process.pid).children(recursive=True), process]:
                own.send_signal(signal.SIGKILL)
