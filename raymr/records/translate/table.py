"""The operations that raymr knows, each with its column forms. The manual lists them.

An operation belongs here only if, on values of built-in types, it changes nothing, gives the same
result each time, and gives no iterator. The first form whose annotations fit the arguments is
taken. Where none applies, CPython's own operation runs on each row. So one without forms is exact
too, and lets the rest of a function stay in columns.
"""

import collections
import datetime as dt
import inspect
import json
import math
import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from raymr.records.stand_ins import parse_json
from raymr.records.translate.operations import (
    anything,
    documents,
    fields,
    folds,
    iterators,
    lists,
    lookups,
    numbers,
    patterns,
    text,
)

Operation = Callable[..., Any]
Form = Callable[..., Any]


def sliced(value: Any, start: object, stop: object, step: object) -> object:  # noqa: ANN401
    return value[start:stop:step]


def _comparison(function: np.ufunc) -> list[Form]:
    return [numbers.comparison(function), text.comparison(function)]


def _without_forms(owner: object, names: str) -> dict[Operation, list[Form]]:
    return {getattr(owner, name): [] for name in names.split()}


OPERATIONS: dict[Operation, list[Form]] = {
    # Operators
    operator.add: [
        numbers.additive(np.add),
        text.concatenate,
        fields.concatenate,
        lists.concatenate,
        folds.add,
    ],
    operator.sub: [numbers.additive(np.subtract)],
    operator.mul: [numbers.multiply],
    operator.truediv: [numbers.divide],
    operator.floordiv: [numbers.integer_division(np.floor_divide)],
    operator.mod: [numbers.integer_division(np.remainder)],
    operator.and_: [numbers.bitwise(np.bitwise_and)],
    operator.or_: [numbers.bitwise(np.bitwise_or)],
    operator.xor: [numbers.bitwise(np.bitwise_xor)],
    operator.rshift: [numbers.shift_right],
    operator.neg: [numbers.negate],
    operator.eq: _comparison(np.equal),
    operator.ne: _comparison(np.not_equal),
    operator.lt: _comparison(np.less),
    operator.le: _comparison(np.less_equal),
    operator.gt: _comparison(np.greater),
    operator.ge: _comparison(np.greater_equal),
    operator.is_: [anything.is_none],
    operator.contains: [text.contains, lookups.contains, fields.has_key, documents.has_member],
    operator.getitem: [
        fields.field_at,
        fields.value_of,
        lists.item_at,
        text.character_at,
        documents.member,
        lookups.value_of,
        patterns.group,
    ],
    sliced: [fields.some_fields, lists.sublist, text.substring],
    getattr: [fields.named_field],
    **_without_forms(operator, "pos invert pow lshift"),
    # Built-in functions
    bool: [
        numbers.is_nonzero,
        text.is_filled,
        lists.is_filled,
        fields.is_filled,
        documents.is_filled,
        patterns.is_true,
    ],
    int: [text.to_integer, numbers.to_integer(np.trunc)],
    float: [text.to_float, numbers.to_float],
    str: [text.to_text],
    format: [text.to_text],
    len: [lists.length, text.length, fields.width, lists.set_length],
    abs: [numbers.absolute],
    round: [numbers.to_integer(np.rint)],
    min: [numbers.extreme(np.less), lists.extreme(is_max=False), folds.least],
    max: [numbers.extreme(np.greater), lists.extreme(is_max=True), folds.greatest],
    sum: [lists.total],
    any: [lists.any_true],
    all: [lists.all_true],
    sorted: [lists.in_order, lists.set_in_order],
    list: [lists.copy, fields.to_list, text.characters],
    tuple: [fields.to_tuple],
    set: [lists.to_set],
    isinstance: [anything.is_instance],
    zip: [iterators.zip_lists],
    enumerate: [iterators.number_items],
    range: [iterators.up_to, iterators.from_to],
    reversed: [iterators.backwards],
    iter: [iterators.iterate],
    next: [iterators.advance],
    **{function: [] for function in (frozenset, dict, divmod, repr, ascii, ord, chr)},
    # Strings
    str.split: [text.split_words, text.split],
    str.rsplit: [text.split_from_right],
    str.partition: [text.partition],
    str.strip: [text.stripping(left=True, right=True)],
    str.lstrip: [text.stripping(left=True, right=False)],
    str.rstrip: [text.stripping(left=False, right=True)],
    str.startswith: [text.affix_test(at_end=False)],
    str.endswith: [text.affix_test(at_end=True)],
    str.find: [text.find],
    str.count: [text.count],
    str.replace: [text.replace],
    str.join: [text.join],
    str.isascii: [text.is_ascii],
    **{change: [text.case_change(change)] for change in (str.lower, str.upper, str.casefold)},
    **{
        test: [text.class_test(test)]
        for test in (
            str.isdigit,
            str.isdecimal,
            str.isnumeric,
            str.isalpha,
            str.isalnum,
            str.isspace,
        )
    },
    **_without_forms(str, "rpartition splitlines rfind index removeprefix removesuffix"),
    **_without_forms(str, "title capitalize islower isupper istitle translate zfill format"),
    # Lists, tuples, dicts and sets
    dict.get: [fields.value_or, documents.member_or, lookups.value_or],
    **_without_forms(dict, "keys values items"),
    **_without_forms(list, "count index"),
    **_without_forms(tuple, "count index"),
    **_without_forms(set, "union intersection difference issubset isdisjoint"),
    collections.Counter: [],
    collections.Counter.most_common: [],
    # Regular expressions
    **{method: [patterns.first_match(method)] for method in patterns.FIRST_MATCH},
    re.Pattern.findall: [patterns.find_all],
    re.Pattern.split: [patterns.split],
    re.Pattern.sub: [patterns.substitute],
    **_without_forms(re, "compile match fullmatch search findall split sub"),
    re.Match.group: [patterns.group, patterns.whole_match],
    re.Match.groups: [patterns.groups],
    **_without_forms(re.Match, "groupdict start end span"),
    # The rest of the standard library
    json.loads: [documents.loads],
    parse_json: [documents.loads],
    math.floor: [numbers.to_integer(np.floor)],
    math.ceil: [numbers.to_integer(np.ceil)],
    **_without_forms(math, "sqrt exp log log2 log10 sin cos fabs hypot isnan isinf isfinite fsum"),
    **_without_forms(dt.date, "fromisoformat isoformat strftime weekday"),
    **_without_forms(dt.datetime, "fromisoformat fromtimestamp strptime isoformat date"),
    dt.timedelta.total_seconds: [],
}

