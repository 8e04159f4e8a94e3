"""Guessing types from what Python's JSON parser gives."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

from raymr.columns.texts import Texts
from raymr.io.tables.guess import Guess, are_keys_data
from raymr.io.tables.looks import Looks
from raymr.io.tables.numbers import Reading
from raymr.io.tables.values import FractionText, IntegerText
from raymr.io.text.numerals import EXACT_BELOW

# Python refuses to convert thousands of digits, and no type holds more than these.
MAX_INTEGER_DIGITS = 20


def values_by_key(objects: Iterable[dict[str, object]]) -> dict[str, list[object]]:
    values = defaultdict[str, list[object]](list)
    for item in objects:
        for key, value in item.items():
            values[key].append(value)
    return values


def usual_keys(objects: list[dict[str, object]]) -> float:
    return sum(map(len, objects)) / max(1, sum(map(bool, objects)))


def guess_column(values: list[object]) -> Guess:
    """Only a whole column is ever doubted, so only it needs its looks."""
    guess = _guess_values(values)
    texts = [value.encode() for value in values if isinstance(value, str) and value]
    are_numbers = bool(guess.readings & {Reading.INTEGER, Reading.REAL})
    return replace(guess, looks=Looks.of(Texts.from_bytes(texts), are_numbers))


def _guess_values(values: list[Any]) -> Guess:
    values = [value for value in values if value is not None]
    if not values:
        return Guess()
    kinds = set(map(type, values))
    guess = Guess(frozenset(), is_blank=False, has_bare_value=True)
    if kinds == {list}:
        item = _guess_values(list(chain.from_iterable(values)))
        return replace(guess, readings=frozenset([Reading.LIST]), item=item)
    if kinds == {dict}:
        return _guess_objects(replace(guess, readings=frozenset([Reading.OBJECT])), values)
    if kinds == {bool}:
        return replace(guess, readings=frozenset([Reading.BOOL]))
    if kinds <= {IntegerText, FractionText}:
        return replace(guess, readings=_readings_of_numbers(values, FractionText in kinds))
    return guess


def _guess_objects(guess: Guess, objects: list[dict[str, object]]) -> Guess:
    members = values_by_key(objects)
    usual = usual_keys(objects)
    if are_keys_data(len(members), usual):
        return replace(guess, item=_guess_values(list(chain.from_iterable(members.values()))))
    guesses = {key: _guess_values(values) for key, values in members.items()}
    return replace(guess, members=guesses, usual_keys=usual)


def _readings_of_numbers(numbers: list[str], has_fractions: bool) -> frozenset[Reading]:
    integers = [
        int(text[: MAX_INTEGER_DIGITS + 1]) for text in numbers if type(text) is IntegerText
    ]
    least, greatest = min(integers, default=0), max(integers, default=0)
    ranges = {Reading.REAL: range(1 - EXACT_BELOW, EXACT_BELOW)}
    if not has_fractions:
        ranges |= {Reading.INTEGER: range(-(2**63), 2**63), Reading.UNSIGNED: range(2**64)}
    return frozenset(
        reading for reading, held in ranges.items() if least in held and greatest in held
    )
