"""Slow, obviously right answers in plain Python. They share no code with the jobs."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

Row = tuple[Any, ...]


def key_order(key: str) -> tuple[int, int, str]:
    if key.isascii() and key.removeprefix("-").isdigit() and len(key) <= 20:
        number = int(key)
        if str(number) == key and -(2**63) <= number < 2**63:
            return 0, number, ""
    return 1, 0, key


def topk(keys: Iterable[str], k: int = 10) -> list[Row]:
    counts = Counter(keys).items()
    return sorted(counts, key=lambda row: (-row[1], key_order(row[0])))[: k or None]
