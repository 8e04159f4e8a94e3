"""Looking a column up in a set, a list or a dict from outside the function."""

from collections.abc import Collection

import numpy as np

from raymr.columns import arrow
from raymr.kernels.compiled import Array
from raymr.records.translate.merging import merge, typed
from raymr.records.translate.values import Bools, Boxed, Constant, Guarded, Ints, Piece, Strs, Value

ABSENT = -1
Key = Strs | Ints


def _places_among(choices: Collection[object], keys: Key) -> Array | None:
    """None if they differ in type, or if making a column of the choices would cost the more."""
    from pyarrow import compute

    if len(choices) > len(keys):
        return None
    column = typed(Boxed.of(choices))
    if not isinstance(column, Strs | Ints) or column.kind is not keys.kind:
        return None
    places = compute.index_in(keys.to_arrow(), column.to_arrow())
    return np.where(arrow.nulls(places), ABSENT, arrow.to_numpy(places).astype(np.int64))


def contains(choices: tuple | list | set | frozenset | dict, keys: Key) -> Bools | None:
    places = _places_among(choices, keys)
    return None if places is None else Bools(places != ABSENT)


def _values(mapping: dict) -> Value:
    """Lists stay the objects that they are."""
    values = Boxed.of(mapping.values())
    return typed(values) if values.kinds <= {str, int, float, bool} else values


def value_of(mapping: dict, keys: Key) -> Guarded | None:
    places = _places_among(mapping, keys)
    return None if places is None else Guarded(_values(mapping)[places.clip(0)], places == ABSENT)


def value_or(mapping: dict, keys: Key, default: Value | None = None, /) -> Value | None:
    places = _places_among(mapping, keys)
    if places is None:
        return None
    found, absent = np.flatnonzero(places != ABSENT), np.flatnonzero(places == ABSENT)
    otherwise = Constant(None, len(keys)) if default is None else default
    pieces = Piece(found, _values(mapping)[places[found]]), Piece(absent, otherwise[absent])
    return merge(len(keys), pieces)
