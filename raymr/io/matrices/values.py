"""Reading the numbers of a matrix strictly: what is not plainly a number is an error."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from raymr.columns.numbers import parse_integers
from raymr.columns.texts import Texts
from raymr.io.text.numerals import COMPLEX, FLOAT, MINUS_SIGN
from raymr.kernels.compiled import Array


class Parsed(NamedTuple):
    values: Array
    valid: Array


def integers(texts: Texts) -> Parsed:
    """Whole numbers that fit 64 bits. `+7` and `007` are 7."""
    values, valid = parse_integers(texts)
    if not valid.all():
        from pyarrow import compute

        odd = np.flatnonzero(~valid)
        plain = _with_ascii_minus(texts[odd])
        plain = compute.replace_substring_regex(plain, r"^(?:\+|(-))?0*([0-9]+)$", r"\1\2")
        plain = compute.replace_substring_regex(plain, "^-0$", "0")
        values[odd], valid[odd] = parse_integers(Texts.from_arrow(plain))
    return Parsed(values, valid)


def indices(texts: Texts) -> Parsed:
    """Whole numbers, also as a table of reals holds them: `7.0` or `7.000e+00`."""
    values, valid = parse_integers(texts)
    if valid.all():
        return Parsed(values, valid)
    real = reals(texts)
    exact = real.valid & (np.abs(real.values) < 2**53) & (real.values == np.floor(real.values))
    values[exact] = real.values[exact]
    rest = np.flatnonzero(~exact)
    values[rest], exact[rest] = integers(texts[rest])
    return Parsed(values, exact)


def reals(texts: Texts) -> Parsed:
    try:
        values = _to_numpy(texts.to_arrow().cast(pa.float64()))
        if np.isfinite(values).all():
            return Parsed(values, np.ones(len(texts), bool))
    except pa.ArrowInvalid:
        pass
    from pyarrow import compute

    plain = compute.utf8_lower(_with_ascii_minus(texts))
    valid = compute.match_substring_regex(plain, f"^{FLOAT}$")
    plain = compute.replace_substring(compute.if_else(valid, plain, "0"), "d", "e")
    values = _to_numpy(plain.cast(pa.float64()))
    spelled_infinite = compute.match_substring(plain, "inf").to_numpy(zero_copy_only=False)
    too_large = np.isinf(values) & ~spelled_infinite
    return Parsed(values, valid.to_numpy(zero_copy_only=False) & ~too_large)


def numbers(texts: Texts, as_float: bool = False) -> Parsed:
    """Integers if all are, or else reals, or else complex numbers such as `1.5+2j`.

    A whole number past 64 bits is valid only `as_float`, since it would lose digits.
    """
    whole = Parsed(*parse_integers(texts))
    if whole.valid.all():
        return whole
    parsed = reals(texts)
    looks_whole = parsed.valid & ~texts.holds(b".eEn") & ~texts.holds(b"dDN")
    if not parsed.valid.all():
        return _complex(texts, parsed)
    if as_float or not looks_whole.any():
        return parsed
    whole = integers(texts[looks_whole])
    parsed.valid[looks_whole] = whole.valid
    return whole if looks_whole.all() else parsed


def _complex(texts: Texts, real: Parsed) -> Parsed:
    values = real.values.astype(complex)
    valid = real.valid
    rows = np.flatnonzero(~valid)
    for row, text in zip(rows, _with_ascii_minus(texts[rows]).to_pylist(), strict=True):
        if COMPLEX.fullmatch(text) and text.count("(") == text.count(")"):
            text = re.sub(r"i(?=\)?$)", "j", text.lower()).replace("d", "e")
            values[row] = complex(text)
            valid[row] = text.rstrip(")").endswith("j")
    if valid[rows].any():
        return Parsed(values, valid)
    # Only bad lines are left, and they must not turn the others into reals.
    others = numbers(texts[valid])
    values = np.zeros(len(texts), others.values.dtype)
    values[valid], valid[valid] = others
    return Parsed(values, valid)


def _with_ascii_minus(texts: Texts) -> pa.Array:
    from pyarrow import compute

    return compute.replace_substring(texts.to_arrow(), MINUS_SIGN, "-")


def _to_numpy(floats: pa.Array) -> Array:
    return np.frombuffer(floats.buffers()[1] or b"", np.float64, len(floats))
