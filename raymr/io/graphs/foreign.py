"""Formats for graphs that raymr does not read, and that would pass for edges or lists."""

import re
from collections.abc import Callable
from itertools import chain, product

import numpy as np
from numpy.typing import ArrayLike

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.io.graphs.options import EITHER_LAYOUT
from raymr.io.tables.json_lines import SUFFIXES as JSON_SUFFIXES
from raymr.io.text.head import HEAD_ROWS, Head
from raymr.io.text.numerals import MINUS_SIGN, is_count, is_float

Test = Callable[[Head, str], object]


def _matching(pattern: str) -> Test:
    return lambda _, text: re.match(pattern, text, re.IGNORECASE)


def _is_metis(head: Head, text: str) -> bool:
    """A line with the numbers of nodes and edges, then each node's neighbours, with no owner."""
    lines = [line.split() for line in text.splitlines() if not line.startswith("%")]
    if len(lines) < 3 or not 2 <= len(lines[0]) <= 4 or not all(map(is_count, chain(*lines))):
        return False
    nodes, edges, *more = map(int, lines[0])
    rows = [list(map(int, line)) for line in lines[1:]]
    # Three digits say whether a row starts with a size and weights, and whether edges have weights.
    digits = f"{more[0] if more else 0:03}"[-3:]
    has_size, has_weights, has_edge_weights = (digit == "1" for digit in digits)
    skipped = 1 if has_size else 0
    if has_weights:
        skipped += more[1] if len(more) > 1 else 1
    step = 2 if has_edge_weights else 1
    lists = {node: set(row[skipped::step]) for node, row in enumerate(rows, 1)}
    ends = [(node, other) for node, neighbours in lists.items() for other in neighbours]
    if not all(0 < b <= nodes and a != b and a in lists.get(b, {a}) for a, b in ends):
        return False
    if head.whole:
        return len(ends) == 2 * edges > 0
    ragged = len(set(map(len, rows))) > 1 and len({row[0] for row in rows if row}) < len(rows)
    return ragged or head.file.suffix in (".graph", ".metis") or any(b in lists for _, b in ends)


def _is_matrix(head: Head, text: str) -> bool:
    """It may have a line with its size or its columns' names, and a label before each row."""
    lines = [line for line in text.splitlines()[:HEAD_ROWS] if line.strip() and line[0] not in "#%"]
    rows = [re.split(r"[\s,;|]+", line.strip(" \t[],;")) for line in lines]
    whole = head.whole and len(lines) < HEAD_ROWS
    for top, left in product((0, 1), repeat=2):
        cells = [row[left:] for row in rows[top:]]
        if len(set(map(len, cells))) == 1 and all(map(is_float, chain(*cells))):
            numbers = [[float(word.replace(MINUS_SIGN, "-")) for word in row] for row in cells]
            labels_differ = not left or len({row[0] for row in rows[top:]}) == len(cells)
            if labels_differ and looks_like_adjacency(numbers, whole):
                return True
    return False


def looks_like_adjacency(rows: ArrayLike, whole: bool) -> bool:
    """Unless they are `whole`, these are the first rows. Three weighted edges are a square too."""
    values = np.asarray(rows)
    height, width = values.shape
    if min(height, width) < 3 or not (height == width or (height < width and not whole)):
        return False
    square = values[:, :height]
    is_symmetric = width > 3 and (square == square.T).all()
    return bool(not square.diagonal().any() or is_symmetric or np.isin(values, (0, 1)).all())


def _is_json(head: Head, text: str) -> bool:
    """Only `[1, 2]` on each line is an edge as it stands."""
    if head.file.suffix in JSON_SUFFIXES:
        return not re.fullmatch(r"(\s*\[\s*\d+\s*,\s*\d+\s*\])*\s*", text)
    return bool(re.match(r"""\{\s*(["']|\d+\s*:)|\[\s*[{"]|\[[^\]\[]*\[""", text))


FORMATS: dict[str, Test] = {
    "in Pajek's format": _matching(r"\*(vertices|network)\b"),
    "in the DIMACS format": _matching(r"(c\b.*\s+)*p\s+[a-z]+\s+\d+\s+\d+\s*\n"),
    "in GML": _matching(r"((creator|version)\s.*\s+)*graph\s*\["),
    "in GraphML or other XML": _matching(r"<(\?xml|graphml|gexf)\b"),
    "in the DOT language": _matching(
        r"((//|#).*\s+|/\*[^/]*\*/\s*)*(strict\s+)?(di)?graph\b[^\n{]*\s*\{"
    ),
    "in JSON": _is_json,
    "a multiline adjacency list": _matching(r"(\S+ 0\s+)*\S+ \d+\r?\n\S+ \{"),
    "in the METIS format": _is_metis,
    "an adjacency matrix": _is_matrix,
    "Matrix Market without its banner, so its size line would become an edge": (
        lambda head, _: head.file.suffix == ".mtx"
    ),
}


def refuse_foreign(head: Head) -> None:
    if re.match(r"\s*%\s*bip\b", head.above):
        raise InputError(
            f"{head.file.name} is marked `% bip`, so its two sides are different nodes with the "
            "same ids. Give one side's ids a prefix. To merge the sides, pass ",
            Flag("layout", "edges"),
            ".",
        )
    text = bytes(head.block.text).decode(errors="replace").lstrip(" \t")
    for name, test in FORMATS.items():
        if text and test(head, text):
            raise InputError(
                f"{head.file.name} seems to be {name}. Save the graph as edges, one a line. "
                "If it is edges or lists already, pass ",
                EITHER_LAYOUT,
                ".",
            )
