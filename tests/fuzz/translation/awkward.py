"""Inputs in which a chosen share of the values are those that Python treats in its own way."""

import json
import sys
from collections import namedtuple
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

import raymr
from tests.fuzz.translation.kinds import Shape, tuple_of

SPACES = [letter for letter in map(chr, range(0x3001)) if letter.isspace() and letter not in "\n\r"]
WORDS = [
    "a",
    "b",
    "ab",
    "the",
    "The",
    "GET",
    "abab",
    "x1",
    "42",
    "a-b",
    "/p/7",
    "a.b",
    "k=v",
    "a_b",
]
ODD_WORDS = [
    *["", "\0", "a\0b", "\x7f", "\u200b", "a\ufeff", "\u180e", "'", '"', "\\", "$1", "%s", "{}"],
    *["ß", "Straße", "\u0130", "\u0131", "ǅ", "ǆa", "ΟΔΟΣ", "Σ", "aΣ b", "ς", "ﬁ", "ŉ", "\u017f"],
    *["\u212a", "é", "e\u0301", "É", "ª", "中文", "😀", "a😀b", "\U00010400", "\uffff", "it's"],
    *["٣", "१२", "²", "½", "Ⅷ", "\U0001d7d8", "\uff11", "aaa", "a,b", ",", "::", ":::", "None"],
]
LIMITS = [2**31, 2**32, 2**53, 2**62, 2**63, 2**64, 10**18, 10**19, 3037000500, 2**127]
ODD_INTS = [0, -1, *(s * (n + d) for n in LIMITS for d in (-1, 0, 1) for s in (1, -1))]
ODD_INT_TEXTS = [
    *[
        "1_000",
        "+5",
        " 7",
        "7 ",
        "007",
        "-0",
        "-007",
        "٣",
        "१२",
        "\uff11",
        "\xa07",
        "\x1c7",
        "0" * 25,
    ],
    *["", "-", "+-5", "1__0", "_1", "1_", "1.0", "1e3", "0x1f", "²", "7\0", "- 7"],
]
FLOAT_TEXTS = [
    *["nan", "inf", "-inf", "-0.0", "0.0", "0.5", "1.5", "2.5", "-2.5", "2.675", "0.1", "1e15"],
    *["1e16", "1e22", "1e23", "1e-4", "1e-5", "1e-7", "5e-324", "0.49999999999999994"],
    *["9007199254740993.0", "9223372036854775808.0", "-9223372036854775808.0"],
    repr(sys.float_info.max),
]
ODD_FLOAT_TEXTS = [
    *[
        "1e400",
        "-1e400",
        "1e-400",
        ".5",
        "5.",
        "+.5e1",
        "1E5",
        "1_0.5",
        " 1.5",
        "-nan",
        "NaN",
        "٣.٣",
    ],
    *["Infinity", "iNf", "7", "", ".", "1e", "e5", "1.5f", "0x1p3", "infinit", "nan(1)", "1d5"],
]
ODD_JSON_NUMBERS = ["-0", "-0.0", "1.0", "1E2", "1e+2", "1e400", "1e-400", "NaN", "-Infinity"]
ODD_JSON_TEXTS = [
    r'"\ud83d"',
    r'"\ude00\ud83d"',
    r'"\u0061\/"',
    r'"a\n"',
    r'"\r\b\f"',
    r'"\"n\":1"',
]
# What a function takes for a number is never a sequence with items, as a product could fill memory.
NOT_NUMBERS = ["null", "true", "false", '""', "[]", "{}"]
NOT_TEXTS = ["null", "true", "7", "1.5", "{}"]
NOT_LISTS = ["null", '""', "{}", "7", "[null]", "[1, 2.5, true]", "[[], {}]"]
NOT_OBJECTS = ["null", "7", '"key"', '["key", "n"]', "{}", "[]"]
# Each turns a JSON object's text into one that a lax parser would take.
DAMAGES = [
    lambda text: text[:-1],
    lambda text: text + "x",
    lambda text: text + text,
    lambda text: text + "\xa0",
    lambda text: "",
    *(
        lambda text, end=end: text[:-1] + end
        for end in [
            ",}",
            ',"z":01}',
            ',"z":1.}',
            ',"z":+1}',
            ',"z":"\t"}',
            r',"z":"\x"}',
            ',"z":nul}',
        ]
    ),
]
COLUMNS = {"key": "key", "word": "str", "n": "int", "x": "float", "code": "int", "flag": "bool"}
COLUMNS |= {"digits": "int_text", "tags": "strs"}


