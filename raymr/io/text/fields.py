"""The fast parser: blocks into lines, and lines into fields. It decides nothing about layout."""

from dataclasses import replace

import numpy as np

from raymr.columns.texts import SLACK, Texts
from raymr.io.text.blocks import TextBlock
from raymr.io.text.rows import SPACES, WIDE_SPACE_STARTS, Dialect, Rows
from raymr.kernels.compiled import Array, Out, find_bytes, helper, kernel, trailing_zeros

U = np.uint64
LF, CR, TAB, SPACE, QUOTE, HASH, PERCENT, BACKSLASH = b'\n\r\t "#%\\'
ASCII_SPACES = b" \t\v\f"
MAYBE_SPACE = ASCII_SPACES + WIDE_SPACE_STARTS


def split_lines(block: TextBlock) -> Texts:
    """Every line, blank ones too, without its line end."""
    data = block.data
    starts, ends = np.empty((2, block.size + 1), np.int64)  # only what is used takes memory
    count = _find_lines(data, block.size, starts, ends)
    return Texts(data, starts[:count], ends[:count])


def trim_spaces(texts: Texts) -> Texts:
    """Without white space at the ends."""
    starts, ends = np.empty((2, len(texts)), np.int64)
    _trim_all(texts.data, texts.starts, texts.ends, starts, ends)
    return Texts(texts.data, starts, ends)


def split_fields(block: TextBlock, dialect: Dialect, last: bool = True) -> Rows:
    """Unless the block is the `last`, stop at a row whose quoted field goes on in the next."""
    raw, size = block.raw, block.size
    for alias, separator in dialect.aliases:
        # The padding keeps every line at its offset, for messages.
        raw = raw.replace(alias.encode(), separator.encode().ljust(len(alias.encode())))
    quotes = dialect.quotes and QUOTE in raw
    data = np.frombuffer(raw, np.uint8)
    if quotes or data[size - 1] not in (LF, CR):
        data = np.append(data[:size], np.full(SLACK + 1, LF, np.uint8))
    first, rest = (np.frombuffer(s.encode(), np.uint8) for s in (dialect.first, dialect.rest))
    starts, ends = np.empty((2, size + 2), np.int64)  # only what is used takes memory
    offsets, line_starts, unclosed = (np.empty(size + 2, np.int64) for _ in range(3))
    offsets[0] = 0
    found = starts, ends, offsets, line_starts
    comments = dialect.comments and (HASH in raw or PERCENT in raw)
    if dialect.is_simple(block) and not (quotes or comments):
        separators = tuple(ASCII_SPACES if dialect.first == SPACES else dialect.first.encode())
        trim = dialect.trim and dialect.first != SPACES  # which leaves nothing to trim
        rows = _find_simple_fields(data, size, separators, trim, dialect.blank_lines, *found)
        bad, used, multiline = 0, size, False
    else:
        stops = np.zeros(256, bool)
        stops[[LF, CR, first[0], rest[0]]] = True
        if SPACES in (dialect.first, dialect.rest):
            stops[list(MAYBE_SPACE)] = True
        quoting = quotes, dialect.needless_quotes, dialect.trim_quoted, dialect.backslashes
        flags = comments, dialect.trim, dialect.blank_lines, last
        rows, bad, used, multiline = _find_fields(
            data, size, first, rest, stops, quoting, flags, *found, unclosed
        )
    fields = Texts(data, starts[: offsets[rows]], ends[: offsets[rows]])
    found_rows = Rows(
        block,
        fields,
        offsets[: rows + 1],
        line_starts[:rows],
        unclosed[:bad],
        used,
        multiline,
        quotes,
    )
    if dialect.aligned:
        found_rows = found_rows.drop_empty_fields()
    return (
        _strip_brackets(found_rows, *dialect.brackets.encode()) if dialect.brackets else found_rows
    )


def _strip_brackets(rows: Rows, left: int, right: int) -> Rows:
    first = rows.offsets[:-1]
    last = first + np.maximum(rows.filled_widths() - 1, 0)
    data, starts, ends = rows.fields.data, rows.fields.starts.copy(), rows.fields.ends.copy()
    has_both = (data[starts[first]] == left) & (data[ends[last] - 1] == right)
    has_both &= ends[first] > starts[first]
    starts[first[has_both]] += 1
    ends[last[has_both]] -= 1
    return replace(rows, fields=trim_spaces(Texts(data, starts, ends)))


