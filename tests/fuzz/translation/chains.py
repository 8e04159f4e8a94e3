"""Random chains of steps. Each step is tried on a sample, and drawn again if it mostly fails."""

import copy
from functools import partial

from tests.fuzz.translation.expressions import Scope
from tests.fuzz.translation.functions import Functions
from tests.fuzz.translation.grammar import PREAMBLE, rules
from tests.fuzz.translation.kinds import (
    LISTS,
    WIDER,
    Shape,
    is_pair,
    random_key_kind,
    random_kind,
    tuple_of,
)
from tests.fuzz.translation.plain import Module, Run, Step, shown

SAMPLE, TRIES = 50, 25
# One operation that is not translated keeps a whole function in Python, so many cases are short.
SOURCE_LIMITS = 200, 400, 600, 1200
# More records would take the time of several cases.
MAX_GROWTH = 3

# These are associative, since raymr may fold any run of a key's values first.
CHOICES = rules("min({a}, {b}); max({a}, {b}); {a} if {a} >= {b} else {b}; {a}; {b}")
FOLDS = {
    "int": [*CHOICES, *["{a} + {b}"] * 5, "{a} | {b}", "{a} ^ {b}", "{a} & {b}", "{a} or {b}"],
    "eighths": [*CHOICES, *["{a} + {b}"] * 5],
    "float": CHOICES,
    "str": [*CHOICES, "({a} + {b})[:20]", "max({a}, {b}, key=len)"],
    "bool": rules("{a} or {b}; {a} and {b}; {a} + {b}; {a} ^ {b}"),
    "strs": rules("{a} + {b}"),
}
CLASSES = {
    "int": int,
    "eighths": float,
    "float": float | int,
    "str": str,
    "bool": bool,
    "strs": list,
}
# Ways to read a reducer's values, with the kind that each gives. "item" is the values' own.
READINGS = [
    *[(f"{name}(values)", "item") for name in ("min", "max", "next")],
    *[(f"{name}(values)", "list") for name in ("list", "list", "sorted")],
    ("sum(1 for _ in values)", "int"),
    ("len(list(values))", "int"),
    ("len(values)", "int"),
]
READINGS_OF = {
    "int": [*[("sum(values)", "int")] * 4, ("len(set(values))", "int"), ("any(values)", "bool")],
    "float": [*[("sum(values)", "float")] * 4, ("math.fsum(values)", "float")],
    "bool": [("sum(values)", "int"), ("all(values)", "bool")],
    "str": [("sorted(set(values))", "strs"), ("set(values)", "set"), ("'-'.join(values)", "str")],
}


def can_fold(kind, value):
    if isinstance(kind, Shape):
        return kind.form != "tuple" or all(map(can_fold, kind.parts, value))
    return isinstance(value, CLASSES.get(kind, object)) and value == value


