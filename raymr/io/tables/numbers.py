"""Which fields of delimited text are numbers, and which are missing."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.numbers import parse_integers
from raymr.columns.texts import Texts
from raymr.columns.types import MISFIT
from raymr.engine.compiled import Array
from raymr.io.tables.values import parsed
from raymr.io.text.head import SHEET_ERROR

# These count only in a column that is not text: NA is also Namibia.
MISSING = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "\\N")
# Only what loses nothing as a number is one, so `007`, `+4712` and long ids stay text.
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
REAL = re.compile(
    r"-?(0|[1-9][0-9]{0,14})([eE]([+-][0-9])?[0-9]{1,2})?|-?(0|[1-9][0-9]*)?\.[0-9]+([eE][+-]?[0-9]+)?"
)
NOT_FINITE = re.compile(r"[+-]?(nan|inf|infinity)", re.IGNORECASE)
DECIMAL_COMMA = re.compile(r"-?[0-9]+,[0-9]+([eE][+-]?[0-9]+)?")
THOUSANDS_COMMA = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")
THOUSANDS_POINT = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
# `$12.5`, `12%` or `12 kg`. Arrow reads this pattern too, and one of its groups is the unit.
WITH_UNIT = re.compile(
    r"-?([$€£¥]) ?-?[0-9][0-9.,]*|-?[0-9][0-9.,]*(?: ?([$€£¥%])| ([^ 0-9]{1,8}))"
)


DecimalMark = Literal["point", "either", "comma"]


def are_missing(values: Iterable[str]) -> bool:
    return {"", *MISSING}.issuperset(values)


def guessed_type(values: Sequence[str]) -> pa.DataType:
    """Of a column with these first values. Without any, it could be anything."""
    present = {value for value in values if value and value not in MISSING}
    finite = [value for value in present if not NOT_FINITE.fullmatch(value)]
    if not finite:
        return pa.string() if values else pa.null()
    if all(INTEGER.fullmatch(value) and -(2**63) <= int(value) < 2**63 for value in present):
        return pa.int64()
    return pa.float64() if all(map(REAL.fullmatch, finite)) else pa.string()


def with_point(value: str) -> str:
    return value.replace(",", ".") if DECIMAL_COMMA.fullmatch(value) else value


def has_decimal_comma(value: str) -> bool:
    return bool(DECIMAL_COMMA.fullmatch(value)) and not THOUSANDS_COMMA.fullmatch(value)


def undressed(value: str, decimal_commas: bool) -> str:
    """A number as a spreadsheet shows it, such as `(1,200.50)`, written plainly."""
    text = value.replace("\u2212", "-")
    if not any(unicodedata.category(character) == "No" for character in text):  # 10² is not 102
        text = unicodedata.normalize("NFKC", text)
    if negative := re.fullmatch(r"\((.+)\)|(.+)-", text):
        text = f"-{negative[1] or negative[2]}"
    groups, point = ("[. ']", ",") if decimal_commas else ("[, ']", ".")
    if re.fullmatch(
        rf"-?[1-9]\d{{0,2}}({groups}\d{{3}})+([{point}]\d+)?", text
    ) and not THOUSANDS_POINT.fullmatch(text):
        text = re.sub(groups, "", text)
    return with_point(text) if decimal_commas else text


def dressed_among_plain(values: Sequence[str], decimal_commas: bool) -> str | None:
    """The first value that keeps a column from being numbers, if only such looks do that."""
    plain = {value for value in values if guessed_type([value]) != pa.string()}
    odd = [value for value in values if value not in plain and value not in ("", *MISSING)]
    bare = (
        "0" if re.fullmatch(SHEET_ERROR, own) else undressed(own.strip('"'), decimal_commas)
        for own in odd
    )
    changed = all(
        new != old.strip('"') and REAL.fullmatch(new) for new, old in zip(bare, odd, strict=True)
    )
    return odd[0].strip('"') if plain and odd and changed else None


def unit_of(value: str, name: str) -> str | None:
    """A word counts only if the column's name has it too, since `5 May` is no measurement."""
    if not (match := WITH_UNIT.fullmatch(value)):
        return None
    before, after, word = match.groups()
    is_named = word and re.search(rf"(?<![a-z]){re.escape(word)}(?![a-z])", name, re.IGNORECASE)
    return word if is_named else before or after


def typed(fields: Texts, kind: pa.DataType, guessed: bool, mark: DecimalMark) -> pa.Array:
    """Fields of a column that is not text. Integers that were only `guessed` have to be plain."""
    if kind == pa.int64():
        integers, plain = parse_integers(fields)
        if plain.all():
            return arrow.from_numpy(integers)
        if (plain | missing(fields)).all():
            return with_nulls(arrow.from_numpy(integers), ~plain)
        if guessed:
            raise ValueError("not all plain integers")
    text = with_nulls(fields.to_arrow(), missing(fields))
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)):
        return parsed(text, kind)
    from pyarrow import compute

    if (
        mark == "comma"
        and compute.any(
            grouped := compute.match_substring_regex(text, f"^{THOUSANDS_POINT.pattern}$")
        ).as_py()
    ):
        if guessed:
            raise ValueError("a point may group thousands")
        text = compute.if_else(grouped, compute.replace_substring(text, ".", ""), text)
    decimal_commas = mark != "point"
    try:
        values = parsed(compute.replace_substring(text, ",", ".") if decimal_commas else text, kind)
        return _if_plain(values, fields) if guessed and kind == pa.float64() else values
    except MISFIT:
        if guessed:
            raise
    plainly = [own and undressed(own, decimal_commas) for own in text.to_pylist()]
    return parsed(pa.array(plainly, pa.large_string()), kind)


def _if_plain(floats: pa.Array, fields: Texts) -> pa.Array:
    """Arrow also takes `007`, `+47` and long ids, which a float would not give back."""
    starts = fields.starts + (fields.data[fields.starts] == ord("-"))
    first, second = fields.data[starts], fields.data[starts + 1]
    is_padded = (first == ord("0")) & (second >= ord("0")) & (second <= ord("9"))
    odd = is_padded | (first == ord("+")) | (np.abs(arrow.to_numpy(floats)) >= 1e15)
    texts = map(with_point, fields[odd & ~arrow.nulls(floats)].tolist())
    if not all(REAL.fullmatch(text) or NOT_FINITE.fullmatch(text) for text in texts):
        raise ValueError("not all plain numbers")
    return floats


def missing(fields: Texts) -> Array:
    found, first = fields.starts == fields.ends, fields.data[fields.starts]
    if len(rows := np.flatnonzero((first >= ord("N")) | (first == ord("#")))):
        suspects = fields[rows]
        found[rows] |= np.any([suspects.equals(word) for word in MISSING], axis=0)
    return found


def with_nulls(array: pa.Array, nulls: Array) -> pa.Array:
    if not nulls.any():
        return array
    valid = pa.py_buffer(np.packbits(~nulls, bitorder="little"))
    return pa.Array.from_buffers(array.type, len(array), [valid, *array.buffers()[1:]])
