"""Strings. Where characters have to be counted or classed, the forms are sure only of ASCII."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from raymr.columns.numbers import format_numbers, parse_integers
from raymr.columns.texts import Texts, join_rows
from raymr.kernels.compiled import Array
from raymr.records.translate.limits import take_room
from raymr.records.translate.merging import typed
from raymr.records.translate.operations import text_kernels as kernels
from raymr.records.translate.operations.lists import Bound, position_of, slice_bounds
from raymr.records.translate.values import (
    ITEM_BYTES,
    Bools,
    Constant,
    Floats,
    Guarded,
    Ints,
    Lists,
    Strs,
    Tuples,
    Value,
)

ASCII = [chr(byte) for byte in range(128)]
Unary = Callable[[Strs], Guarded]


def _encode(text: str) -> Texts:
    """Half a surrogate pair becomes bytes that no column holds, and that sort in its place."""
    return Texts.from_bytes([text.encode(errors="surrogatepass")])


def _repeated(text: str, count: int) -> Texts:
    one = _encode(text)
    return Texts(one.data, np.zeros(count, np.int64), np.full(count, one.text_bytes))


def _parts(text: Strs, bounds: Array, offsets: Array) -> Lists:
    take_room(ITEM_BYTES * offsets.item(-1))
    return Lists.from_offsets(text.between(*bounds[:, : offsets[-1]]), offsets)


def _is_continuation(data: Array) -> Array:
    return data & 0xC0 == 0x80


def length(text: Strs) -> Ints:
    data, starts, ends = text.texts.spans
    if text.texts.text_bytes > 2 * len(data):  # a loop has repeated them, so each is not read
        further = np.flatnonzero(_is_continuation(data))
        return Ints(ends - starts - (further.searchsorted(ends) - further.searchsorted(starts)))
    counts = np.empty(len(text), np.int64)
    kernels.count_characters(data, starts, ends, counts)
    return Ints(counts)


def characters(text: Strs) -> Lists:
    take_room(ITEM_BYTES * text.texts.text_bytes)
    packed = text.texts.packed()
    firsts = np.flatnonzero(~_is_continuation(packed.data[: packed.text_bytes]))
    items = Texts.from_offsets(packed.data, np.append(firsts, packed.text_bytes))
    return Lists.from_sizes(Strs(items), length(text).array)


def _is_beyond_ascii(text: Strs) -> Array:
    return length(text).array != text.texts.lengths


def is_ascii(text: Strs) -> Bools:
    return Bools(~_is_beyond_ascii(text))


def is_filled(text: Strs) -> Bools:
    return Bools(text.texts.lengths > 0)


def split_words(text: Strs, sep: None = None) -> Guarded:
    bounds = np.empty((2, text.for_copying().text_bytes // 2 + len(text)), np.int64)
    offsets = np.zeros(len(text) + 1, np.int64)
    has_wide_space = np.zeros(len(text), bool)
    kernels.find_words(*text.texts.spans, bounds, offsets, has_wide_space)
    return Guarded(_parts(text, bounds, offsets), has_wide_space)


def split(text: Strs, sep: str, maxsplit: int = -1) -> Lists | None:
    if not sep or abs(maxsplit) > Ints.LIMIT:
        return None
    separator = _encode(sep)
    # Only what is used takes memory.
    bounds = np.empty((2, text.for_copying().text_bytes + len(text)), np.int64)
    offsets = np.zeros(len(text) + 1, np.int64)
    cuts = separator.data, separator.text_bytes, maxsplit
    kernels.find_parts(*text.texts.spans, *cuts, bounds, offsets)
    return _parts(text, bounds, offsets)


def split_from_right(text: Strs, sep: str, maxsplit: int = -1) -> Lists | None:
    """A separator of one character is found at the same places from either end."""
    parts = split(text, sep) if len(sep) == 1 and abs(maxsplit) < Ints.LIMIT else None
    if parts is None or maxsplit < 0:
        return parts
    assert isinstance(parts.items, Strs)
    firsts = np.maximum(parts.starts, parts.ends - 1 - maxsplit)
    starts = parts.items.texts.starts.copy()
    starts[firsts] = text.texts.starts
    return Lists(text.between(starts, parts.items.texts.ends), firsts, parts.ends)


def partition(text: Strs, sep: str) -> Tuples | None:
    parts = split(text, sep, 1)
    if parts is None:
        return None
    assert isinstance(parts.items, Strs)
    starts, ends = text.texts.starts, text.texts.ends
    cut = parts.items.texts.ends[parts.starts]
    rest = np.where(parts.sizes > 1, parts.items.texts.starts[parts.ends - 1], ends)
    return Tuples([text.between(starts, cut), text.between(cut, rest), text.between(rest, ends)])


def contains(text: Strs, part: str) -> Bools | None:
    parts = split(text, part, 1)
    return Bools(parts.sizes > 1) if parts else None


def find(text: Strs, part: str) -> Ints | None:
    parts = split(text, part, 1)
    if parts is None:
        return None
    before = parts.items[parts.starts]
    assert isinstance(before, Strs)
    return Ints(np.where(parts.sizes > 1, length(before).array, -1))


def count(text: Strs, part: str) -> Ints | None:
    parts = split(text, part)
    return Ints(parts.sizes - 1) if parts else None


def replace(text: Strs, old: str, new: str) -> Strs | None:
    parts = split(text, old)
    return join(new, parts) if parts else None


def join(separator: str, lists: Lists) -> Strs | None:
    items = typed(lists.flat())
    separators = typed(Constant(separator, len(items)))
    if not (isinstance(items, Strs) and isinstance(separators, Strs)):
        return None
    joined = concatenate(items, separators)
    assert joined.texts.offsets is not None
    bounds = joined.texts.offsets[np.append(0, np.cumsum(lists.sizes))]
    ends = bounds[1:] - len(separator.encode()) * (lists.sizes > 0)
    return joined.between(bounds[:-1], ends)


def concatenate(left: Strs, right: Strs) -> Strs:
    return Strs(join_rows([left.for_copying(), right.for_copying()], [b"", b""]))


def stripping(left: bool, right: bool) -> Callable[..., Value | Guarded | None]:
    def form(text: Strs, chars: str | None = None, /) -> Value | Guarded | None:
        if chars is not None and not chars.isascii():
            return None
        unwanted = np.zeros(256, bool)
        unwanted[list(kernels.ASCII_SPACES if chars is None else chars.encode())] = True
        starts, ends = text.texts.starts.copy(), text.texts.ends.copy()
        has_wide_space = np.zeros(len(text), bool)
        kernels.strip_ends(text.texts.data, starts, ends, unwanted, left, right, has_wide_space)
        stripped = text.between(starts, ends)
        return Guarded(stripped, has_wide_space) if chars is None else stripped

    return form


def _signs(left: Texts, right: Texts) -> Array:
    signs = np.empty(len(left), np.int8)
    kernels.compare(*left.spans, *right.spans, signs)
    return signs


def comparison(function: np.ufunc) -> Callable[[Strs, Strs], Bools]:
    def form(left: Strs, right: Strs) -> Bools:
        return Bools(function(_signs(left.texts, right.texts), 0))

    return form


def _has_affix(text: Strs, affix: str, at_end: bool) -> Array:
    wanted = _repeated(affix, len(text))
    data, starts, ends = text.texts.spans
    if at_end:
        starts = np.maximum(starts, ends - wanted.ends)
    else:
        ends = np.minimum(ends, starts + wanted.ends)
    return _signs(Texts(data, starts, ends), wanted) == 0


def affix_test(at_end: bool) -> Callable[..., Bools | None]:
    def form(text: Strs, affixes: str | tuple) -> Bools | None:
        choices = [affixes] if isinstance(affixes, str) else affixes
        if set(map(type, choices)) != {str}:
            return None
        return Bools(reduce(np.logical_or, (_has_affix(text, one, at_end) for one in choices)))

    return form


def character_at(text: Strs, index: Ints) -> Guarded:
    at, is_outside = position_of(text.texts.starts, text.texts.ends, index)
    unsure = is_outside | _is_beyond_ascii(text)
    return Guarded(text.between(at, at + 1), unsure)


def substring(text: Strs, start: Bound, stop: Bound, step: None) -> Guarded:
    bounds = slice_bounds(text.texts.starts, text.texts.ends, start, stop)
    return Guarded(text.between(*bounds), _is_beyond_ascii(text))


def case_change(change: Callable[[str], str]) -> Unary:
    table = "".join(map(change, ASCII)).encode() + bytes(range(128, 256))

    def form(text: Strs) -> Guarded:
        packed = text.for_copying().packed()
        assert packed.offsets is not None
        data = np.frombuffer(packed.data.tobytes().translate(table), np.uint8)
        return Guarded(Strs(Texts.from_offsets(data, packed.offsets)), _is_beyond_ascii(text))

    return form


def class_test(test: Callable[[str], bool]) -> Unary:
    """For a test that holds if a text has characters, and it holds for each of them."""
    fails, is_wide = 1, 2
    flags = np.array([0 if test(char) else fails for char in ASCII] + [is_wide] * 128, np.uint8)

    def form(text: Strs) -> Guarded:
        found = np.empty(len(text), np.uint8)
        kernels.combine_flags(*text.texts.spans, flags, found)
        return Guarded(Bools((found == 0) & is_filled(text).array), found == is_wide)

    return form


def to_integer(text: Strs) -> Guarded:
    values, is_canonical = parse_integers(text.texts)
    return Ints.guarded(values, ~is_canonical)


def to_float(text: Strs) -> Guarded:
    values, unsure = np.empty(len(text)), np.empty(len(text), bool)
    kernels.parse_decimals(*text.texts.spans, values, unsure)
    return Guarded(Floats(values), unsure)


def to_text(value: Strs | Ints) -> Strs:
    return value if isinstance(value, Strs) else Strs(format_numbers(value.array))
