"""Each column form on awkward arguments of the types that it takes, against CPython."""

import inspect
import json
import random
import re
from types import NoneType, UnionType
from typing import get_args

import numpy as np

from raymr.columns.row import row_type
from raymr.engine.context import outside_a_run
from raymr.records.stand_ins import parse_json
from raymr.records.translate import values as v
from raymr.records.translate.frames import Ledger
from raymr.records.translate.iterating import Iterators
from raymr.records.translate.limits import UnknownError, new_effort
from raymr.records.translate.merging import typed
from raymr.records.translate.operating import perform
from raymr.records.translate.operations.documents import Documents
from raymr.records.translate.operations.folds import Folding
from raymr.records.translate.operations.patterns import Matches
from raymr.records.translate.table import ONLY_AS_COLUMNS, OPERATIONS
from tests.fuzz.translation import awkward
from tests.fuzz.translation.patterns import Pattern

ROWS = 60
INTS = [n for n in awkward.ODD_INTS if abs(n) < v.Ints.LIMIT]
FLOATS = [float(text) for text in awkward.FLOAT_TEXTS if text != "nan"]
NUMERALS = [*awkward.ODD_INT_TEXTS, *awkward.ODD_FLOAT_TEXTS, *awkward.FLOAT_TEXTS]
NAMES = ["a", "b", "é", "a long name"]
JSON_VALUES = [
    *awkward.ODD_JSON_NUMBERS,
    *awkward.ODD_JSON_TEXTS,
    *awkward.NOT_LISTS,
    *map(str, awkward.ODD_INTS),
    *map(json.dumps, awkward.ODD_WORDS),
]


def takes_columns(form):
    annotations = [
        parameter.annotation for parameter in inspect.signature(form).parameters.values()
    ]
    return not {Folding, Iterators, Iterators | v.Lists} & set(annotations)


FORMS = [(op, form) for op, forms in OPERATIONS.items() for form in forms if takes_columns(form)]