class Row(namedtuple("Row", COLUMNS)):
    __slots__ = ()
    __repr__ = tuple.__repr__


class Draws:
    """Values, of which the share `rate` are odd."""

    def __init__(self, rng):
        self.rng = rng
        self.rate = rng.choice([0.001, 0.001, 0.05, 0.05, 0.5, 1])
        self.keys = rng.choice([3, 40, 300, 600, 600])
        self.separator = rng.choice([",", ",", " ", " ", "\t", "::"])
        # One odd value may send a whole batch to Python, so some inputs have only a few sorts.
        self.variety = rng.choice([1, 3, 1000, 1000])
        self.start = rng.randrange(1000)

    def is_odd(self):
        return self.rng.random() < self.rate

    def below(self, limit):
        return int(self.rng.random() * limit)

    def odd(self, values):
        return values[(self.start + self.below(self.variety)) % len(values)]

    def key(self):
        number = self.below(self.keys)
        return f"{self.odd(ODD_WORDS)}{number % 9 or ''}" if self.is_odd() else f"k{number}"

    def word(self):
        word = WORDS[self.below(len(WORDS))]
        if not self.is_odd():
            return word
        odd, space = self.odd(ODD_WORDS), self.odd(SPACES)
        if self.below(100) == 0:
            return (word + odd) * 40
        return self.rng.choice(
            [odd, word + odd, odd + word, space + word, word + space + odd, space]
        )

    def words(self):
        return [self.word() for _ in range(self.below(4))]

    def integer(self):
        return self.odd(ODD_INTS) if self.is_odd() else self.below(1200) - 200

    def code(self):
        return self.below(6)

    def int_text(self):
        return self.odd(ODD_INT_TEXTS) if self.is_odd() and self.below(2) else str(self.integer())

    def real(self):
        if not self.is_odd():
            return (self.below(20_000) - 5000) / 100
        if self.below(2):
            return float(self.odd(FLOAT_TEXTS))
        return self.rng.uniform(-1, 1) * 10.0 ** self.rng.randint(-20, 20)

    def float_text(self):
        return self.odd(ODD_FLOAT_TEXTS) if self.is_odd() and self.below(2) else repr(self.real())

    def line(self):
        fields = [self.key(), self.word(), self.int_text(), self.float_text(), str(self.code())]
        line = self.separator.join([*fields, " ".join(self.words())])
        if self.is_odd() and self.below(4) == 0:
            space, cut = self.odd(SPACES), self.below(len(line))
            doubled = line.replace(self.separator, 2 * self.separator, 1)
            return self.odd(["", line[:cut], space + line, line + space, doubled, space])
        return line

    def json_text(self):
        if self.is_odd() and self.below(8) == 0:
            return self.odd([*NOT_TEXTS, *ODD_JSON_TEXTS])
        return json.dumps(self.word(), ensure_ascii=self.is_odd() and self.below(2) == 0)

    def json_number(self, draw):
        if self.is_odd() and self.below(4) == 0:
            return self.odd([*NOT_NUMBERS, *ODD_JSON_NUMBERS])
        return json.dumps(draw())

    def json_list(self, draw):
        if self.is_odd() and self.below(8) == 0:
            return self.odd(NOT_LISTS)
        return f"[{','.join(draw() for _ in range(self.below(4)))}]"

    def event(self):
        members = [
            f'"key": "k{self.below(self.keys)}"',
            f'"user": {{"n": {self.code()}, "name": {self.json_text()}}}',
            f'"word":{self.json_text()}',
            f'"n": {self.json_number(self.integer)}',
            f'"x": {self.json_number(self.real)}',
            f'"tags": {self.json_list(self.json_text)}',
            f'"sizes": {self.json_list(lambda: str(self.integer()))}',
            *[[], ['"extra": 3'], ['"extra": null'], ['"extra": true']][self.below(4)],
        ]
        if self.is_odd() and self.below(2):
            if self.below(10) == 0:
                return self.odd(NOT_OBJECTS)
            further = ['"n" :\t5', r'"\u006e": 6', '"user": {}', '"word": "b"', '"": [{"n": 1}]']
            members.append(self.odd(further))
            self.rng.shuffle(members)
            return f" {{ {' , '.join(members[self.below(2) :])} }}\t"
        return f"{{{', '.join(members)}}}"

    def event_or_damaged(self):
        text = self.event()
        return self.odd(DAMAGES)(text) if self.is_odd() and self.below(8) == 0 else text

    def row(self):
        number = min(max(self.integer(), -(2**63)), 2**63 - 1)
        word = self.word() + "\n" * (self.is_odd() and self.below(8) == 0)
        values = [self.key(), word, number, self.real(), self.code(), self.below(3) == 0]
        values += [self.int_text(), self.words()]
        if self.is_odd() and self.below(2):
            values[self.odd(range(len(values)))] = None
        return Row(*values)

    def number(self):
        """An integer, unless it is odd."""
        if self.is_odd() and self.below(2):
            return self.odd([True, False, None, 1.0, -0.0, 2.5])
        return self.integer()


