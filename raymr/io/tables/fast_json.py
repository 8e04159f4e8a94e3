"""JSON objects as columns of known types, by compiled code.

Each function raises one of `MISFIT` unless it is sure to give what Python's parser would.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.texts import Texts
from raymr.io.tables.flat_json import flat_columns
from raymr.io.tables.schema import Types
from raymr.io.tables.values import parse_as
from raymr.io.text.blocks import TextBlock
from raymr.io.text.fields import MAYBE_SPACE, split_lines, trim_spaces
from raymr.io.text.numerals import EXACT_BELOW

types = pa.types
Columns = tuple[dict[str, pa.Array], int]  # and their length

OTHER_SPACE = MAYBE_SPACE.translate(None, b" \t")
# Arrow refuses the first half of a pair without the second, but not the other way round.
LONE_SURROGATE = re.compile(rb"\\u[dD][c-fC-F](?<!\\u[dD][89abAB]..\\u..)")


def read_columns(
    block: TextBlock, names: Sequence[str], wanted: Types, known: Types | None
) -> Columns:
    """`names` are the fields to expect. If all are `known`, any other is a misfit."""
    lines = _object_lines(block)
    found = flat_columns(lines, names, wanted)
    if found is None:
        found = _read_with_arrow(block, len(lines), wanted, known)
    if any(map(_may_be_rounded, found.values())):
        raise ValueError("perhaps an integer that no float holds")
    return found, len(lines)


def has_no_members(kind: pa.DataType) -> bool:
    return has_no_members(kind.value_type) if arrow.is_list(kind) else not types.is_struct(kind)


def _object_lines(block: TextBlock) -> Texts:
    """The lines that are not blank, trimmed. It raises if any is not within braces."""
    whole = split_lines(block)
    lines = trim_spaces(whole)
    data = whole.data
    if lines.text_bytes < whole.text_bytes:
        margins = Texts(data, whole.starts, lines.starts), Texts(data, lines.ends, whole.ends)
        if any(margin.holds(OTHER_SPACE).any() for margin in margins):
            raise ValueError("white space that JSON does not have")
    filled = lines.ends > lines.starts
    if not filled.all():
        lines = lines[filled]
    in_braces = (data[lines.starts] == ord("{")) & (data[lines.ends - 1] == ord("}"))
    if not len(lines) or not in_braces.all():
        raise ValueError("not all objects")
    return lines


def _read_with_arrow(
    block: TextBlock, rows: int, wanted: Types, known: Types | None
) -> dict[str, pa.Array]:
    from pyarrow import json

    if b"\\" in block.raw and LONE_SURROGATE.search(block.text):
        raise ValueError("half a surrogate pair")
    schema = pa.schema({name: _type_to_parse(kind) for name, kind in (known or wanted).items()})
    others = "ignore" if known is None else "error"
    table = json.read_json(
        pa.py_buffer(block.text),
        json.ReadOptions(use_threads=False, block_size=block.size + 1),
        json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=others),
    ).combine_chunks()
    if len(table) != rows:
        raise ValueError("not one object a line")
    table.validate(full=any(map(types.is_nested, schema.types)))
    found = {name: table[name].chunk(0) for name in wanted}
    return {
        name: found[name] if found[name].type == kind else parse_as(found[name], kind)
        for name, kind in wanted.items()
    }


def _type_to_parse(kind: pa.DataType) -> pa.DataType:
    """Times and decimals are parsed as text and converted afterwards, unless they are nested."""
    if types.is_temporal(kind) or types.is_decimal(kind):
        return pa.string()
    if not _is_native(kind):
        raise TypeError(kind)
    return kind


def _is_native(kind: pa.DataType) -> bool:
    if types.is_struct(kind) or types.is_list(kind):
        return all(_is_native(kind.field(place).type) for place in range(kind.num_fields))
    is_plain = kind in (pa.float64(), pa.bool_(), pa.null())
    return is_plain or types.is_integer(kind) or arrow.is_text(kind)


def _may_be_rounded(column: pa.Array) -> bool:
    if types.is_struct(column.type):
        return any(map(_may_be_rounded, column.flatten()))
    if types.is_list(column.type):
        return _may_be_rounded(column.values)
    return column.type == pa.float64() and bool(
        (np.abs(arrow.to_numpy(column)) >= EXACT_BELOW).any()
    )
