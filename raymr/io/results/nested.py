"""Whole columns as JSON, and lists and structs as fields that `tables/values.py` reads back."""

import base64
import json

import numpy as np
import pyarrow as pa

from raymr.columns import arrow, uuids
from raymr.columns.texts import Texts, join_rows
from raymr.io.results.cells import format_array
from raymr.kernels.compiled import Array

types = pa.types
TEXT = pa.large_string()
# The backslash comes first, since the other escapes bring one.
ESCAPED = b'\\"' + bytes(range(32))
JSON_WORDS = {"True": "true", "False": "false", "nan": "NaN", "inf": "Infinity"}


def json_text(array: pa.Array) -> pa.Array:
    """Each value as `json.dumps` writes it. Bytes are Base64, and times and decimals text."""
    from pyarrow import compute

    is_object = types.is_map(array.type) and arrow.is_text(array.type.key_type)
    array = _as_written(array)
    kind = array.type
    if is_object:
        keys, values = map(json_text, array.flatten().flatten())
        text = _join_parts("{", _join_items(array, _join_parts(keys, ": ", values), ", "), "}")
    elif types.is_struct(kind):
        text = _struct_as_json(array)
    elif arrow.is_list(kind):
        text = _join_parts("[", _join_items(array, json_text(array.flatten()), ", "), "]")
    elif arrow.is_bytes(kind):
        encoded = (base64.b64encode(value or b"") for value in array.to_pylist())
        text = _join_parts('"', Texts.from_bytes(encoded).to_arrow(), '"')
    elif types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        text = format_array(array).to_arrow()
        if types.is_boolean(kind) or not np.isfinite(arrow.to_numpy(array)).all():
            for in_python, in_json in JSON_WORDS.items():
                text = compute.replace_substring(text, in_python, in_json)
    else:
        text = _join_parts('"', _escape_for_json(format_array(array).packed()), '"')
    if not array.null_count:
        return text
    return compute.if_else(array.is_null(), pa.scalar("null", TEXT), text)


def _struct_as_json(array: pa.Array) -> pa.Array:
    # The brace is a column, so that a struct without members still gives a text for each row.
    parts = [pa.repeat(pa.scalar("{", TEXT), len(array))]
    separator = ""
    for field, member in zip(array.type, array.flatten(), strict=True):
        parts += [f"{separator}{json.dumps(field.name, ensure_ascii=False)}: ", json_text(member)]
        separator = ", "
    return _join_parts(*parts, "}")


def exact_fields(array: pa.Array) -> Texts:
    """A list's items are separated by commas and quoted as a CSV row's are. A struct is JSON."""
    from pyarrow import compute

    array = _as_written(array) if isinstance(array.type, pa.BaseExtensionType) else array
    if arrow.is_list(array.type):
        items = array.flatten()
        fields = exact_fields(items)
        nulls = arrow.nulls(items)
        fields = in_quotes(fields, fields.holds(b',"\t\r\n') | ((fields.lengths == 0) & ~nulls))
        sizes = arrow.list_sizes(array)
        # A comma follows a null at the end, or `[None]` would be written as `[]` is.
        ends_in_null = (sizes > 0) & np.append(False, nulls)[np.cumsum(sizes)]
        last = compute.if_else(ends_in_null, pa.scalar(",", TEXT), pa.scalar("", TEXT))
        return Texts.of_bytes(_join_parts(_join_items(array, fields.to_arrow(), ","), last))
    if types.is_nested(array.type):
        return Texts.of_bytes(compute.if_else(array.is_null(), None, json_text(array)))
    return format_array(array)


def _as_written(array: pa.Array) -> pa.Array:
    return uuids.to_text(array) if array.type == pa.uuid() else arrow.storage_of(array)


def in_quotes(fields: Texts, wanted: Array) -> Texts:
    """The fields, with the wanted ones in CSV quotes."""
    rows = np.flatnonzero(wanted)
    if not len(rows):
        return fields
    from pyarrow import compute

    raw = fields[rows].to_arrow().view(pa.large_binary())
    inner = Texts.of_bytes(compute.replace_substring(raw, '"', '""'))
    nothing = Texts(inner.data, inner.starts, inner.starts)
    return fields.patched(rows, join_rows([nothing, inner], [b'"', b'"']))


def _escape_for_json(texts: Texts) -> pa.Array:
    from pyarrow import compute

    text = texts.to_arrow()
    data = texts.data[: texts.text_bytes]
    present = set(np.unique(data[(data < 32) | (data == ord('"')) | (data == ord("\\"))]).tolist())
    for character in (chr(byte) for byte in ESCAPED if byte in present):
        text = compute.replace_substring(text, character, json.dumps(character)[1:-1])
    return text


def _join_parts(*parts: str | pa.Array) -> pa.Array:
    from pyarrow import compute

    typed = (pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, ""))
    return compute.binary_join_element_wise(*typed)


def _join_items(lists: pa.Array, items: pa.Array, separator: str) -> pa.Array:
    from pyarrow import compute

    offsets = arrow.from_numpy(np.append(0, np.cumsum(arrow.list_sizes(lists))))
    return compute.binary_join(
        pa.LargeListArray.from_arrays(offsets, items), pa.scalar(separator, TEXT)
    )
