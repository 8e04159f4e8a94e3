"""Arrow arrays as numpy arrays and Python lists, and back."""

from importlib.util import find_spec

import numpy as np
import pyarrow as pa

from raymr.kernels.compiled import Array, Out, kernel, load_word, prefetch, store_word

types = pa.types
U = np.uint64
OFFSET_BYTES = 8  # that a text or a list takes beside its own


def from_numpy(values: Array) -> pa.Array:
    """Unlike `pa.array`, this does not spend a tenth of a second importing pandas."""
    if values.dtype.kind == "c":
        parts = [from_numpy(values.real), from_numpy(values.imag)]
        return pa.StructArray.from_arrays(parts, ["real", "imag"])
    kind = pa.from_numpy_dtype(values.dtype)
    if values.dtype == bool:
        data = np.packbits(values, bitorder="little")
    else:
        data = np.ascontiguousarray(values)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def to_numpy(array: pa.Array) -> Array:
    """The numbers behind a column of a fixed width, with 0 for a null.

    A decimal has a row of them, from its lowest 64 bits up.
    """
    if types.is_boolean(array.type):
        values = _bits(array, 1)
    else:
        dtype = _storage_dtype(array.type)
        values = np.frombuffer(array.buffers()[1] or b"", dtype, array.offset + len(array))
        values = values[array.offset :]
    if array.null_count:
        values = values.copy()
        values[nulls(array)] = 0
    return values


