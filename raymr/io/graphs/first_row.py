"""Whether a graph's first row is a header. Unlike a table's, it usually is not."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from raymr.base.errors import InputError
from raymr.base.units import MB
from raymr.io.graphs.columns import NAME_THE_ENDS, known_columns
from raymr.io.graphs.options import EdgeOptions
from raymr.io.storage.files import File
from raymr.io.text.blocks import BLOCK_BYTES, first_blocks
from raymr.io.text.head import Head, Row, find_column
from raymr.io.text.header import Verdict
from raymr.io.text.layout import Layout
from raymr.io.text.numerals import Kind, is_number
from raymr.io.text.rows import Dialect
from raymr.io.text.sniffer import Sniffed, Sniffer

# So much of the input is searched for the first row's names before the run stops.
MAX_SEARCHED_BYTES = 256 * MB
ADDRESS = re.compile("://|@")
EDGE = "an edge like the others"


@dataclass(frozen=True)
class FirstRow:
    sniffed: Sniffed
    is_header: bool
    lines_below: list[str]  # below whatever may be a title

    @cached_property
    def table(self) -> Layout:
        return self.sniffed.layout(self.is_header)

    @property
    def data(self) -> list[Row]:
        return self.sniffed.data(self.is_header)

    @property
    def is_stranger(self) -> bool:
        """Whether its names are in no other row of the head, while most rows' names are."""
        top, *others = [set(filter(None, row.fields)) for row in self.data] or [set()]
        if (
            self.is_header
            or len(top) < max(2, len(self.sniffed.top.filled))
            or any(is_number(name) or ADDRESS.search(name) for name in top)
        ):
            return False
        counts = Counter(name for row in others for name in row if not is_number(name))
        stems = {name.rstrip("0123456789") for name in counts}  # `n0` is one of `n1` and `n2`
        if any(name in counts or name.rstrip("0123456789") in stems for name in top):
            return False
        return 2 * sum(any(counts[name] > 1 for name in row) for row in others) > len(others)

    def require_elsewhere(self, files: Iterable[File]) -> None:
        """Stop unless a line of the input, other than a copy of this one, has one of its names."""
        line = self.lines_below[0].encode()
        names = [re.escape(name.encode()) for name in self.sniffed.top.filled if name]
        # The name comes before the look behind it, so that `re` can search for it quickly.
        patterns = [rb"%b(?<!\w%b)(?!\w)" % (name, name) for name in names]
        searched = 0
        for block in (block for file in files for block in first_blocks(file, BLOCK_BYTES)):
            text = bytes(block.text).replace(line, b"")
            if any(re.search(pattern, text) for pattern in patterns):
                return
            searched += block.size
            if searched > MAX_SEARCHED_BYTES:
                break
        self.sniffed.ask_about_header(EDGE)


def read_first_row(head: Head, options: EdgeOptions, dialect: Dialect | None = None) -> FirstRow:
    wanted = [name for name in options.wanted_columns if not name.isdecimal()]
    is_wanted = partial(_has_all, wanted) if wanted else known_columns
    sniffer = Sniffer(head, options, is_wanted, by_hand=True, comments=options.comments)
    sniffed = sniffer.read(dialect) if dialect else sniffer.sniff()
    is_certain = bool(options.header or wanted)
    if options.header is False or (not is_certain and _is_everyday_edge(sniffed)):
        sniffer = replace(sniffer, is_wanted=None)
        sniffed = sniffer.read(dialect) if dialect else sniffer.sniff()
    if not sniffed.rows:
        return FirstRow(sniffed, False, [])
    is_header = options.header is not False and (is_certain or _is_header(sniffed))
    start = (sniffed.data(is_header) or sniffed.rows[-1:])[0].offset
    lines = [line.fields[0] for line in head.lines(options.comments) if line.offset >= start]
    are_numbered = sniffed.kinds[:2] == [Kind.NUMBER, Kind.NUMBER]
    if options.header is False or not (is_header or are_numbered):
        sniffed = sniffed.without_titles()  # they may be owners of empty lists
    elif not is_certain and any(
        _looks_like_edge(row, sniffed) for row in sniffed.rows[: sniffed.titles]
    ):
        sniffed.ask_about_header(EDGE)
    if is_header and not options.wanted_columns:
        _refuse_adjacency_matrix(sniffed)
    return FirstRow(sniffed, is_header, lines or [""])


def _has_all(wanted: list[str], names: list[str]) -> bool:
    return all(find_column(name, names) is not None for name in wanted)


def _is_everyday_edge(sniffed: Sniffed) -> bool:
    """`user1 user2` and `u v` are names of columns, but of nodes too."""
    if not sniffed.has_wanted_names:
        return False
    names = sniffed.top.filled
    are_letters = max(map(len, names)) == 1
    if are_letters and not sniffed.titles and _are_nodes(sniffed):
        sniffed.ask_about_header(EDGE)
    are_numbered = all(re.fullmatch(r"\w+(\d|[AB])", name) for name in names[:2])
    return (are_numbered and _are_nodes(sniffed)) or (are_letters and sniffed.titles > 0)


def _are_nodes(sniffed: Sniffed) -> bool:
    """Whether another row has one of the top row's names."""
    others = " ".join(
        " ".join(row.fields) for row in sniffed.rows if row.filled != sniffed.top.filled
    )
    return not set(sniffed.top.filled).isdisjoint(re.findall(r"\w+", others))


def _is_header(sniffed: Sniffed) -> bool:
    names = sniffed.names
    has_row_numbers = len(names) > 2 and not names[0] and sniffed.kinds[:1] == [Kind.NUMBER]
    is_evident = sniffed.verdict is Verdict.HEADER and len(names) > 1 and not _are_nodes(sniffed)
    return sniffed.has_wanted_names or has_row_numbers or is_evident


def _looks_like_edge(title: Row, sniffed: Sniffed) -> bool:
    return len(title.filled) == len(sniffed.names) > 1 and all(title.fields[:2])


def _refuse_adjacency_matrix(sniffed: Sniffed) -> None:
    labels = [row.fields[0] for row in sniffed.body]
    if len(labels) > 2 and sniffed.names[1 : len(labels) + 1] == labels:
        raise InputError(
            f"{sniffed.head.place(sniffed.top)} names the columns as the rows are named, like an "
            "adjacency matrix. Save it as edges, or name an edge's ends with ",
            NAME_THE_ENDS,
            ".",
        )
