"""Random statements, and the functions that are made of them."""

from dataclasses import dataclass, replace

from tests.fuzz.translation.expressions import MAX_LOOPS, Expressions, Scope
from tests.fuzz.translation.grammar import LITERALS
from tests.fuzz.translation.kinds import LISTS, Shape, random_kind
from tests.fuzz.translation.patterns import Pattern

CAUGHT = [
    *["Exception"] * 4,
    *["ValueError", "(ValueError, IndexError)", "(KeyError, TypeError)", "ArithmeticError"],
    *["LookupError", "json.JSONDecodeError", "(AttributeError, ZeroDivisionError) as error"],
]
UPDATES = {
    "int": ["+=", "+=", "+=", "-=", "*=", "//=", "%=", "|=", "&=", "^="],
    "float": ["+=", "+=", "-=", "*=", "/="],
    "str": ["+="],
    "bool": ["|=", "&=", "^="],
}
# A variable that feeds on itself in a loop could double in every round.
BOUNDED = {"int": "$int % 1000003", "float": "float($float)", "str": "$str[:12]", "bool": "$bool"}


@dataclass(frozen=True)
class Body:
    """What the statements at some place in a function may do."""

    kind: object  # of what the function returns or yields
    is_generator: bool
    nesting: int = 2  # how many more blocks may open
    carried: tuple = ()  # the names and kinds of the variables that may be assigned again
    steady: Scope | None = None  # in a loop, the values that do not depend on earlier rounds


def indented(lines):
    return [f"    {line}" for line in lines]


