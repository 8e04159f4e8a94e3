"""Random expressions of a given kind, from the grammar and the variables in scope."""

import ast
import itertools
import re
from dataclasses import dataclass, replace
from functools import cache

from tests.fuzz.translation.grammar import LITERALS, LOOPS, NEEDS, OPERATIONS, READINGS, TOKENS
from tests.fuzz.translation.kinds import WIDER, Shape, places_in
from tests.fuzz.translation.patterns import Pattern

HOLE = re.compile(r"\$([a-z_]+)")
# Each loop within another multiplies the time that a case takes.
MAX_LOOPS = 2


@dataclass(frozen=True)
class Scope:
    places: tuple = ()  # each is the source that reads a value, and its kind
    loops: int = 0

    def having(self, name, kind):
        return self.with_places(places_in(name, kind))

    def with_places(self, places):
        return replace(self, places=(*self.places, *places))

    def sources_of(self, kind):
        return [source for source, its in self.places if kind in (its, WIDER.get(its))]

    def can_fill(self, rule):
        kinds = {kind for _, kind in self.places}
        return all(needed & kinds for needed in needs_of(rule))

    def is_at_hand(self, rule):
        """Whether the rule reads a variable directly."""
        hole = HOLE.search(rule)[1]
        return self.can_fill(rule) and (hole in NEEDS or bool(self.sources_of(hole)))


@cache
def needs_of(rule):
    return [NEEDS[hole] for hole in HOLE.findall(rule) if hole in NEEDS]


@cache
def needs_brackets(rule):
    plain = HOLE.sub(r"x", rule.replace("$compare", "<").replace("$each", "x for x in $each"))
    loose = ast.BinOp | ast.UnaryOp | ast.BoolOp | ast.Compare | ast.IfExp
    return isinstance(ast.parse(plain).body[0].value, loose) or rule in ("$number", "$any")


