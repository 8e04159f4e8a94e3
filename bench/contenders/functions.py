"""Functions as users write them. raymr and the plain loop run the very same ones."""

import json
import re
import zlib
from collections.abc import Iterator

LOG_LINE = re.compile(
    r'(?P<client>[\d.]+) - - \[.*?\] "[A-Z]+ \S+ \S+" (?P<status>\d{3}) (?P<size>\d+)'
)


def word_pairs(line: str) -> Iterator[tuple[tuple[str, str], int]]:
    words = line.split()
    for position in range(1, len(words)):
        yield (words[position - 1], words[position]), 1


def traffic_of_page(line: str) -> Iterator[tuple[str, int]]:
    parts = line.split(" ")
    if len(parts) < 10:
        return
    if parts[8].startswith("2"):
        yield parts[6], int(parts[9])


def traffic_of_client(line: str) -> Iterator[tuple[str, int]]:
    request = LOG_LINE.match(line)
    if request is not None and int(request["status"]) < 400:
        yield request["client"], int(request["size"])


def large_sale(line: str) -> Iterator[tuple[str, int]]:
    sale = json.loads(line)
    if sale.get("amount", 0) >= 2500:
        yield sale["page"], sale["amount"]


def spending(line: str) -> Iterator[tuple[int, int]]:
    fields = line.split(",")
    if fields[0] != "user":
        yield int(fields[0]), int(fields[3])


def visit(line: str) -> Iterator[tuple[str, str]]:
    user, page, _ = line.split(",", 2)
    if user != "user":
        yield page, user


def checksum_bucket(line: str) -> Iterator[tuple[int, int]]:
    """raymr does not know this library, so the function runs as Python."""
    yield zlib.crc32(line.rstrip().encode()) % 50_000, 1
