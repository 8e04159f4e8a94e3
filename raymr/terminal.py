"""Stdout, and keeping users' text from steering their terminal."""

import os
import re
import sys
from contextlib import AbstractContextManager, redirect_stdout

from raymr.base.errors import RunError
from raymr.base.secrets import without_secrets

CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def others_off_stdout() -> AbstractContextManager[object]:
    """Stdout is for results. What Ray or a user's function prints goes to stderr meanwhile."""
    return redirect_stdout(sys.stderr)


def show(text: str) -> None:
    Stdout().write(f"{without_secrets(text)}\n".encode(errors="surrogateescape"))


class Stdout:
    """The real one, for whole lines. Pipes and files get the exact bytes."""

    def write(self, data: bytes | memoryview) -> None:
        if os.isatty(1):
            data = printable(bytes(data).decode(errors="backslashreplace")).encode()
        try:
            with open(1, "wb", closefd=False) as stream:
                stream.write(data)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise RunError(f"Cannot print the result: {error.strerror}.") from None
