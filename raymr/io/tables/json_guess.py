"""Guessing the types of JSON's values."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.texts import Texts
from raymr.io.tables.guess import Guess, are_keys_data
from raymr.io.tables.looks import Looks
from raymr.io.tables.numbers import Reading
from raymr.io.tables.values import FractionText, IntegerText
from raymr.io.text.numerals import EXACT_BELOW

# Python refuses to convert thousands of digits, and no type holds more than these.
MAX_INTEGER_DIGITS = 20
# Guesses and types are built by recursion, which takes a few of Python's 1,000 frames a level.
MAX_DEPTH = 100
RANGES = {
    Reading.INTEGER: range(-(2**63), 2**63),
    Reading.UNSIGNED: range(2**64),
    Reading.REAL: range(1 - EXACT_BELOW, EXACT_BELOW),
}


def values_by_key(objects: Iterable[dict[str, object]]) -> dict[str, list[object]]:
    values = defaultdict[str, list[object]](list)
    for item in objects:
        for key, value in item.items():
            values[key].append(value)
    return values


def usual_keys(objects: list[dict[str, object]]) -> float:
    return sum(map(len, objects)) / max(1, sum(map(bool, objects)))


def guess_column(values: list[object]) -> Guess:
    """It raises `RecursionError` for a value that is nested deeper than `MAX_DEPTH`."""
    guess = _guess_values(values, depth=0)
    # Only a whole column is ever doubted, so nested values need no looks.
    texts = [value.encode() for value in values if isinstance(value, str) and value]
    are_numbers = bool(guess.readings & {Reading.INTEGER, Reading.REAL})
    return replace(guess, looks=Looks.of(Texts.from_bytes(texts), are_numbers))


def holds_nothing_new(guess: Guess, column: pa.Array) -> bool:
    """The column has the guess's type, but its integers may still rule out wider types."""
    if pa.types.is_struct(column.type):
        return all(map(holds_nothing_new, guess.members.values(), column.flatten()))
    if pa.types.is_list(column.type) and guess.item:
        return holds_nothing_new(guess.item, column.values)
    if column.type != pa.int64() or not len(column):
        return True
    integers = arrow.to_numpy(column)
    return guess.readings <= _readings_between(int(integers.min()), int(integers.max()))


def _guess_values(values: list[Any], depth: int) -> Guess:
    if depth > MAX_DEPTH:
        raise RecursionError
    values = [value for value in values if value is not None]
    if not values:
        return Guess()
    kinds = set(map(type, values))
    guess = Guess(frozenset(), is_blank=False, has_bare_value=True)
    if kinds == {list}:
        item = _guess_values(list(chain.from_iterable(values)), depth + 1)
        return replace(guess, readings=frozenset([Reading.LIST]), item=item)
    if kinds == {dict}:
        return _guess_objects(
            replace(guess, readings=frozenset([Reading.OBJECT])), values, depth + 1
        )
    if kinds == {bool}:
        return replace(guess, readings=frozenset([Reading.BOOL]))
    if kinds <= {IntegerText, FractionText}:
        return replace(guess, readings=_readings_of_numbers(values, FractionText in kinds))
    return guess


def _guess_objects(guess: Guess, objects: list[dict[str, object]], depth: int) -> Guess:
    members = values_by_key(objects)
    usual = usual_keys(objects)
    if are_keys_data(len(members), usual):
        return replace(
            guess, item=_guess_values(list(chain.from_iterable(members.values())), depth)
        )
    guesses = {key: _guess_values(values, depth) for key, values in members.items()}
    return replace(guess, members=guesses, usual_keys=usual)


def _readings_of_numbers(numbers: list[str], has_fractions: bool) -> frozenset[Reading]:
    integers = [
        int(text[: MAX_INTEGER_DIGITS + 1]) for text in numbers if type(text) is IntegerText
    ]
    readings = _readings_between(min(integers, default=0), max(integers, default=0))
    return readings & {Reading.REAL} if has_fractions else readings


def _readings_between(least: int, greatest: int) -> frozenset[Reading]:
    return frozenset(
        reading for reading, held in RANGES.items() if least in held and greatest in held
    )
