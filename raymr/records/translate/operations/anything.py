"""What holds for a column of any type."""

from functools import reduce

import numpy as np

from raymr.records.translate.merging import typed
from raymr.records.translate.operations import text
from raymr.records.translate.values import Bools, Constant, Nullable, Strs, Value

# Up to this many comparisons of a column cost less than making its strings.
MAX_CHOICES = 6


def is_none(value: Value, other: Constant) -> Value | None:
    if other.value is not None:
        return None
    if isinstance(value, Nullable) and value.value.kind:
        return Bools(value.missing)
    return Constant(value.kind is type(None), len(value)) if value.kind else None


def is_instance(value: Value, classes: type | tuple) -> Constant | None:
    are_types = isinstance(classes, type) or set(map(type, classes)) == {type}
    if not (value.kind and are_types):
        return None
    return Constant(issubclass(value.kind, classes), len(value))


def is_among(choices: tuple | list | set | frozenset, texts: Strs) -> Bools | None:
    if not 0 < len(choices) <= MAX_CHOICES:
        return None
    columns = [typed(Constant(choice, len(texts))) for choice in choices]
    if not all(isinstance(column, Strs) for column in columns):
        return None
    equals = text.comparison(np.equal)
    return Bools(reduce(np.logical_or, (equals(texts, column).array for column in columns)))  # type: ignore[arg-type]
