"""Keeping users' text from steering their terminal."""

import re
import sys
from typing import Any

CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


class Stdout:
    """A binary stream of whole lines. Pipes and files get the exact bytes."""

    def write(self, data: Any) -> None:
        if sys.stdout.isatty():
            data = printable(bytes(data).decode(errors="backslashreplace")).encode()
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