class Chain:
    def __init__(self, rng, separator, kind, records):
        self.rng = rng
        self.kind = kind
        self.source, self.steps = PREAMBLE, []
        self.module = Module(PREAMBLE)
        self._write = Functions(rng, separator)
        self._source_limit = rng.choice(SOURCE_LIMITS)
        self._sample = Run(records[:SAMPLE])
        shuffle = rng.choice(
            [None, None, None, self._reduce, self._reduce, self._fold, self._count]
        )
        for _ in range(rng.choice([0, 0, 1, 2] if shuffle else [1, 1, 2, 3, 4])):
            self._add(self._on_each)
        if shuffle in (self._reduce, self._fold) and not (
            is_pair(self.kind) and rng.random() < 0.5
        ):
            self._add(partial(self._pairs, to_fold=shuffle == self._fold))
        if shuffle:
            self._add(shuffle)
            for _ in range(rng.choice([0, 0, 1, 2])):
                self._add(self._on_each)

    def _add(self, draw):
        is_lax = self.rng.random() < 0.03
        for attempt in range(TRIES):
            self._write.definitions = []
            step, kind, lines = draw()
            source = "\n".join(["", *self._write.definitions, *lines, ""])
            is_last = attempt == TRIES - 1
            if len(source) > self._source_limit and not is_last:
                continue
            self.module.define(source)
            trial = copy.copy(self._sample)
            trial.errors, trial.failing, trial.unpromised = [], set(), set()
            trial.take(step, self.module.names)
            if is_last or (
                len(trial.traced) <= MAX_GROWTH * SAMPLE and (is_lax or self._suits(step, trial))
            ):
                break
        self.source += source
        self.steps.append(step)
        self.kind, self._sample = kind, trial

    def _suits(self, step, trial):
        before = len(self._sample.traced)
        if len(trial.failing | trial.unpromised) > 0.3 * SAMPLE:
            return False
        part = {"key_by": 0, "map_values": 1}.get(step.verb)
        results = [record if part is None else record[part] for record in trial.records[:20]]
        is_varied = len(set(map(shown, results))) > 1
        return before < 2 or (
            is_varied and (not trial.is_ordered or len(trial.traced) > before / 4)
        )

    def _define(self, verb, given, kind):
        name, scope = self._write.name("step"), Scope().having("record", given)
        return Step(verb, name), self._write.function(name, "record", scope, kind, verb == "map")

    def _on_each(self):
        verbs = ["map", "map", "apply", "apply", "filter", "key_by"]
        verb = self.rng.choice(verbs + ["map_values"] * 4 * is_pair(self.kind))
        result = random_kind(self.rng)
        parsed = {"line": "fields", "json": "event"}.get(self.kind)
        if verb == "apply" and parsed and self.rng.random() < 0.3:
            return self._parse(parsed)
        if verb == "filter":
            step, lines = self._define(verb, self.kind, self.rng.choice(["bool"] * 5 + ["any"]))
            return step, self.kind, lines
        if verb == "map_values":
            step, lines = self._define(verb, self.kind.parts[1], result)
            return step, tuple_of(self.kind.parts[0], result), lines
        step, lines = self._define(verb, self.kind, result)
        return step, tuple_of(result, self.kind) if verb == "key_by" else result, lines

    def _parse(self, kind):
        name = self._write.name("step")
        split = f"lambda line: line.split({self._write.separator!r})"
        if self._write.separator.isspace():
            split = self.rng.choice([split, "str.split"])
        return (
            Step("apply", name),
            kind,
            [f"{name} = {split if kind == 'fields' else 'json.loads'}"],
        )

    def _pairs(self, to_fold):
        key = random_key_kind(self.rng)
        if not to_fold and self.rng.random() < 0.2:
            step, lines = self._define("key_by", self.kind, key)
            return step, tuple_of(key, self.kind), lines
        parts = self.rng.choices(["int", "int", "eighths", *FOLDS], k=2)
        value = self.rng.choice([parts[0], parts[0], tuple_of(*parts)])
        kind = tuple_of(key, value if to_fold or self.rng.random() < 0.6 else random_kind(self.rng))
        step, lines = self._define(self.rng.choice(["map", "apply"]), self.kind, kind)
        return step, kind, lines

    def _count(self):
        verb, key = self.rng.choice(["count_by", "distinct"]), random_key_kind(self.rng)
        if self.kind in ("str", "int", "float") and self.rng.random() < 0.5:
            step, key, lines = Step(verb, None), self.kind, []
        else:
            step, lines = self._define(verb, self.kind, key)
        return step, tuple_of(key, "int") if verb == "count_by" else self.kind, lines

    def _folded(self, kind, a, b):
        if isinstance(kind, Shape) and kind.form == "tuple":
            parts = [self._folded(p, f"{a}[{n}]", f"{b}[{n}]") for n, p in enumerate(kind.parts)]
            return f"({', '.join(parts)},)"
        return self.rng.choice(FOLDS.get(kind, ["{a}", "{b}"])).format(a=a, b=b)

    def _fold(self):
        name, value = self._write.name("fold"), self.kind.parts[1]
        admits = partial(can_fold, value)
        if value in ("int", "eighths", "float", "str") and self.rng.random() < 0.6:
            adds = value in ("int", "eighths") and self.rng.random() < 0.6
            extreme = self.rng.choice(["min", "max"])
            if self.rng.random() < 0.5:
                return self._combine("sum" if adds else extreme, admits)
            lines = [f"{name} = {'operator.add' if adds else extreme}"]
        else:
            form = self.rng.choice(["{} = lambda a, b: {}", "def {}(a, b):\n    return {}"])
            lines = [form.format(name, self._folded(value, "a", "b"))]
        return Step("reduce_by_key", name, admits=admits), self.kind, lines

    def _combine(self, total, admits):
        combiner = self._write.name("combiner")
        lines = [f"def {combiner}(key, values):", f"    yield key, {total}(values)"]
        if self.rng.random() < 0.5:
            return Step("reduce", combiner, {"combiner": combiner}, admits), self.kind, lines
        name, kind = self._write.name("reducer"), random_kind(self.rng)
        scope = Scope().having("key", self.kind.parts[0]).having("total", self.kind.parts[1])
        opening = [f"total = {total}(values)"]
        lines += self._write.function(name, "key, values", scope, kind, True, opening)
        return Step("reduce", name, {"combiner": combiner}, admits), kind, lines

    def _reduce(self):
        key, value = self.kind.parts
        name, kind = self._write.name("reducer"), tuple_of(key, random_kind(self.rng, 1))
        scope, opening = self._read_values(Scope().having("key", key), value, kind)
        lines = self._write.function(name, "key, values", scope, kind, True, opening)
        if self.rng.random() < 0.7:
            return Step("reduce", name), kind, lines
        order = self._write.name("order")
        rule = self.rng.choice(["int($int)", "str($str)", "-int($int)", "(bool($test), str($str))"])
        sort_key = self._write.fill(rule, Scope().having("value", value), 0)
        lines.append(f"{order} = lambda value: {sort_key}")
        return Step("reduce", name, {"sort_values": order}), kind, lines

    def _read_values(self, scope, value, result):
        """A reducer's first lines, and the scope that follows them."""
        item, stream = WIDER.get(value, value), Shape("many", (value,))
        if self.rng.random() < 0.15:
            return scope.having("values", stream), []
        if self.rng.random() < 0.35:
            lines, scope = self._write.loop_first(scope.having("values", stream), result)
            return scope, lines
        lines = []
        for _ in range(self.rng.choice([1, 1, 1, 2])):
            source, kind = self.rng.choice(READINGS + READINGS_OF.get(item, []) * 2)
            name = self._write.name("read")
            lines.append(f"{name} = {source}")
            kinds = {"item": value, "list": LISTS.get(item, stream)}
            scope = scope.having(name, kinds.get(kind, kind))
        return scope, lines
