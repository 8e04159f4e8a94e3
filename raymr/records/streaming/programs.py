"""Running a program over lines, by Hadoop Streaming's protocol."""

import errno
import math
import os
import re
import selectors
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from raymr.base.errors import InputError, UserCodeError
from raymr.base.janitor import Janitor, TemporaryFolder
from raymr.base.units import KB, MB
from raymr.engine.context import current
from raymr.io.text.blocks import MAX_LINE_BYTES
from raymr.terminal import printable

BLOCK_BYTES = 1 * MB
PIPE_BYTES = 64 * KB
TAIL_LINES, TAIL_LINE_BYTES = 20, 2 * KB
COUNTER = re.compile(rb"reporter:counter:([^,]*),(.*),\s*([+-]?\d+)\s*")
# A pipeline has its last command's status, so only the shell's complaint tells of the others.
NOT_FOUND = re.compile(
    rb"(\S*/)?((ba|da|k|z)?sh|env): .*: "
    rb"((command )?not found|No such file or directory|Permission denied)"
)
POLL_SECONDS = 0.05
# More than it takes to empty a pipe. What comes after that is from a child that never stops.
LAST_READS = 64
WORD = re.compile(r"""'([^']*)'?|"([^"]*)"?|([^ '"]+)""")
SHELL_OPERATOR = re.compile(r"[|;<>]|&&")


def hadoop_words(command: str) -> tuple[str, ...] | None:
    """As Hadoop cuts a command: at spaces and at quotes. None for one that needs a shell."""
    words = WORD.findall(command)
    if any(SHELL_OPERATOR.search(re.sub(r"\\.", " ", bare)) for _, _, bare in words):
        return None
    return tuple(filter(None, map("".join, words)))


@dataclass(frozen=True)
class Program:
    """With `files`, it runs in a folder of its own that holds them."""

    role: str
    command: str
    words: tuple[str, ...] | None  # None if a shell runs the command
    files: dict[str, bytes]
    environment: dict[str, str]
    folder: str  # the driver's
    may_fail: bool

    def run(
        self, blocks: Iterable[Any], variables: dict[str, str], counted: bool = True
    ) -> Iterator[bytes]:
        """Its output, in blocks of whole lines that do not depend on timing."""
        with ExitStack() as stack:
            # Whatever the program starts is in the janitor's process group, and ends with it.
            janitor, errors = Janitor("kill -KILL 0", orphan=True), Errors(counted)
            process = stack.enter_context(self._start(stack, variables, janitor.group))
            stack.enter_context(janitor)  # it has to close first, or the process is waited for
            yield from self._whole_lines(_exchange(process, iter(blocks), errors))
            errors.add(b"\n")
            if ending := self._failure(process.wait(), errors):
                raise UserCodeError(
                    f"The {self.role} `{self.command}` {ending} on {current().place}.{errors}"
                )
            if errors.tail:
                print(
                    printable(f"The {self.role} `{self.command}` succeeded.{errors}"),
                    file=sys.stderr,
                )

    def _failure(self, status: int, errors: "Errors") -> str | None:
        if status < 0:
            return f"was ended by signal {-status}"
        if status and not self.may_fail:
            return f"exited with status {status}"
        lacking = errors.lacks_a_command and "|" in self.command
        return "has a command that was not found" if lacking else None

    def _start(self, stack: ExitStack, variables: dict[str, str], group: int) -> Any:
        folder, environment = self.folder, os.environ | variables | self.environment
        if self.files or not os.path.isdir(folder):
            folder = stack.enter_context(TemporaryFolder("raymr-program-", orphan=True)).path
            environment["PATH"] = os.pathsep.join([folder, environment.get("PATH", os.defpath)])
            for name, content in self.files.items():
                (copy := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
                copy.chmod(0o700)
        pipes: dict[str, Any] = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        start = partial(
            subprocess.Popen, cwd=folder, env=environment, bufsize=0, process_group=group, **pipes
        )
        if self.words is None:
            return start(self.command, shell=True)
        name, *arguments = self.words
        places = os.pathsep.join([folder, environment.get("PATH", os.defpath)])
        path = os.path.join(folder, name) if "/" in name else shutil.which(name, path=places)
        try:
            return start([name, *arguments], executable=path)
        except OSError as error:
            if error.errno == errno.ENOEXEC:  # Java, too, gives a script without #! to the shell
                return start(["/bin/sh", path, *arguments])
            reason = "not found" if error.errno == errno.ENOENT else error.strerror
            raise UserCodeError(
                f"The {self.role} `{self.command}` cannot start on {current().place}: "
                f"{name}: {reason}. Ship a script with -file, and check its #! line. "
                f"Hadoop's -{self.role} has no shell; for a shell command, use --{self.role}."
            ) from None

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

    def __init__(self, counted: bool = True) -> None:
        self.counted = counted
        self.tail: deque[bytes] = deque(maxlen=TAIL_LINES)
        self.rest, self.lacks_a_command = b"", False

    def add(self, data: bytes) -> None:
        *lines, rest = (self.rest + data).split(b"\n")
        self.rest = rest[-TAIL_LINE_BYTES:]
        for line in lines:
            if match := COUNTER.fullmatch(line):
                name = b".".join(match.group(1, 2)).decode(errors="replace")
                if self.counted:
                    current().tally.counters[name] += int(match[3])
            elif line and not line.startswith(b"reporter:status:"):
                self.tail.append(line[-TAIL_LINE_BYTES:])
                self.lacks_a_command |= bool(NOT_FOUND.fullmatch(line))

    def __str__(self) -> str:
        text = b"\n".join(self.tail).decode(errors="replace")
        return f" The end of its stderr:\n{text}" if text else ""


def _exchange(process: Any, blocks: Iterator[Any], errors: Errors) -> Iterator[bytes]:
    """Serve whichever pipe is ready, so that a full one never blocks the others.

    Children of the program may hold its pipes open, so its own end counts, and not theirs.
    """
    os.set_blocking(process.stdin.fileno(), False)
    unsent = memoryview(b"")
    with selectors.DefaultSelector() as ready:
        ready.register(process.stdin, selectors.EVENT_WRITE)
        ready.register(process.stdout, selectors.EVENT_READ)
        ready.register(process.stderr, selectors.EVENT_READ)
        left = math.inf  # reads, once it has ended
        while ready.get_map() and left:
            current().stop_if_cancelled()
            left = left - 1 if process.poll() is None or left < math.inf else LAST_READS
            pipes: list[Any] = [key.fileobj for key, _ in ready.select(POLL_SECONDS)]
            left = left if pipes or left == math.inf else 0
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
