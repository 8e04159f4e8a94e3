"""Running a program over lines, by Hadoop Streaming's protocol."""

import errno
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
from pathlib import Path
from typing import IO

from raymr.base.errors import InputError, UserCodeError
from raymr.base.janitor import Janitor, TemporaryFolder
from raymr.base.units import KB, MB
from raymr.engine.context import current
from raymr.io.text.blocks import MAX_LINE_BYTES
from raymr.terminal import printable

BLOCK_BYTES = 1 * MB
PIPE_BYTES = 64 * KB
TAIL_LINES = 20
TAIL_LINE_BYTES = 2 * KB
# A CR counts only once it is known that no LF follows it.
LINE_END = re.compile(rb"\n|\r(?=[^\n])")
COUNTER = re.compile(rb"reporter:counter:([^,]*),(.*),\s*([+-]?\d+)\s*")
# A pipeline has its last command's status, so only the shell's complaint tells of the others.
NOT_FOUND = re.compile(
    rb"(\S*/)?((ba|da|k|z)?sh|env): .*: "
    rb"((command )?not found|No such file or directory|Permission denied)"
)
POLL_SECONDS = 0.05
# Once a program has ended, this many reads empty its pipes. Any more is from a child that goes on.
LAST_READS = 64
WORD = re.compile(r"""'([^']*)'?|"([^"]*)"?|([^ '"]+)""")
SHELL_OPERATOR = re.compile(r"[|;<>]|&&")

Process = subprocess.Popen[bytes]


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
        self, blocks: Iterable[bytes], variables: dict[str, str], counted: bool = True
    ) -> Iterator[bytes]:
        """Its output, in blocks of whole lines that do not depend on timing."""
        place = current().place  # it has moved on to the next file by the time `blocks` end
        errors = Errors(counted)
        with ExitStack() as stack:
            # Whatever the program starts is in the janitor's process group, and ends with it.
            janitor = Janitor("kill -KILL 0", orphan=True)
            process = stack.enter_context(self._start(stack, variables, janitor.group))
            stack.enter_context(janitor)  # it has to close first, or the process is waited for
            yield from self._whole_lines(_exchange(process, iter(blocks), errors))
            errors.add(b"\n")
            if failure := self._failure(process.wait(), errors):
                raise UserCodeError(f"{self._title} {failure} on {place}.{errors}")
            if errors.tail:
                print(printable(f"{self._title} succeeded.{errors}"), file=sys.stderr)

    @property
    def _title(self) -> str:
        return f"The {self.role} `{self.command}`"

    def _failure(self, status: int, errors: "Errors") -> str | None:
        if status < 0:
            return f"was ended by signal {-status}"
        if status and not self.may_fail:
            return f"exited with status {status}"
        if errors.lacks_a_command and "|" in self.command:
            return "has a command that was not found"
        return None

    def _start(self, stack: ExitStack, variables: dict[str, str], group: int) -> Process:
        folder = self.folder
        environment = os.environ | variables | self.environment
        if self.files or not os.path.isdir(folder):
            folder = stack.enter_context(TemporaryFolder("raymr-program-", orphan=True)).path
            environment["PATH"] = os.pathsep.join([folder, environment.get("PATH", os.defpath)])
            for name, content in self.files.items():
                copy = Path(folder, name)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
                copy.chmod(0o700)

        def start(command: str | list[str], executable: str | None = None) -> Process:
            return subprocess.Popen(
                command,
                executable=executable,
                shell=isinstance(command, str),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                cwd=folder,
                env=environment,
                process_group=group,
            )

        if self.words is None:
            return start(self.command)
        name, *arguments = self.words
        places = os.pathsep.join([folder, environment.get("PATH", os.defpath)])
        path = os.path.join(folder, name) if "/" in name else shutil.which(name, path=places)
        try:
            return start([name, *arguments], executable=path)
        except OSError as error:
            if error.errno == errno.ENOEXEC:  # Java, too, gives a script without #! to the shell
                return start(["/bin/sh", path or name, *arguments])
            reason = "not found" if error.errno == errno.ENOENT else error.strerror
            raise UserCodeError(
                f"{self._title} cannot start on {current().place}: "
                f"{name}: {reason}. Ship a script with -file, and check its #! line. "
                f"Hadoop's -{self.role} has no shell; for a shell command, use --{self.role}."
            ) from None

    def _whole_lines(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        held = bytearray()
        for piece in pieces:
            unsearched = max(len(held) - 1, BLOCK_BYTES)  # the last byte may be a CR
            held += piece
            if line_end := LINE_END.search(held, unsearched):
                end = line_end.end()
                yield bytes(held[:end])
                del held[:end]
            elif len(held) > BLOCK_BYTES + MAX_LINE_BYTES:
                raise InputError(f"{self._title} printed a line over 64 MB.")
        if held:
            yield bytes(held)


class Errors:
    """A program's stderr: counters go to the tally, and the last other lines are kept."""

    def __init__(self, counted: bool = True) -> None:
        self.counted = counted
        self.tail: deque[bytes] = deque(maxlen=TAIL_LINES)
        self.lacks_a_command = False
        self._unfinished = b""

    def add(self, data: bytes) -> None:
        *lines, rest = (self._unfinished + data).replace(b"\r", b"\n").split(b"\n")
        self._unfinished = rest[-TAIL_LINE_BYTES:]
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


def _exchange(process: Process, blocks: Iterator[bytes], errors: Errors) -> Iterator[bytes]:
    """Send the blocks, and give the pieces of the program's output.

    Whichever pipe is ready is served, so that a full one never blocks the others.
    """
    assert process.stdin
    os.set_blocking(process.stdin.fileno(), False)
    unsent = memoryview(b"")
    with selectors.DefaultSelector() as selector:
        for pipe in _ready_pipes(process, selector):
            if pipe is process.stdin:
                unsent = unsent or memoryview(next(filter(len, blocks), b""))
                is_open = bool(unsent)
                try:
                    unsent = unsent[pipe.write(unsent) or 0 :]
                except BrokenPipeError:  # it has seen enough, as `head` may
                    is_open = False
            else:
                data = pipe.read(PIPE_BYTES)
                is_open = bool(data)
                if pipe is process.stdout:
                    yield data
                else:
                    errors.add(data)
            if not is_open:
                selector.unregister(pipe)
                pipe.close()
    deque(blocks, maxlen=0)  # the steps before still count their records and check their input


def _ready_pipes(process: Process, selector: selectors.BaseSelector) -> Iterator[IO[bytes]]:
    """Each pipe whenever it is ready, until the caller has unregistered all of them.

    Children of the program may hold its pipes open, so this also ends soon after the program does.
    """
    for pipe in process.stdin, process.stdout, process.stderr:
        assert pipe
        event = selectors.EVENT_WRITE if pipe is process.stdin else selectors.EVENT_READ
        selector.register(pipe, event, data=pipe)
    reads_left = LAST_READS
    while selector.get_map() and reads_left:
        current().stop_if_cancelled()
        has_ended = process.poll() is not None
        ready = [key.data for key, _ in selector.select(POLL_SECONDS)]
        if has_ended:
            reads_left = reads_left - 1 if ready else 0
        yield from ready
