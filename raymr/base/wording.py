"""Messages are written with the command line's flags. In Python they name the arguments."""

import re
from contextvars import ContextVar

on_command_line = ContextVar("on_command_line", default=False)

SWITCHES = "dense", "header", "overwrite", "sum-duplicates", "undirected"
OPPOSITES = {"no-header": "header=False", "no-quotes": "quote=None"}
QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`)"""
NUMBER, SIZES = r"\d+|N", r"M N L"
TEXT = r"\w(?:,\w)+|edges|lists|cells|grid|float64|utf-16|HOST:6379"
FLAG = re.compile(
    rf"{QUOTED}|(?<![^ (])(?:--(?!working-dir)([a-z]+(?:-[a-z]+)*)|-(k))(?![\w/-]|\.\w)"
    rf"(?: (?:({TEXT})|({SIZES})|({NUMBER}))\b)?"
)


def worded(message: str) -> str:
    return message if on_command_line.get() else as_in_python(message)


def as_in_python(message: str) -> str:
    """Users' text is left alone. It stands in quotes, or below the first line."""
    first, line_end, rest = message.partition("\n")
    return FLAG.sub(_as_argument, first) + line_end + rest


def _as_argument(match: re.Match[str]) -> str:
    long, short, text, sizes, number = match.groups()
    if not (flag := long or short):
        return match[0]
    value = (
        (text and repr(text)) or (sizes and "(M, N, L)") or number or "True" * (flag in SWITCHES)
    )
    return OPPOSITES.get(flag) or f"{flag.replace('-', '_')}={value}"
