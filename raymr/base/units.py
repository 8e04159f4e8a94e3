"""Sizes in bytes, from text and as text."""

import re

from raymr.base.errors import InputError

KB, MB, GB, TB = (1024**power for power in (1, 2, 3, 4))
UNITS = {"": 1, "K": KB, "M": MB, "G": GB, "T": TB}
SIZE = re.compile(r"(\d{1,19}\.?\d*(?:E1?\d)?) *([KMGT]?)(?:I?B)?")

Size = int | str


def parse_size(size: Size) -> int:
    """Bytes, from a number or from text such as `64MB`."""
    match = SIZE.fullmatch(str(size).strip().upper())
    count = int(float(match[1]) * UNITS[match[2]]) if match else 0
    if count < 1:
        raise InputError(f"{size!r} is not a size. Write it like 64MB or 2GB.")
    return count


def format_size(count: float) -> str:
    for unit in "TGMK":
        if count >= UNITS[unit]:
            return f"{count / UNITS[unit]:.1f} {unit}B"
    return f"{count:.0f} B"
