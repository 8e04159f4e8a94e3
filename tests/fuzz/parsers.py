"""raymr's CSV, JSON and number parsers against Python's, on files in the current folder."""

import csv
import io
import json
import math
import random
import struct
from fractions import Fraction
from pathlib import Path

import raymr

PIECES = [*"ab1 ,;|\t\"'\\#é\U0001f600", "\n", "\r\n", "\r", '""', "NA", "\u00a0", "\x01"]
SPLIT_SIZES = 16, 100, 10_000


def read(name, text, rng, **options):
    Path(name).write_bytes(text.encode())
    with raymr.connect(engine="inline", split_size=rng.choice(SPLIT_SIZES)):
        return [tuple(row) for row in raymr.read_table(name, **options).collect()]


def random_text(rng):
    return "".join(rng.choices(PIECES, k=rng.choice([0, 1, 2, 5, 20])))


def csv_field(rng, delimiter):
    text = random_text(rng)
    needs_quotes = any(mark in text for mark in (delimiter, '"', "\n", "\r"))
    if needs_quotes or rng.random() < 0.3:
        return '"' + text.replace('"', '""') + '"'
    return text


def check_csv(seed):
    """The manual differs from Python in one way: bare text is trimmed, and null if it is empty."""
    rng = random.Random(seed)
    delimiter, line_end = rng.choice(",;|\t"), rng.choice(["\n", "\r\n", "\r"])
    names = ["id", *(f"c{number}" for number in range(rng.randint(1, 4)))]
    rows = [
        [f"r{number}", *(csv_field(rng, delimiter) for _ in names[1:])]
        for number in range(rng.choice([1, 3, 40]))
    ]
    text = line_end.join(map(delimiter.join, [names, *rows])) + rng.choice(["", line_end])
    by_python = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))[1:]
    expected = [
        tuple(
            value if field.startswith('"') else value.strip() or None
            for field, value in zip(fields, values, strict=True)
        )
        for fields, values in zip(rows, by_python, strict=True)
    ]
    options = {"delimiter": delimiter, "header": True, "quote": '"'}
    assert read("in.csv", text, rng, types=dict.fromkeys(names, str), **options) == expected, text


def random_float(rng):
    (any_bits,) = struct.unpack("d", rng.randbytes(8))
    finite = any_bits if math.isfinite(any_bits) else 0.5
    return rng.choice([finite, round(rng.uniform(-1e4, 1e4), rng.randrange(8)), -0.0, 5e-324])


def random_integer(rng):
    return rng.choice([0, -(2**63), 2**63 - 1, rng.randint(-999, 999), rng.getrandbits(63)])


JSON_VALUES = {
    "i": random_integer,
    "f": random_float,
    "t": random_text,
    "b": lambda rng: rng.random() < 0.5,
    "l": lambda rng: [random_integer(rng) for _ in range(rng.randrange(3))],
}


def json_line(rng, names):
    kept = [name for name in rng.sample(names, len(names)) if rng.random() < 0.9]
    row = {name: JSON_VALUES[name](rng) if rng.random() < 0.9 else None for name in kept}
    separators = rng.choice([(",", ":"), (", ", ": "), (" ,\t", " : ")])
    return json.dumps(row, separators=separators, ensure_ascii=rng.random() < 0.5)


def damaged(rng, line):
    at = rng.randrange(len(line))
    return line[:at] + rng.choice(["", *'{}[]",:\\ .-+e01u\f']) + line[at + rng.randrange(2) :]


def check_json(seed):
    """A damaged line is refused, or read as Python reads it."""
    rng = random.Random(seed)
    names = rng.sample(list(JSON_VALUES), rng.randint(1, len(JSON_VALUES)))
    lines = [json.dumps({name: JSON_VALUES[name](rng) for name in names})]
    lines += [json_line(rng, names) for _ in range(rng.choice([1, 5, 80]))]
    if is_damaged := rng.random() < 0.6:
        at = rng.randrange(1, len(lines))
        lines[at] = damaged(rng, lines[at])
    try:
        found = read("in.jsonl", "\n".join(lines), rng, columns=names)
    except raymr.InputError:
        if is_damaged:
            return
        raise
    expected = [tuple(map(json.loads(line).get, names)) for line in lines if line.strip()]
    if is_damaged:
        assert is_widened(expected, found), lines
    else:
        assert repr(found) == repr(expected), lines


def is_widened(value, found):
    """A damaged value may be of another kind, and make its column floats or text."""
    if isinstance(found, str) and not isinstance(value, str):
        return json.loads(found) == value
    if isinstance(value, list | tuple) and isinstance(found, list | tuple):
        return len(value) == len(found) and all(map(is_widened, value, found))
    return value == found


def random_numeral(rng):
    def digits():
        return "".join(rng.choices("0123456789", k=rng.choice([1, 1, 2, 8, 16, 19, 20, 40])))

    return rng.choice(
        [
            str(random_integer(rng)),
            repr(random_float(rng)),
            f"{rng.choice(['', '-', '+'])}{digits()}",
            f"{rng.choice(['', '-'])}{digits()}.{digits()}",
            f"{digits()}.{digits()}{rng.choice('eE')}{rng.randint(-340, 280)}",
            "".join(rng.choices("0123456789+-.eEx_", k=rng.randint(1, 5))),
        ]
    )


def by_python(text, kind):
    try:
        return kind(text)
    except ValueError:
        return None


def check_numbers(seed):
    """A numeral is read as Python reads it, or refused. What Python prints is never refused."""
    rng = random.Random(seed)
    kind = rng.choice([int, float])
    numerals = [random_numeral(rng) for _ in range(200)]
    text = "row,n\n" + "".join(f"{row},{numeral}\n" for row, numeral in enumerate(numerals))
    options = {"header": True, "types": {"n": kind}, "max_bad_lines": len(numerals)}
    found = dict(read("in.csv", text, rng, **options))
    for row, numeral in enumerate(numerals):
        expected = by_python(numeral, kind)
        if row not in found:
            is_too_large = kind is int and not -(2**63) <= (expected or 0) < 2**63
            assert expected is None or repr(expected) != numeral or is_too_large, numeral
        elif expected is not None:
            assert repr(found[row]) == repr(expected), numeral
        elif numeral.endswith("-"):  # as accountants write it
            assert found[row] == -kind(Fraction(numeral[:-1])), numeral
        else:  # such as 7.0 for an integer
            assert found[row] == Fraction(numeral), numeral
