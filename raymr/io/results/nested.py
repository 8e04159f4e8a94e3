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
    kind = (array := _as_written(array)).type
    if is_object:
        keys, values = map(json_text, array.flatten().flatten())
        text = _joined("{", _listed(array, _joined(keys, ": ", values), ", "), "}")
    elif types.is_struct(kind):
        names = (
            f"{', ' * bool(n)}{json.dumps(f.name, ensure_ascii=False)}: "
            for n, f in enumerate(kind)
        )
        members = (
            part
            for pair in zip(names, map(json_text, array.flatten()), strict=True)
            for part in pair
        )
        text = _joined(pa.repeat(pa.scalar("{", TEXT), len(array)), *members, "}")
    elif arrow.is_list(kind):
        text = _joined("[", _listed(array, json_text(array.flatten()), ", "), "]")
    elif arrow.is_bytes(kind):
        encoded = (base64.b64encode(own or b"") for own in array.to_pylist())
        text = _joined('"', Texts.from_bytes(encoded).to_arrow(), '"')
    elif types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        text = format_array(array).to_arrow()
        if types.is_boolean(kind) or not np.isfinite(arrow.to_numpy(array)).all():
            for word, own in JSON_WORDS.items():
                text = compute.replace_substring(text, word, own)
    else:
        text = _joined('"', _escaped(format_array(array).packed()), '"')
    return (
        compute.if_else(array.is_null(), pa.scalar("null", TEXT), text)
        if array.null_count
        else text
    )


def exact_fields(array: pa.Array) -> Texts:
    """A list's items are separated by commas and quoted as a CSV row's are. A struct is JSON."""
    from pyarrow import compute

    array = _as_written(array) if isinstance(array.type, pa.BaseExtensionType) else array
    if arrow.is_list(array.type):
        items = array.flatten()
        fields, nulls = exact_fields(items), arrow.nulls(items)
        fields = in_quotes(fields, fields.holds(b',"\t\r\n') | ((fields.lengths == 0) & ~nulls))
        sizes = arrow.list_sizes(array)
        ends_in_null = (sizes > 0) & np.append(False, nulls)[np.cumsum(sizes)]
        last = compute.if_else(ends_in_null, pa.scalar(",", TEXT), pa.scalar("", TEXT))
        return Texts.of_bytes(_joined(_listed(array, fields.to_arrow(), ","), last))
    if types.is_nested(array.type):
        return Texts.of_bytes(compute.if_else(array.is_null(), None, json_text(array)))
    return format_array(array)


def _as_written(array: pa.Array) -> pa.Array:
    return uuids.to_text(array) if array.type == pa.uuid() else arrow.unwrapped(array)


def in_quotes(fields: Texts, wanted: Array) -> Texts:
    """With the wanted fields in CSV quotes."""
    if not len(rows := np.flatnonzero(wanted)):
        return fields
    from pyarrow import compute

    raw = fields[rows].to_arrow().view(pa.large_binary())
    inner = Texts.of_bytes(compute.replace_substring(raw, '"', '""'))
    nothing = Texts(inner.data, inner.starts, inner.starts)
    return fields.patched(rows, join_rows([nothing, inner], [b'"', b'"']))


def _escaped(texts: Texts) -> pa.Array:
    from pyarrow import compute

    text, data = texts.to_arrow(), texts.data[: texts.text_bytes]
    present = set(np.unique(data[(data < 32) | (data == ord('"')) | (data == ord("\\"))]).tolist())
    for character in (chr(byte) for byte in ESCAPED if byte in present):
        text = compute.replace_substring(text, character, json.dumps(character)[1:-1])
    return text


def _joined(*parts: str | pa.Array) -> pa.Array:
    from pyarrow import compute

    typed = (pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, ""))
    return compute.binary_join_element_wise(*typed)


def _listed(lists: pa.Array, items: pa.Array, separator: str) -> pa.Array:
    from pyarrow import compute

    offsets = arrow.from_numpy(np.append(0, np.cumsum(arrow.list_sizes(lists))))
    return compute.binary_join(
        pa.LargeListArray.from_arrays(offsets, items), pa.scalar(separator, TEXT)
    )