class Input(NamedTuple):
    name: str
    kind: object
    items: list
    store: Callable  # saves the items, and gives a function that opens them as a dataset
    record_of: Callable = lambda item: item


def stored_as_text(read):
    def store(lines):
        Path("input.txt").write_bytes("".join(f"{line}\n" for line in lines).encode())
        return lambda: read("input.txt", encoding="utf-8")

    return store


def table_of(rows):
    types = [pa.string(), pa.string(), pa.int64(), pa.float64(), pa.uint8(), pa.bool_()]
    types += [pa.large_string(), pa.list_(pa.string())]
    schema = pa.schema(zip(COLUMNS, types, strict=True))
    return pa.table({name: [getattr(row, name) for row in rows] for name in COLUMNS}, schema)


def store_as_parquet(rows):
    pq.write_table(table_of(rows), "input.parquet", row_group_size=1000)
    return lambda: raymr.read_table("input.parquet")


def store_as_arrow(rows):
    return lambda: raymr.from_arrow(table_of(rows))


def store_in_cache(records):
    return lambda: raymr.from_items(records).cache()


def random_input(draws):
    def many(draw):
        return [draw() for _ in range(count)]

    def record():
        return draws.key(), (draws.number(), draws.real(), draws.word())

    count = draws.rng.randint(1500, 2500)
    lines, events = stored_as_text(raymr.read_lines), stored_as_text(raymr.read_json)
    row = Shape("row", tuple(COLUMNS.values()), tuple(COLUMNS))
    nested = tuple_of("key", tuple_of("int", "float", "str"))
    pair = tuple_of("key", "int")
    makers = [
        *[lambda: Input("lines", "line", many(draws.line), lines)] * 5,
        lambda: Input("lines of JSON", "json", many(draws.event_or_damaged), lines),
        lambda: Input("read_json", "event", many(draws.event), events, json.loads),
        lambda: Input("Parquet", row, many(draws.row), store_as_parquet),
        lambda: Input("Arrow", row, many(draws.row), store_as_arrow),
        lambda: Input("cached records", nested, many(record), store_in_cache),
        lambda: Input(
            "cached pairs", pair, many(lambda: (draws.key(), draws.number())), store_in_cache
        ),
    ]
    return draws.rng.choice(makers)()
