"""JSON. An object stays text, and only the members that a function asks for become columns."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from raymr.columns.texts import Texts
from raymr.io.text import json_tokens as tokens
from raymr.io.text.json_tape import AFTER, KIND, NAME_END, NAME_START, UNUSUAL, Tape, scan
from raymr.io.text.json_tokens import has_key
from raymr.kernels.compiled import Array, Out, kernel
from raymr.records.translate.limits import effort, take_room
from raymr.records.translate.merging import merge
from raymr.records.translate.operations import text
from raymr.records.translate.values import (
    ITEM_BYTES,
    Bools,
    Boxed,
    Constant,
    Guarded,
    Lists,
    Piece,
    Rows,
    Strs,
    Value,
)

U = np.uint64
NO_MEMBER = -1
# About so much text makes one Python object, and the objects take so many times its room.
VALUE_BYTES, OBJECT_RATIO = 8, 6


@dataclass(frozen=True, eq=False)
class Documents(Value):
    """Objects, each of which is one of the tape's `nodes`."""

    tape: Tape
    nodes: Array
    kind: ClassVar = dict

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, rows: Rows) -> "Documents":
        return Documents(self.tape, self.nodes[rows])

    def tolist(self) -> list[Any]:
        texts = Strs(self.tape.spans(self.nodes))
        effort().boxed += texts.texts.text_bytes // VALUE_BYTES
        take_room(texts.texts.text_bytes * OBJECT_RATIO)
        return json.loads(f"[{','.join(texts.tolist())}]")

    def is_like(self, other: Value) -> bool:
        return isinstance(other, Documents) and other.tape is self.tape

    def followed_by(self, others: list[Any]) -> "Documents":
        return Documents(self.tape, np.concatenate([part.nodes for part in [self, *others]]))

    def members(self, name: str) -> Array:
        wanted = Texts.from_bytes([name.encode(errors="surrogatepass")])
        found = np.empty(len(self), np.int64)
        _find_members(*self.tape, self.nodes, wanted.data, wanted.text_bytes, found)
        return found


def loads(texts: Strs) -> Guarded | None:
    tape, roots = scan(texts.for_copying())
    take_room(tape.nodes.nbytes)
    effort().spared += texts.texts.text_bytes // VALUE_BYTES
    return _values_where(tape, roots, roots != UNUSUAL)


def member(documents: Documents, name: str) -> Guarded | None:
    nodes = documents.members(name)
    return _values_where(documents.tape, nodes, nodes != NO_MEMBER)


def member_or(documents: Documents, name: str, default: Value | None = None, /) -> Value:
    nodes = documents.members(name)
    found, absent = np.flatnonzero(nodes != NO_MEMBER), np.flatnonzero(nodes == NO_MEMBER)
    pieces = [Piece(found, _values(documents.tape, nodes[found]))] if len(found) else []
    if len(absent):
        otherwise = Constant(None, len(nodes)) if default is None else default
        pieces.append(Piece(absent, otherwise[absent]))
    return merge(len(nodes), pieces)


def has_member(documents: Documents, name: str) -> Bools:
    return Bools(documents.members(name) != NO_MEMBER)


def is_filled(documents: Documents) -> Bools:
    return Bools(documents.tape.field(AFTER, documents.nodes) > documents.nodes + 1)


def _values_where(tape: Tape, nodes: Array, is_found: Array) -> Guarded | None:
    found = np.flatnonzero(is_found)
    if not len(found):
        return None
    return Guarded(merge(len(nodes), [Piece(found, _values(tape, nodes[found]))]), ~is_found)


def _values(tape: Tape, nodes: Array) -> Value:
    kinds = tape.field(KIND, nodes)
    if kinds.min() == kinds.max():
        return _values_of_kind(tape, nodes, kinds[0])
    pieces = []
    for kind in np.flatnonzero(np.bincount(kinds)):
        rows = np.flatnonzero(kinds == kind)
        pieces.append(Piece(rows, _values_of_kind(tape, nodes[rows], int(kind))))
    return merge(len(nodes), pieces)


def _values_of_kind(tape: Tape, nodes: Array, kind: int) -> Value:
    match kind:
        case tokens.NULL:
            return Constant(None, len(nodes))
        case tokens.TRUE | tokens.FALSE:
            return Bools(np.full(len(nodes), kind == tokens.TRUE))
        case tokens.INTEGER | tokens.REAL:
            return _numbers(Strs(tape.spans(nodes)), int if kind == tokens.INTEGER else float)
        case tokens.TEXT:
            return Strs(tape.spans(nodes))
        case tokens.ESCAPED:
            return Boxed.of(tokens.unescape(Strs(tape.spans(nodes)).for_copying()))
        case tokens.OBJECT:
            return Documents(tape, nodes)
    return _arrays(tape, nodes)


def _numbers(digits: Strs, kind: type[int | float]) -> Value:
    values, unsure = (text.to_integer if kind is int else text.to_float)(digits)
    if not unsure.any():
        return values
    sure, others = np.flatnonzero(~unsure), np.flatnonzero(unsure)
    parsed = Boxed.of(map(kind, digits[others].tolist()))
    return merge(len(digits), [Piece(sure, values[sure]), Piece(others, parsed)])


def _arrays(tape: Tape, nodes: Array) -> Lists:
    descendants = int((tape.field(AFTER, nodes) - nodes - 1).sum())
    if not descendants:
        return Lists.empty(len(nodes))
    take_room(ITEM_BYTES * descendants)
    items = np.empty(descendants, np.int64)
    offsets = np.zeros(len(nodes) + 1, np.int64)
    _find_items(tape.nodes, nodes, items, offsets)
    return Lists.from_offsets(_values(tape, items[: offsets[-1]]), offsets)


@kernel
def _find_members(
    data: Array, nodes: Array, objects: Array, name: Array, length: int, found: Out
) -> None:
    """Of members with the same name, the last counts."""
    for row in range(len(objects)):
        node, after, last = objects[row] + 1, nodes[U(objects[row]), AFTER], NO_MEMBER
        while node < after:
            start, end = nodes[U(node), NAME_START], nodes[U(node), NAME_END]
            if end - start == length and has_key(data, start, end, name, 0, length):
                last = node
            node = nodes[U(node), AFTER]
        found[row] = last


@kernel
def _find_items(nodes: Array, arrays: Array, items: Out, offsets: Out) -> None:
    count = 0
    for row in range(len(arrays)):
        node, after = arrays[row] + 1, nodes[U(arrays[row]), AFTER]
        while node < after:
            items[count], count = node, count + 1
            node = nodes[U(node), AFTER]
        offsets[row + 1] = count
