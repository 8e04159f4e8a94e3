"""Fields of delimited text as numbers, however people write them."""

import re
import unicodedata
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.numbers import parse_integers
from raymr.columns.texts import Texts
from raymr.columns.types import MISFIT
from raymr.io.tables.values import parse_as
from raymr.io.text import numerals
from raymr.io.text.numerals import (
    BOOL,
    EXACT_BELOW,
    MINUS_SIGN,
    MISSING,
    NOT_FINITE,
    UNITS,
    thousands,
)
from raymr.kernels.compiled import Array


class Reading(Enum):
    """A way to take all the values of a column."""

    NOTHING = auto()
    BOOL = auto()
    INTEGER = auto()
    REAL = auto()
    GROUPED_INTEGER = auto()  # 1,200
    GROUPED_REAL = auto()  # 1,200.25
    COMMA_REAL = auto()  # 1200,25
    DOTTED_INTEGER = auto()  # 1.200
    DOTTED_REAL = auto()  # 1.200,25
    TEXT = auto()
    # Only JSON has these.
    UNSIGNED = auto()
    LIST = auto()
    OBJECT = auto()


class DecimalMark(Enum):
    """What a file's head shows. Between semicolons it may be `EITHER`."""

    POINT = auto()
    EITHER = auto()
    COMMA = auto()


class Notation(NamedTuple):
    finite: str  # the pattern of its finite numbers
    group: str  # the mark between thousands
    point: str  # the mark before the fraction
    is_real: bool

    @property
    def pattern(self) -> str:
        return f"{self.finite}|{NOT_FINITE}" if self.is_real else self.finite


NOTATIONS = {
    Reading.GROUPED_INTEGER: Notation(numerals.GROUPED_INTEGER, ",", ".", is_real=False),
    Reading.GROUPED_REAL: Notation(numerals.GROUPED_REAL, ",", ".", is_real=True),
    Reading.COMMA_REAL: Notation(numerals.COMMA_REAL, ".", ",", is_real=True),
    Reading.DOTTED_INTEGER: Notation(numerals.DOTTED_INTEGER, ".", ",", is_real=False),
    Reading.DOTTED_REAL: Notation(numerals.DOTTED_REAL, ".", ",", is_real=True),
}
INTEGERS = frozenset([Reading.INTEGER, Reading.GROUPED_INTEGER, Reading.DOTTED_INTEGER])
REALS = frozenset([Reading.REAL, *NOTATIONS]) - INTEGERS
# Text that matches this is quoted in a single file, so that it reads back as text.
# `nan` and `inf` need no quotes, since they are numbers only among other numbers.
READS_AS_VALUE = "|".join([BOOL, *(notation.finite for notation in NOTATIONS.values())])
THOUSANDS_POINT = thousands("[.]", "")
# Most readings fail within so many values.
TRIAL_ROWS = 16
STARTS_MISSING = np.isin(np.arange(256), [ord(word[0]) for word in MISSING])


def read_as(reading: Reading, fields: Texts) -> pa.Array:
    """Missing values are null. It raises one of `MISFIT` if another does not fit the reading."""
    if reading is Reading.INTEGER:
        return _plain_integers(fields)
    text = with_nulls(fields.to_arrow(), find_missing(fields))
    if reading is Reading.REAL:
        return _plain_reals(text, fields)
    if reading is Reading.BOOL:
        _require_all(BOOL, text)
        return text.cast(pa.bool_())
    if reading not in NOTATIONS:
        raise ValueError(reading)
    from pyarrow import compute

    notation = NOTATIONS[reading]
    _require_all(notation.pattern, text)
    plain = compute.replace_substring(text, notation.group, "")
    plain = compute.replace_substring(plain, notation.point, ".")
    return plain.cast(pa.float64() if notation.is_real else pa.int64())


def readings_of(values: Texts) -> frozenset[Reading]:
    """Those that fit all the values, of which none is missing."""
    integers, is_plain = parse_integers(values)
    if is_plain.all():
        are_exact = integers.min() > -EXACT_BELOW and integers.max() < EXACT_BELOW
        return INTEGERS | REALS if are_exact else INTEGERS
    trial = values[:TRIAL_ROWS].to_arrow().view(pa.large_binary()).to_pylist()
    fitting = set[Reading]()
    patterns = {Reading.BOOL: BOOL, Reading.REAL: r"[-+.\w]+"}
    patterns |= {reading: notation.pattern for reading, notation in NOTATIONS.items()}
    for reading, pattern in patterns.items():
        # Plain reals need no second look, unless an exponent is spelled as only Arrow takes it.
        is_implied = reading is Reading.GROUPED_REAL and Reading.REAL in fitting
        if is_implied and not values.holds(b"eE").any():
            fitting.add(reading)
        elif all(re.fullmatch(pattern.encode(), value) for value in trial):
            with suppress(*MISFIT):
                read_as(reading, values)
                fitting.add(reading)
    return frozenset(fitting)