def _storage_dtype(kind: pa.DataType) -> np.dtype:
    if types.is_decimal(kind):
        return np.dtype(("i8", kind.byte_width // 8))
    if types.is_floating(kind):
        return np.dtype(f"f{kind.byte_width}")
    sign = "u" if types.is_unsigned_integer(kind) else "i"
    return np.dtype(f"{sign}{kind.byte_width}")


def to_list(array: pa.Array) -> list[object]:
    """Plain numbers go through numpy, which is twice as fast as `to_pylist`."""
    kind = array.type
    if not array.null_count and (types.is_integer(kind) or types.is_float64(kind)):
        return to_numpy(array).tolist()
    if _loses_nanoseconds(kind) and (to_numpy(array) % 1000).any():
        times = to_numpy(array).view("M8[ns]" if types.is_timestamp(kind) else "m8[ns]")
        return [None if null else time for time, null in zip(times, nulls(array), strict=True)]
    return array.to_pylist(maps_as_pydicts="lossy" if _has_objects(kind) else None)


def _has_objects(kind: pa.DataType) -> bool:
    """Whether it holds maps, and all of them have text for keys, as JSON's objects do."""
    maps = []
    waiting = [kind]
    while waiting:
        inner = waiting.pop()
        if types.is_map(inner):
            maps.append(inner)
        waiting += (inner.field(place).type for place in range(inner.num_fields))
    return bool(maps) and all(is_text(inner.key_type) for inner in maps)


def _loses_nanoseconds(kind: pa.DataType) -> bool:
    """Whether `to_pylist` would. It keeps them only in pandas' types, which lack a time of day."""
    has_nanoseconds = getattr(kind, "unit", "") == "ns"
    return has_nanoseconds and (types.is_time(kind) or not find_spec("pandas"))


def nulls(array: pa.Array) -> Array:
    if array.null_count in (0, len(array)):
        return np.full(len(array), bool(array.null_count))
    return ~_bits(array, 0)


def validity(array: pa.Array) -> pa.Buffer | None:
    """The bitmap for a new array with the same nulls."""
    return from_numpy(~nulls(array)).buffers()[1] if array.null_count else None


def _bits(array: pa.Array, buffer: int) -> Array:
    packed = np.frombuffer(array.buffers()[buffer] or b"", np.uint8)[array.offset // 8 :]
    skipped = array.offset % 8
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:].view(bool)


def take(array: pa.Array, rows: Array) -> pa.Array:
    """Text is copied by a kernel. Arrow makes a call for each value, and takes twice as long."""
    from pyarrow import compute

    if not is_text(array.type) or array.null_count or not len(rows):
        return compute.take(array, from_numpy(rows), boundscheck=False)
    offsets, data = text_offsets(array), array.buffers()[2]
    ends = np.zeros(len(rows) + 1, np.int64)
    _measure_texts(offsets, rows, ends)
    text = np.empty(ends[-1] + 16, np.uint8)
    _copy_texts(np.frombuffer(data or b"", np.uint8), offsets, rows, ends, text)
    small = array.type == pa.string() and ends[-1] < 2**31
    buffers = [None, pa.py_buffer(ends.astype("i4") if small else ends), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.string() if small else pa.large_string(), len(rows), buffers)


def text_offsets(array: pa.Array) -> Array:
    width = "i4" if array.type == pa.string() else "i8"
    return np.frombuffer(array.buffers()[1], width)[array.offset :]


def concat(arrays: list[pa.Array]) -> pa.Array:
    """Of one type, which widens if it is text or bytes of over 2 GB in all."""
    if len(arrays) == 1:
        return arrays[0]
    try:
        return pa.concat_arrays(arrays)
    except pa.ArrowInvalid:
        kind = arrays[0].type
        wide = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}.get(kind, kind)
        return pa.concat_arrays([array.cast(wide) for array in arrays])


def trim_buffers(array: pa.Array) -> pa.Array:
    """A slice is copied, since it would otherwise be pickled with all of its parent's buffers."""
    is_slice = array.get_total_buffer_size() > 1.1 * array.nbytes
    return pa.concat_arrays([array]) if is_slice else array


def is_text(kind: pa.DataType) -> bool:
    return types.is_string(kind) or types.is_large_string(kind)


def is_coded_text(kind: pa.DataType) -> bool:
    return types.is_dictionary(kind) and is_text(kind.value_type)


def is_bytes(kind: pa.DataType) -> bool:
    return types.is_binary(kind) or types.is_large_binary(kind) or types.is_fixed_size_binary(kind)


def is_list(kind: pa.DataType) -> bool:
    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def storage_of(array: pa.Array) -> pa.Array:
    """An extension type's storage, or a map as the list of entries that it is."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return storage_of(array.storage)
    return array.view(pa.list_(kind.field(0))) if types.is_map(kind) else array


def list_sizes(array: pa.Array) -> Array:
    from pyarrow import compute

    return to_numpy(compute.list_value_length(array)).astype(np.int64)


def widest_value(array: pa.Array) -> int:
    """A bound on the bytes of any one value."""
    from pyarrow import compute

    kind = array.type
    if is_text(kind) or is_bytes(kind):
        return OFFSET_BYTES + int(to_numpy(compute.binary_length(array)).max(initial=0))
    if is_list(kind):
        return OFFSET_BYTES + int(list_sizes(array).max(initial=0)) * widest_value(array.flatten())
    if types.is_struct(kind):
        return sum(map(widest_value, array.flatten()))
    return array.nbytes // max(len(array), 1) + 1


@kernel
def _measure_texts(offsets: Array, rows: Array, ends: Out) -> None:
    end = 0
    for at in range(len(rows)):
        end += offsets[U(rows[at] + 1)] - offsets[U(rows[at])]
        ends[at + 1] = end


@kernel
def _copy_texts(data: Array, offsets: Array, rows: Array, ends: Array, out: Out) -> None:
    """Sixteen bytes at a time, except at the end of `data`, which has no slack."""
    for at in range(len(rows)):
        prefetch(data, offsets[U(rows[min(at + 16, len(rows) - 1)])])
        source, target, stop = np.int64(offsets[U(rows[at])]), ends[at], ends[at + 1]
        while target < stop and source + 16 <= len(data):
            store_word(out, target, load_word(data, source))
            store_word(out, target + 8, load_word(data, source + 8))
            source, target = source + 16, target + 16
        while target < stop:
            out[U(target)] = data[U(source)]
            source, target = source + 1, target + 1
