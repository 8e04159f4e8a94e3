"""Checking JSON texts of any depth, and finding their values without making Python objects."""

from typing import NamedTuple

import numpy as np

from raymr.columns.texts import Texts
from raymr.io.text.json_tokens import (
    ABSENT,
    ARRAY,
    BACKSLASH,
    COLON,
    COMMA,
    ESCAPED,
    OBJECT,
    QUOTE,
    TEXT,
    after_spaces,
    bare_value,
    text_end,
)
from raymr.kernels.compiled import Array, Out, helper, kernel

U = np.uint64
# A node's fields. `AFTER` is the node that follows its last descendant. A text's span, and so a
# member's name, leaves out the quotes.
KIND, START, END, AFTER, NAME_START, NAME_END = range(6)
OPEN_OBJECT, OPEN_ARRAY, SMALL_U = b"{[u"
TO_CLOSING = 2  # added to either opening bracket
SHORT_ESCAPES = tuple(b'"\\/bfnrt')
# Python has limits for both, which programs can lower.
MAX_DEPTH, MAX_NUMBER_BYTES = 32, 600
UNUSUAL = -1


class Tape(NamedTuple):
    """A node for each value in `data`, with an object or an array before its members."""

    data: Array
    nodes: Array

    def field(self, field: int, numbers: Array) -> Array:
        """That of each of these nodes. One index is twice as fast as two."""
        return self.nodes.ravel().take(numbers * self.nodes.shape[1] + field).astype(np.int64)

    def spans(self, numbers: Array) -> Texts:
        return Texts(self.data, self.field(START, numbers), self.field(END, numbers))


def scan(texts: Texts) -> tuple[Tape, Array]:
    """The tape, and each text's first node. That is `UNUSUAL` unless the text is a valid object or
    array, with no escape in a name and no white space but spaces.
    """
    width = np.int32 if len(texts.data) < 2**31 else np.int64
    # Only what is used takes memory. The last bracket of a text may leave its nodes unclosed.
    nodes = np.empty((texts.text_bytes // 2 + MAX_DEPTH + 1, NAME_END + 1), width)
    roots = np.empty(len(texts), np.int64)
    count = _scan(*texts.spans, nodes, roots, np.empty(MAX_DEPTH, np.int64))
    return Tape(texts.data, nodes[:count]), roots


@helper
def _is_hex(byte: int) -> bool:
    return 48 <= byte <= 57 or 97 <= byte | 32 <= 102


@helper
def _has_valid_escapes(data: Array, at: int, end: int) -> bool:
    while at < end:
        if data[U(at)] != BACKSLASH:
            at += 1
        elif data[U(at + 1)] in SHORT_ESCAPES:
            at += 2
        elif data[U(at + 1)] == SMALL_U:
            for digit in range(at + 2, at + 6):
                if not _is_hex(data[U(digit)]):
                    return False
            at += 6
        else:
            return False
    return True


@helper
def _read_name(data: Array, at: int, end: int, nodes: Array, node: int) -> int:
    """Where the member's value starts, or `end` after a fault."""
    if data[U(at)] != QUOTE:
        return end
    stop, kind = text_end(data, at + 1, end)
    if kind != TEXT:
        return end
    nodes[U(node), NAME_START], nodes[U(node), NAME_END] = at + 1, stop
    at = after_spaces(data, stop + 1)
    return after_spaces(data, at + 1) if data[U(at)] == COLON else end


@helper
def _read_single(data: Array, at: int, end: int, nodes: Array, node: int) -> int:
    """Where the value ends, or `end` after a fault."""
    is_quoted = data[U(at)] == QUOTE
    stop, kind = text_end(data, at + 1, end) if is_quoted else bare_value(data, at)
    if kind == ABSENT or (not is_quoted and stop - at > MAX_NUMBER_BYTES):
        return end
    if kind == ESCAPED and not _has_valid_escapes(data, at + 1, stop):
        return end
    nodes[U(node), KIND], nodes[U(node), AFTER] = kind, node + 1
    nodes[U(node), START], nodes[U(node), END] = at + is_quoted, stop
    return after_spaces(data, stop + is_quoted)


@helper
def _read_text(data: Array, at: int, end: int, nodes: Array, count: int, around: Array) -> int:
    """The new number of nodes, or `UNUSUAL`. `around` is a stack of the nodes that are open."""
    depth = 0
    while True:
        if depth and nodes[U(around[depth - 1]), KIND] == OBJECT:
            at = _read_name(data, at, end, nodes, count)
        if at >= end or depth == MAX_DEPTH:
            return UNUSUAL
        node, first = count, data[U(at)]
        count += 1
        if first == OPEN_OBJECT or first == OPEN_ARRAY:
            nodes[U(node), KIND] = OBJECT if first == OPEN_OBJECT else ARRAY
            nodes[U(node), START], around[depth] = at, node
            at, depth = after_spaces(data, at + 1), depth + 1
            if data[U(at)] != first + TO_CLOSING:
                continue
        else:
            at = _read_single(data, at, end, nodes, node)
        while at < end and data[U(at)] == data[U(nodes[U(around[depth - 1]), START])] + TO_CLOSING:
            depth -= 1
            nodes[U(around[depth]), END], nodes[U(around[depth]), AFTER] = at + 1, count
            if not depth or at + 1 == end:
                return count if not depth and at + 1 == end else UNUSUAL
            at = after_spaces(data, at + 1)
        if at >= end or data[U(at)] != COMMA:
            return UNUSUAL
        at = after_spaces(data, at + 1)


@kernel
def _scan(data: Array, starts: Array, ends: Array, nodes: Out, roots: Out, around: Out) -> int:
    count = 0
    for row in range(len(starts)):
        start, end, after = starts[row], ends[row], UNUSUAL
        opens = end - start > 1 and data[U(start)] | 32 == OPEN_OBJECT
        if opens and data[U(end - 1)] == data[U(start)] + TO_CLOSING:
            after = _read_text(data, start, end, nodes, count, around)
        roots[row] = UNUSUAL if after == UNUSUAL else count
        count = max(count, after)
    return count