def _plain_integers(fields: Texts) -> pa.Array:
    integers, is_plain = parse_integers(fields)
    if is_plain.all():
        return arrow.from_numpy(integers)
    if not (is_plain | find_missing(fields)).all():
        raise ValueError("not all plain integers")
    return with_nulls(arrow.from_numpy(integers), ~is_plain)


def _plain_reals(text: pa.Array, fields: Texts) -> pa.Array:
    """Arrow is fast, but it also takes `007`, `+47` and long ids, so those get a second look."""
    floats = parse_as(text, pa.float64())
    starts = fields.starts + (fields.data[fields.starts] == ord("-"))
    first, second = fields.data[starts], fields.data[starts + 1]
    is_padded = (first == ord("0")) & (second >= ord("0")) & (second <= ord("9"))
    is_odd = is_padded | (first == ord("+")) | (np.abs(arrow.to_numpy(floats)) >= EXACT_BELOW)
    if is_odd.any():
        _require_all(numerals.REAL_OR_NOT_FINITE, fields[is_odd & ~arrow.nulls(floats)].to_arrow())
    return floats


def _require_all(pattern: str, text: pa.Array) -> None:
    if matches(pattern, text).sum() != len(text) - text.null_count:
        raise ValueError(f"not all like {pattern}")


def matches(pattern: str, text: pa.Array) -> Array:
    from pyarrow import compute

    return arrow.to_numpy(compute.match_substring_regex(text, f"^(?:{pattern})$"))


def read_as_type(fields: Texts, kind: pa.DataType, mark: DecimalMark) -> pa.Array:
    """Read a column whose type is known, and is not text. Its numbers may be dressed in any way."""
    if kind == pa.int64():
        with suppress(ValueError):
            return _plain_integers(fields)
    text = with_nulls(fields.to_arrow(), find_missing(fields))
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)):
        return parse_as(text, kind)
    from pyarrow import compute

    if mark is DecimalMark.COMMA:
        is_grouped = matches(THOUSANDS_POINT, text)
        if is_grouped.any():
            text = compute.if_else(is_grouped, compute.replace_substring(text, ".", ""), text)
    has_commas = mark is not DecimalMark.POINT
    with suppress(*MISFIT):
        return parse_as(compute.replace_substring(text, ",", ".") if has_commas else text, kind)
    plainly = [value and _undress_number(value, mark) for value in text.to_pylist()]
    return parse_as(pa.array(plainly, pa.large_string()), kind)


def _undress_number(value: str, mark: DecimalMark) -> str:
    """A number as a spreadsheet shows it, such as `($1,200.50)`, written plainly."""
    text = value.replace(MINUS_SIGN, "-")
    if not any(unicodedata.category(character) == "No" for character in text):  # 10² is not 102
        text = unicodedata.normalize("NFKC", text)
    text = re.sub(rf"^([-+(]?)[{UNITS}] ?| ?[{UNITS}](?=[-)]?$)", r"\1", text, count=1)
    if negative := re.fullmatch(r"\((.+)\)|(.+)-", text):
        text = f"-{negative[1] or negative[2]}"
    groups, point = ("[, ']", ".") if mark is DecimalMark.POINT else ("[. ']", ",")
    is_fraction = mark is DecimalMark.EITHER and re.fullmatch(THOUSANDS_POINT, text)
    if not is_fraction and re.fullmatch(f"{thousands(groups)}([{point}][0-9]+)?", text):
        text = re.sub(groups, "", text)
    return text.replace(point, ".")


def find_missing(fields: Texts) -> Array:
    found = fields.starts == fields.ends
    rows = np.flatnonzero(STARTS_MISSING.take(fields.data[fields.starts]))
    if len(rows):
        suspects = fields[rows]
        found[rows] |= np.any([suspects.equals(word) for word in MISSING], axis=0)
    return found


def with_nulls(array: pa.Array, nulls: Array) -> pa.Array:
    if not nulls.any():
        return array
    valid = pa.py_buffer(np.packbits(~nulls, bitorder="little"))
    return pa.Array.from_buffers(array.type, len(array), [valid, *array.buffers()[1:]])