# The number of arguments that each of these needs.
PATTERN_SHORTHANDS: dict[Operation, int] = {re.match: 2, re.fullmatch: 2, re.search: 2}
PATTERN_SHORTHANDS |= {re.findall: 2, re.split: 2, re.sub: 3}
# They have no use for CPython's own form, which would give an iterator or move one on.
ONLY_AS_COLUMNS = {zip, enumerate, range, reversed, iter, next}
CONSUMERS: list[Operation] = [min, max, sum, any, all, sorted, list, tuple, set, frozenset, dict]
CONSUMERS += [collections.Counter, math.fsum]
# The argument at this position is iterated, and may therefore be an iterator.
ITERATED_AT = dict.fromkeys(CONSUMERS, 0) | {str.join: 1}
METHOD_NAMES = {operation.__name__ for operation in OPERATIONS if "." in operation.__qualname__}
# Only syntax leads to these, since its rules keep them from showing identity or giving a method.
ONLY_AS_SYNTAX = {getattr, operator.is_}


def is_operation(value: object) -> bool:
    """It asks nothing of a user's own object, not even its hash."""
    is_function = inspect.isroutine(value) and not inspect.ismethod(value)
    return (is_function or type(value) is type) and (
        value in OPERATIONS and value not in ONLY_AS_SYNTAX
    )