class Arguments:
    def __init__(self, rng):
        self.rng = rng
        self.odd_share = rng.choice([0, 0.05, 0.5])
        self.frame = Ledger(ROWS).first_frame()

    def pick(self, usual, odd):
        return self.rng.choice(odd if self.rng.random() < self.odd_share else usual)

    def integer(self):
        return self.pick(range(-9, 10), INTS)

    def real(self):
        return self.pick([self.rng.uniform(-9, 9), self.rng.randint(-9, 9) / 2], FLOATS)

    def boolean(self):
        return self.rng.random() < 0.5

    def word(self):
        return self.pick(
            [*awkward.WORDS, " ", " ", ","], [*awkward.ODD_WORDS, *awkward.SPACES, "\n"]
        )

    def phrase(self):
        return "".join(self.word() for _ in range(self.rng.choice([0, 1, 2, 5, 40])))

    def numeral(self):
        digits = (
            f"{self.rng.uniform(-1, 1) * 10 ** self.rng.randrange(19):.{self.rng.randrange(9)}f}"
        )
        return self.pick([digits], NUMERALS)

    def json_value(self, depth):
        if depth and self.rng.random() < 0.3:
            items = (self.json_value(depth - 1) for _ in range(self.rng.randrange(3)))
            return self.rng.choice([f"[{', '.join(items)}]", self.json_object(depth - 1)])
        return self.pick(["7", "-12", "1.25", '"text"', "null", "true"], JSON_VALUES)

    def json_object(self, depth=2):
        names = self.rng.choices(NAMES, k=self.rng.randrange(5))
        return "{" + ",".join(f'"{name}": {self.json_value(depth)}' for name in names) + "}"

    def json_text(self):
        text = self.json_object()
        at = self.rng.randrange(len(text))
        changed = (
            text[:at] + self.rng.choice(["", *'{}[],:" \t0-e\\']) + text[at + self.boolean() :]
        )
        return self.pick([text], [changed, self.rng.choice(awkward.DAMAGES)(text)])

    def column(self, draw):
        return typed(v.Boxed.of([draw() for _ in range(ROWS)]))

    def item_maker(self):
        makers = [self.integer, self.real, self.boolean, self.word]
        return self.rng.choice([*makers, lambda: (self.word(), self.integer())])

    def lists(self):
        item = self.rng.choice(
            [self.item_maker()] * 3 + [lambda: self.pick([self.integer()], [None])]
        )
        return self.column(lambda: [item() for _ in range(self.rng.randrange(6))])

    def tuples(self):
        width = self.rng.randint(1, 3)
        cls = self.rng.choice([tuple, row_type((*NAMES[:width],))])
        return v.Tuples([self.column(self.item_maker()) for _ in range(width)], cls)

    def matches(self):
        texts = (
            v.Constant(re.compile(r"(?P<a>\w*)(,)?(.*)", re.DOTALL), ROWS),
            self.column(self.phrase),
        )
        return perform(self.frame, re.Pattern.match, *texts)

    def of_class(self, cls, operation):
        """The value, and for a constant the Python object."""
        rng = self.rng
        text = {
            int: self.numeral,
            float: self.numeral,
            json.loads: self.json_text,
            parse_json: self.json_object,
        }
        columns = {
            v.Ints: lambda: self.column(self.integer),
            v.Floats: lambda: self.column(self.real),
            v.Numbers: lambda: self.column(rng.choice([self.integer, self.real, self.boolean])),
            v.Strs: lambda: self.column(text.get(operation, self.phrase)),
            v.Lists: self.lists,
            v.Sets: lambda: perform(self.frame, set, self.lists()),
            v.Tuples: self.tuples,
            v.Dicts: lambda: v.Dicts(("a",), v.Tuples([self.column(self.word)])),
            v.Value: lambda: self.column(rng.choice([self.word, lambda: self.pick([1], [None])])),
            Documents: lambda: perform(self.frame, json.loads, self.column(self.json_object)),
            Matches: self.matches,
        }
        if cls in columns:
            return columns[cls]()
        constants = {
            str: lambda: rng.choice([self.word(), self.word(), *NAMES, "ab", "aa"]),
            int: lambda: rng.randint(-3, 4),
            bool: self.boolean,
            dict: lambda: {
                word: self.pick([word], [None, [1]]) for word in rng.sample(awkward.WORDS, 5)
            },
            type: lambda: rng.choice([int, str, bool]),
            re.Pattern: lambda: random_pattern(rng),
            NoneType: lambda: None,
            v.Constant: lambda: rng.choice([None, True]),
        }
        some_words = lambda: cls(self.word() for _ in range(rng.randrange(4)))  # noqa: E731
        return v.Constant(constants.get(cls, some_words)(), ROWS)

    def for_form(self, operation, form):
        arguments, keywords = [], {}
        for parameter in inspect.signature(form).parameters.values():
            annotation = parameter.annotation or NoneType
            classes = get_args(annotation) if isinstance(annotation, UnionType) else [annotation]
            if parameter.default is not parameter.empty and self.boolean():
                break
            for _ in range(2 if parameter.kind is parameter.VAR_POSITIONAL else 1):
                value = self.of_class(self.rng.choice(classes), operation)
                if parameter.kind is parameter.KEYWORD_ONLY:
                    keywords[parameter.name] = value
                else:
                    arguments.append(value)
        return arguments, keywords


def random_pattern(rng):
    pattern = Pattern(rng)
    return re.compile(pattern.text, eval(pattern.flags or "0"))


def check(seed):
    """Tells whether the result was in columns."""
    operation, form = FORMS[seed % len(FORMS)]
    draws = Arguments(random.Random(seed))
    with outside_a_run(), new_effort(), np.errstate(all="ignore"):
        arguments, keywords = draws.for_form(operation, form)
        if operation is range:
            arguments = [
                draws.column(lambda: draws.rng.randint(-3, 9)) for _ in arguments[:2]
            ] + arguments[2:]
        rows = list(zip(*(value.tolist() for value in arguments), strict=True))
        ledger = Ledger(ROWS)
        try:
            result = perform(ledger.first_frame(), operation, *arguments, keywords=keywords)
        except UnknownError:
            return False
        found = (result.drain() if operation in ONLY_AS_COLUMNS else result).tolist()
    named = {name: constant.value for name, constant in keywords.items()}
    for row, ours, is_in_doubt in zip(rows, found, ledger.in_doubt, strict=True):
        if not is_in_doubt:
            wanted = operation(*row, **named)
            wanted = list(wanted) if operation in ONLY_AS_COLUMNS else wanted
            assert repr(ours) == repr(wanted), f"{operation}{row} {named}: {ours!r}, not {wanted!r}"
    return not isinstance(result, v.Boxed)