class Expressions:
    """`definitions` gathers the lines of the constants and helpers that the expressions use."""

    def __init__(self, rng, separator):
        self.rng = rng
        self.separator = separator
        self.definitions = []
        self._numbers = itertools.count(1)

    def name(self, stem):
        return f"{stem}{next(self._numbers)}"

    def chance(self, share):
        return self.rng.random() < share

    def value(self, kind, scope, depth):
        sources = scope.sources_of(kind)
        if isinstance(kind, Shape):
            if sources and (kind.form in ("row", "many") or self.chance(0.3)):
                return self.rng.choice(sources)
            return self._display(kind, scope, depth)
        goes_deeper = depth > 0 and self.chance(0.85)
        if goes_deeper and (rule := self._rule(OPERATIONS.get(kind, []), scope)):
            return self._operand(rule, scope, depth - 1)
        if kind in LITERALS and (depth < -2 or (depth >= 0 and self.chance(0.15))):
            return self._operand(self.rng.choice(LITERALS[kind]), scope, depth)
        readings = READINGS.get(kind, [])
        rule = self._rule(list(filter(scope.is_at_hand, readings)), scope)
        rule = rule or self._rule(readings, scope)
        # A line is text too, but its fields should be read as often.
        if sources and (not rule or self.chance(0.5 if needs_of(rule) else 0.95)):
            return self.rng.choice(sources[-4:] if self.chance(0.5) else sources)
        return self._operand(rule, scope, depth if needs_of(rule) else min(depth, 0) - 1)

    def fill(self, rule, scope, depth):
        return HOLE.sub(lambda hole: self._hole(hole[1], scope, depth), rule)

    def _rule(self, rules, scope):
        drawn = self.rng.sample(rules, min(len(rules), 12))
        return next(filter(scope.can_fill, drawn), None)

    def _operand(self, rule, scope, depth):
        source = self.fill(rule, scope, depth)
        return f"({source})" if needs_brackets(rule) else source

    def _hole(self, hole, scope, depth):
        if hole in TOKENS:
            return self.fill(self.rng.choice(TOKENS[hole]), scope, depth - 1 if depth else 0)
        match hole.split("_", 1):
            case ["separator"]:
                return "None" if self._splits_at_spaces() else repr(self.separator)
            case ["regex"]:
                return repr(Pattern(self.rng, max_groups=0).text)
            case ["pattern"]:
                return self.compiled(Pattern(self.rng, max_groups=0))
            case ["grouped"]:
                return self.compiled(Pattern(self.rng))
            case ["f", "string"]:
                return self._f_string(scope, depth)
            case ["each", kind]:
                return self.comprehension(kind, scope, depth)
            case ["call", kind]:
                return self.call(kind, scope, depth)
        return self.value(hole, scope, depth)

    def _splits_at_spaces(self):
        return self.separator.isspace() and self.chance(0.4)

    def _display(self, shape, scope, depth):
        parts = [self.value(part, scope, depth) for part in shape.parts]
        if shape.form == "dict":
            return f"{{{', '.join(map('{!r}: {}'.format, shape.names, parts))}}}"
        if shape.form == "named":
            if self.chance(0.3):
                parts = list(map("{}={}".format, shape.names, parts))[::-1]
            return f"Named{len(parts)}({', '.join(parts)})"
        return f"({', '.join(parts)}{',' * (len(parts) == 1)})"

    def compiled(self, pattern):
        name = self.name("PATTERN")
        self.definitions.append(f"{name} = re.compile({pattern.text!r}, {pattern.flags or 0})")
        return name

    def _f_string(self, scope, depth):
        pieces = []
        for _ in range(self.rng.randint(1, 3)):
            kind = self.rng.choice(["int", "float", "str", "str", "bool", "any"])
            source = self.value(kind, scope, depth)
            if re.search(r"\\|#|'''", source):  # Python 3.11 allows none of these here
                source = "LIMIT"
            formats = [f":{spec}" for spec in TOKENS.get(f"{kind}_format", [])]
            ending = self.rng.choice([*formats, "!r", "!s"]) if self.chance(0.4) else ""
            pieces.append(f"{self.rng.choice(['', '-', 'é ', '{{'])}{{ {source}{ending}}}")
        return f"f'''{''.join(pieces)}'''"

    def loop(self, scope, depth):
        """A loop's `for ... in ...`, and the scope within it."""
        streams = [place for place in scope.places if getattr(place[1], "form", "") == "many"]
        if streams and scope.loops == 0 and self.chance(0.8):
            source, stream = self.rng.choice(streams)
            kinds = stream.parts
        else:
            rule, kinds = self.rng.choice(LOOPS if scope.loops < MAX_LOOPS else [("(1,)", ["int"])])
            source = self.fill(rule, replace(scope, loops=scope.loops + 1), depth)
        if len(kinds) == 1 and getattr(kinds[0], "form", "") == "tuple" and self.chance(0.5):
            kinds = kinds[0].parts if len(kinds[0].parts) > 1 else kinds
        names = [self.name("item") for _ in kinds]
        inner = replace(scope, loops=scope.loops + 1)
        for name, kind in zip(names, kinds, strict=True):
            inner = inner.having(name, kind)
        return f"for {', '.join(names)} in {source}", inner

    def comprehension(self, kind, scope, depth):
        clauses, inner = self.loop(scope, depth)
        if self.chance(0.15):
            further, inner = self.loop(inner, 0)
            clauses += f" {further}"
        if self.chance(0.35):
            clauses += self.fill(" if $test", inner, min(depth, 1))
        return f"{self.value(kind, inner, depth)} {clauses}"

    def call(self, kind, scope, depth):
        """A call of a new helper, whose second parameter has a default."""
        name = self.name("helper")
        first, second = self.rng.choices(["int", "str", "float"], k=2)
        inner = Scope(loops=scope.loops).having("first", first).having("second", second)
        default = self.rng.choice(LITERALS[second])
        self.definitions += self.helper(name, f"first, second={default}", kind, inner, depth)
        further = self.rng.choice(["", f", ${second}", f", second=${second}"])
        return self.fill(f"{name}(${first}{further})", scope, depth)

    def helper(self, name, parameters, kind, scope, depth):
        return [f"{name} = lambda {parameters}: {self.value(kind, scope, depth)}"]