class Functions(Expressions):
    """A statement's method gives its lines, and the scope that follows it."""

    def depth(self):
        return self.rng.choice([0, 1, 1, 1, 2, 2, 3])

    def write(self, rule, scope):
        return self.fill(rule, scope, self.depth())

    def function(self, name, parameters, scope, kind, gives_many=False, opening=()):
        """The lines that define it. With `gives_many`, it yields its results or returns a list."""
        if self.chance(0.15):
            held = self.rng.choice(["int", "str", "float"])
            inner = self.function(
                "inner", parameters, scope.having("held", held), kind, gives_many, opening
            )
            maker = [f"def make_{name}(held):", *indented([*inner, "return inner"])]
            return [*maker, f"{name} = make_{name}({self.rng.choice(LITERALS[held])})"]
        if not opening and self.chance(0.35):
            return [self._lambda(name, parameters, scope, kind, gives_many)]
        body = Body(kind, gives_many, nesting=self.rng.choice([0, 1, 1, 2, 3]))
        lines = [*opening, *self.block(scope, body, self.rng.randint(0, 3), ends=True)]
        if self.chance(0.25):
            lines = ["try:", *indented(lines), "except Exception:", *indented(self._rescue(body))]
        return [f"def {name}({parameters}):", *indented(lines)]

    def _lambda(self, name, parameters, scope, kind, gives_many):
        result = self._several(kind, scope) if gives_many else self.value(kind, scope, self.depth())
        if self.chance(0.15):  # the line alone does not tell which lambda is meant
            return f"_, {name} = lambda {parameters}: None, lambda {parameters}: {result}"
        return f"{name} = lambda {parameters}: {result}"

    def _several(self, kind, scope):
        if kind in LISTS and self.chance(0.5):
            return self.value(LISTS[kind], scope, self.depth())
        if self.chance(0.6):
            return self.rng.choice(["[{}]", "({})"]).format(self.comprehension(kind, scope, 1))
        items = [self.value(kind, scope, self.depth()) for _ in range(self.rng.randint(1, 2))]
        return f"[{', '.join(items)}]" + self.write(
            self.rng.choice(["", " if $test else []"]), scope
        )

    def helper(self, name, parameters, kind, scope, depth):
        if self.chance(0.3):
            return super().helper(name, parameters, kind, scope, depth)
        lines = self.block(scope, Body(kind, False, nesting=1), self.rng.randint(0, 1), ends=True)
        return [f"def {name}({parameters}):", *indented(lines)]

    def block(self, scope, body, count, ends=False):
        simple = [self._assign] * 4 + [self._unpack, self._count, self._check, self._leave]
        simple += [self._update] * (6 if body.carried else 1) + [self._result] * body.is_generator
        compound = [self._branch] * 3 + [self._match, self._match, self._attempt, self._walrus]
        compound += [self._loop] * (4 if scope.loops < MAX_LOOPS else 0)
        lines = []
        for _ in range(count):
            statement = self.rng.choice(simple + compound if body.nesting else simple)
            written, scope = statement(scope, replace(body, nesting=body.nesting - 1))
            lines += written
        return lines + self._result(scope, body)[0] if ends else lines

    def _inner_block(self, scope, body):
        ends = self.chance(0.6 if body.is_generator else 0.1 if body.carried else 0.6)
        return indented(self.block(scope, body, self.rng.randint(0 if ends else 1, 2), ends))

    def _result(self, scope, body):
        if body.is_generator and self.chance(0.15):
            return [f"yield from {self._several(body.kind, scope)}"], scope
        verb = "yield" if body.is_generator else "return"
        return [f"{verb} {self.value(body.kind, scope, self.depth())}"], scope

    def _rescue(self, body):
        counting = ['raymr.counter("rescued").add()'] * self.chance(0.4)
        if body.is_generator:
            return [*counting, "return"]
        can_be_made = not isinstance(body.kind, Shape) or body.kind.form != "row"
        return [*counting, f"return {self.value(body.kind, Scope(), -3) if can_be_made else None}"]

    def _assign(self, scope, body):
        name = self.name("value")
        parsed = [kind for kind in ("fields", "event") if scope.can_fill(f"${kind}")]
        parsed = [kind for kind in parsed if not scope.sources_of(kind)]
        kind = parsed[0] if parsed and self.chance(0.7) else random_kind(self.rng, 1)
        return [f"{name} = {self.value(kind, scope, self.depth())}"], scope.having(name, kind)

    def _unpack(self, scope, body):
        fields = ["key", "str", "int_text", "float_text", "int_text", "str"]
        choices = [
            ("$fields", fields),
            ("$fields", [*fields[:3], "*strs"]),
            ("$strs", ["str", "*strs"]),
            ("$strs", ["*strs", "str"]),
            ("$strs", ["str", "*strs", "str"]),
            ("$strs[:2]", ["str", "str"]),
            ("$str.partition($needle)", ["str"] * 3),
            ("divmod($int, 7)", ["int", "int"]),
            ("$int, $str", ["int", "str"]),
        ]
        for source, kind in scope.places:
            if isinstance(kind, Shape) and kind.form in ("tuple", "named", "row"):
                choices += [(source, kind.parts)] * 3
        rule, kinds = self.rng.choice([choice for choice in choices if scope.can_fill(choice[0])])
        source, targets = self.write(rule, scope), []
        for kind in kinds:
            name = self.name("part")
            targets.append(f"*{name}" if kind == "*strs" else name)
            scope = scope.having(name, "strs" if kind == "*strs" else kind)
        return [f"({', '.join(targets)},) = {source}"], scope

    def _update(self, scope, body):
        if body.carried:
            (name, kind), lines = self.rng.choice(body.carried), []
        else:
            name, kind = self.name("total"), self.rng.choice(list(UPDATES))
            lines, scope = [self.write(f"{name} = ${kind}", scope)], scope.having(name, kind)
        if self.chance(0.3):
            return [*lines, self.write(f"{name} = {BOUNDED[kind]}", scope)], scope
        operator = self.rng.choice(UPDATES[kind])
        return [*lines, self.write(f"{name} {operator} ${kind}", body.steady or scope)], scope

    def _count(self, scope, body):
        rule = self.rng.choice(["SEEN.add()", "SEEN.add($small)", 'raymr.counter("other").add(2)'])
        return [self.write(rule, scope)], scope

    def _check(self, scope, body):
        condition = self.write(self.rng.choice(["$test", "$int % 50 != 7", "len($str) < 9"]), scope)
        if self.chance(0.5):
            return [
                f"assert {condition}" + self.write(self.rng.choice(["", ", $str"]), scope)
            ], scope
        error = self.rng.choice(["ValueError($str)", "KeyError($int)", "TypeError"])
        return [f"if not {condition}:", self.write(f"    raise {error}", scope)], scope

    def _leave(self, scope, body):
        if body.steady and self.chance(0.8):
            way_out = self.rng.choice(["continue", "break"])
        else:
            way_out = "return" if body.is_generator else self._result(scope, body)[0][0]
        return [self.write("if $test:", scope), f"    {way_out}"], scope

    def _branch(self, scope, body):
        heads = ["if $test:", *["elif $test:"] * self.chance(0.3), *["else:"] * self.chance(0.6)]
        name, kind = self.name("chosen"), random_kind(self.rng, 1)
        assigns = self.chance(0.5)
        lines = []
        for head in heads:
            lines.append(self.write(head, scope))
            if assigns:
                lines.append(f"    {name} = {self.value(kind, scope, self.depth())}")
            if not assigns or self.chance(0.3):
                lines += self._inner_block(scope, body)
        # Without an `else`, reading it may be an UnboundLocalError.
        is_read = assigns and (heads[-1] == "else:" or self.chance(0.2))
        return lines, scope.having(name, kind) if is_read else scope

    def _walrus(self, scope, body):
        name, kind = self.name("found"), self.rng.choice(["int", "str", "float"])
        test = self.rng.choice(["({0} := ${1})", "({0} := ${1}) $compare ${1}"]).format(name, kind)
        after = scope.having(name, kind)
        return [self.write(f"if {test}:", scope), *self._inner_block(after, body)], after

    def _match(self, scope, body):
        on_line = scope.can_fill("$line") and self.chance(0.6)
        pattern = Pattern(self.rng, self.separator if on_line else None)
        name = self.name("match")
        call = self.write(
            f"{self.compiled(pattern)}.$find({'$line' if on_line else '$str'})", scope
        )
        heads = [[f"if {name} := {call}:"], [f"{name} = {call}", f"if {name} is not None:"]]
        inner = scope.with_places(pattern.places_in(name))
        block = self.block(inner, body, self.rng.randint(0, 1), ends=True)
        return [*self.rng.choice(heads), *indented(block)], scope

    def _attempt(self, scope, body):
        name, kind = self.name("tried"), self.rng.choice(["int", "float", "str"])
        lines = ["try:", self.write(f"    {name} = ${kind}", scope)]
        if self.chance(0.4):
            lines += self._inner_block(scope.having(name, kind), body)
        for caught in self.rng.sample(CAUGHT, self.rng.choice([1, 1, 2])):
            fallback = [f"{name} = {self.rng.choice(LITERALS[kind])}"]
            ways = [fallback, fallback, self._rescue(body), *[["continue"]] * bool(body.steady)]
            lines += [f"except {caught}:", *indented(self.rng.choice(ways))]
        if self.chance(0.15):
            lines += self.rng.choice([["else:", "    SEEN.add()"], ["finally:", "    SEEN.add()"]])
        return lines, scope.having(name, kind)

    def _loop(self, scope, body):
        head, inner = self.loop(scope, self.rng.randint(0, 1))
        targets = inner.places[len(scope.places) :]
        steady = (body.steady or scope).with_places(() if body.steady else targets)
        lines, carried = [], body.carried
        for kind in self.rng.choices(list(UPDATES), [4, 2, 2, 1], k=self.rng.choice([0, 1, 1, 2])):
            name = self.name("carried")
            lines.append(f"{name} = {self.rng.choice(LITERALS[kind])}")
            carried += ((name, kind),)
            inner, scope = inner.having(name, kind), scope.having(name, kind)
        within = replace(body, carried=carried, steady=replace(steady, loops=inner.loops))
        lines += [f"{head}:", *self._inner_block(inner, within)]
        if carried:
            lines += indented(self._update(inner, within)[0])
        if self.chance(0.1):
            lines += ["else:", *self._inner_block(scope, body)]
        return lines, scope.with_places(targets) if self.chance(0.15) else scope

    def loop_first(self, scope, kind):
        """A loop to open a generator with, and the scope that follows it."""
        return self._loop(scope, Body(kind, is_generator=True, nesting=1))
