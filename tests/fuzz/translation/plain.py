"""What a chain of steps gives in plain Python."""

import functools
import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace

NAN = float("nan")


@dataclass(frozen=True)
class Step:
    verb: str
    function: str | None  # its name in the module
    options: dict = field(default_factory=dict)  # the names of further functions
    # Whether a value may be folded in any grouping, with the same result.
    admits: Callable = lambda value: True

    @property
    def shuffles(self):
        return self.verb in ("reduce", "reduce_by_key", "count_by", "distinct")

    def __str__(self):
        options = [f"{option}={name}" for option, name in self.options.items()]
        return f".{self.verb}({', '.join([self.function or '', *options])})"


class UnpromisedError(Exception):
    """raymr refuses this record, or promises no one answer for it."""


def stand_in_for_raymr(counts):
    def counter(name):
        return SimpleNamespace(add=lambda n=1: counts.update({name: int(operator.index(n))}))

    return SimpleNamespace(counter=counter, broadcast=lambda value: SimpleNamespace(value=value))


def usable(key):
    """All NaNs are one key."""
    if isinstance(key, tuple):
        parts = tuple(map(usable, key))
        return key if parts == key else parts
    if isinstance(key, list | dict | set | complex):
        raise UnpromisedError
    return key if key == key else NAN


def records_in(result):
    if isinstance(result, str | tuple | dict | int | float):
        raise UnpromisedError
    return result or ()


ON_EACH = {
    "map": lambda function, record: records_in(function(record)),
    "apply": lambda function, record: [function(record)],
    "filter": lambda function, record: [record] if function(record) else [],
    "key_by": lambda function, record: [(function(record), record)],
    "map_values": lambda function, pair: [(pair[0], function(pair[1]))],
}


class Run:
    """It goes on after an error, to find all the inputs that lead to one.

    Each record is held with the numbers of the inputs that it comes from.
    """

    def __init__(self, records):
        self.traced = [((number,), record) for number, record in enumerate(records)]
        self.is_ordered = True
        self.errors = []  # those of which raymr may meet any one first
        self.failing, self.unpromised = set(), set()

    @property
    def records(self):
        return [record for _, record in self.traced]

    def take(self, step, names):
        function = names[step.function] if step.function else lambda record: record
        if step.shuffles:
            self._shuffle(step, function, names.get(step.options.get("sort_values")))
        else:
            self._on_each(functools.partial(ON_EACH[step.verb], function))

    def _on_each(self, results_of):
        traced, has_failed = [], False
        for origins, record in self.traced:
            try:
                for result in results_of(record):
                    traced.append((origins, result))
            except UnpromisedError:
                self.unpromised.update(origins)
            except Exception as error:
                self.failing.update(origins)
                if not (has_failed and self.is_ordered):
                    self.errors.append(error)
                has_failed = True
        self.traced = traced

    def _shuffle(self, step, function, sort_key):
        def keyed(record):
            is_pair = step.verb.startswith("reduce")
            key, value = record if is_pair else (function(record), record)
            if not step.admits(value):
                raise UnpromisedError
            return [(usable(key), value)]

        def reduced(group):
            key, values = group
            match step.verb:
                case "count_by":
                    return [(key, len(values))]
                case "distinct":
                    return values[:1]
                case "reduce_by_key":
                    return [(key, functools.reduce(function, values))]
            return records_in(
                function(key, iter(sorted(values, key=sort_key) if sort_key else values))
            )

        self._on_each(keyed)
        self.is_ordered = False
        if sort_key:  # it may fail on any value before a reducer runs
            self._on_each(lambda pair: [pair] if sort_key(pair[1]) is not None else [])
        groups = {}
        for origins, (key, value) in self.traced:
            all_origins, values = groups.setdefault(key, ([], []))
            all_origins += origins
            values.append(value)
        self.traced = [(origins, (key, values)) for key, (origins, values) in groups.items()]
        self._on_each(reduced)


class Module:
    """Generated source, run with counters that count here."""

    def __init__(self, source):
        self.counts = Counter()
        self.names = {"raymr": stand_in_for_raymr(self.counts)}
        self.define(source)

    def define(self, source):
        exec(source, self.names)

    def run(self, steps, records):
        self.counts.clear()
        run = Run(records)
        for step in steps:
            run.take(step, self.names)
        return run


def shown(value):
    """Its `ascii`, but with sets in order, and with integers of any length."""
    try:
        if "{" not in (text := ascii(value)):
            return text
    except ValueError:
        if isinstance(value, int):
            return hex(value)
    if isinstance(value, set):
        return f"set({sorted(map(shown, value))})"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{shown(key)}: {shown(item)}' for key, item in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"{type(value).__name__.replace('Row', 'tuple')}({', '.join(map(shown, value))})"
    return text