def were_quoted(fields: Texts) -> Array:
    """This holds only for fields that still lie where `split_fields` found them."""
    return (fields.starts > 0) & (fields.data[fields.starts - 1] == QUOTE)


@kernel
def _find_lines(data: Array, size: int, starts: Out, ends: Out) -> int:
    count, start = 0, 0
    for base in range(0, size, 64):
        found = find_bytes(data, base, (LF, CR))
        if size - base < 64:
            found &= (U(1) << U(size - base)) - U(1)
        while found:
            at = base + trailing_zeros(found)
            found &= found - U(1)
            if at >= start:  # or it is the LF of a CRLF
                starts[U(count)], ends[U(count)] = start, at
                count += 1
                start = at + 1
                if data[U(at)] == CR and data[U(start)] == LF:
                    start += 1
    if start < size:
        starts[count], ends[count] = start, size
        count += 1
    return count


@helper
def space_at(data: Array, at: int) -> int:
    """The length of the white space character at `at`, or 0. Line ends are not white space here."""
    byte = data[U(at)]
    if byte < 0xC2:
        return int(byte == SPACE or byte == TAB or byte == 11 or byte == 12)
    if byte == 0xC2:
        return 2 * (data[at + 1] == 0x85 or data[at + 1] == 0xA0)
    if not 0xE1 <= byte <= 0xE3:
        return 0
    code = (byte & 0x0F) << 12 | (data[at + 1] & 0x3F) << 6 | data[at + 2] & 0x3F
    return 3 * (
        0x2000 <= code <= 0x200A or code in (0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
    )


@helper
def _trim(data: Array, start: int, end: int) -> tuple[int, int]:
    if start < end and 32 < data[U(start)] < 128 and 32 < data[U(end - 1)] < 128:
        return start, end
    while start < end and (space_at(data, start) > 0 or _ends_line(data, start)):
        start += max(1, space_at(data, start))
    while start < end:
        last = end - 1
        while last > start and data[last] & 0xC0 == 0x80:
            last -= 1
        if not (space_at(data, last) or _ends_line(data, last)):
            break
        end = last
    return start, end


@helper
def _ends_line(data: Array, at: int) -> bool:
    return data[U(at)] == LF or data[U(at)] == CR


@helper
def _skip_spaces(data: Array, at: int, separator: Array) -> int:
    """Pass white space, but not a tab where tabs separate."""
    while space_at(data, at) > 0 and not (data[at] == TAB and separator[0] == TAB):
        at += space_at(data, at)
    return at


@helper
def _separator_at(data: Array, at: int, separator: Array) -> int:
    """The length of the separator at `at`, or 0."""
    length = len(separator)
    spaced = separator[length - 1] == SPACE
    if length == 1:
        return space_at(data, at) if spaced else int(data[U(at)] == separator[0])
    for done in range(length - spaced):
        if data[at + done] != separator[done]:
            return 0
    length -= spaced
    fits = not spaced or space_at(data, at + length) or _ends_line(data, at + length)
    return length if fits else 0


@helper
def _is_escape(data: Array, at: int, backslashes: bool) -> bool:
    if data[at] == QUOTE:
        return data[at + 1] == QUOTE
    return backslashes and data[at] == BACKSLASH and data[at + 1] in (QUOTE, BACKSLASH)


@helper
def _closing_quote(data: Array, at: int, size: int, backslashes: bool) -> tuple[int, bool, bool]:
    """Where the field opened at `at` closes (or `size`), and if it holds a line end, or a tab."""
    spans_lines = tabbed = False
    at += 1
    while at < size and (data[at] != QUOTE or data[at + 1] == QUOTE):
        spans_lines, tabbed = spans_lines | _ends_line(data, at), tabbed | (data[at] == TAB)
        at += 1 + _is_escape(data, at, backslashes)
    return min(at, size), spans_lines, tabbed


@helper
def _unquote(data: Array, start: int, end: int, backslashes: bool) -> int:
    """Take out the escapes, in place, and return the new end."""
    out = at = start
    while at < end:
        at += _is_escape(data, at, backslashes)
        data[out] = data[at]
        out, at = out + 1, at + 1
    return out


@helper
def _is_blank(data: Array, at: int) -> bool:
    """Whether the rest of the line is white space."""
    while space_at(data, at) > 0:
        at += space_at(data, at)
    return _ends_line(data, at)


@kernel
def _trim_all(data: Array, starts: Array, ends: Array, new_starts: Out, new_ends: Out) -> None:
    for row in range(len(starts)):
        new_starts[row], new_ends[row] = _trim(data, starts[row], ends[row])


@kernel
def _find_simple_fields(
    data: Array,
    size: int,
    separators: tuple[int, ...],
    trim: bool,
    blank_lines: bool,
    starts: Out,
    ends: Out,
    offsets: Out,
    line_starts: Out,
) -> int:
    """What `_find_fields` gives where there are no quotes, 64 bytes at a time."""
    rows = count = start = line = 0
    least = int(separators[0] == SPACE)  # white space leaves no empty fields
    stop = size + (not _ends_line(data, size - 1))
    for base in range(0, stop, 64):
        line_ends = find_bytes(data, base, (LF, CR))
        found = line_ends | find_bytes(data, base, separators)
        if stop - base < 64:
            found &= (U(1) << U(stop - base)) - U(1)
        while found:
            bit = trailing_zeros(found)
            found &= found - U(1)
            at = base + bit
            if at < start:  # the LF of a CRLF
                continue
            starts[U(count)], ends[U(count)] = _trim(data, start, at) if trim else (start, at)
            count, start = count + (at - start >= least), at + 1
            if line_ends >> U(bit) & U(1):
                if blank_lines or 32 < data[U(line)] < 128 or not _is_blank(data, line):
                    line_starts[U(rows)], offsets[U(rows + 1)] = line, count
                    rows += 1
                count = offsets[U(rows)]
                line = start = start + (data[U(at)] == CR and data[U(start)] == LF)
    return rows


@kernel
def _find_fields(  # noqa: C901
    data: Out,
    size: int,
    first: Array,
    rest: Array,
    stops: Array,
    quoting: tuple[bool, bool, bool, bool],
    flags: tuple[bool, bool, bool, bool],
    starts: Out,
    ends: Out,
    offsets: Out,
    line_starts: Out,
    unclosed: Out,
) -> tuple[int, int, int, bool]:
    """`data` ends in a line end, which stops every scan."""
    quotes, needless_quotes, trim_quoted, backslashes = quoting
    comments, trim, blank_lines, last = flags
    at, rows, bad, multiline = 0, 0, 0, False
    while at < size:
        line, count, separator = at, offsets[rows], first
        if not 37 < data[U(at)] < 128 and not blank_lines:
            while space_at(data, at) > 0:
                at += space_at(data, at)
            marked = comments and (data[at] == HASH or data[at] == PERCENT)
            at += marked
            if _ends_line(data, at) or (marked and space_at(data, at)):
                while not _ends_line(data, at):
                    at += 1
                at += 1
                continue
            at = line
        while True:
            by_spaces = separator[0] == SPACE and len(separator) == 1
            if (trim or by_spaces) and not 32 < data[U(at)] < 128:
                at = _skip_spaces(data, at, separator)
            start, end = at, -1
            if quotes and data[at] == QUOTE:
                close, spans_lines, tabbed = _closing_quote(data, at, size, backslashes)
                multiline |= spans_lines
                if close == size and not last:
                    return rows, bad, line, True
                after = close + 1 if by_spaces else _skip_spaces(data, close + 1, separator)
                closed = close < size and (
                    _ends_line(data, after) or _separator_at(data, after, separator) > 0
                )
                if closed and (needless_quotes or spans_lines or tabbed):
                    start, end, at = at + 1, _unquote(data, at + 1, close, backslashes), after
                elif needless_quotes and (spans_lines or close == size):
                    unclosed[bad], bad, count = line, bad + 1, -1
                    while not _ends_line(data, at):
                        at += 1
                    break
            while True:
                while not stops[data[U(at)]]:
                    at += 1
                width = 0 if _ends_line(data, at) else _separator_at(data, at, separator)
                if width or _ends_line(data, at):
                    break
                at += 1
            trims, end = trim and (trim_quoted or end < 0), at if end < 0 else end
            starts[count], ends[count] = _trim(data, start, end) if trims else (start, end)
            at = _skip_spaces(data, at, separator) if by_spaces else at + width
            count, separator = count + 1, rest
            if not width or (by_spaces and _ends_line(data, at)):
                break
        if count >= 0:
            line_starts[rows], offsets[rows + 1] = line, count
            rows += 1
        at += 1 + (data[at] == CR and data[at + 1] == LF)
    return rows, bad, size, multiline
