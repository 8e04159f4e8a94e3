"""Reading an array at many places, at a cost that hardly grows with its length."""

import numpy as np

from raymr.base.units import MB
from raymr.kernels.compiled import Array, Out, kernel

U = np.uint64
# A read at random takes 3 ns in an array of up to this size, and over 20 ns in a much larger one.
NEAR_BYTES = 6 * MB
# A larger one is read a window of 2 ** WINDOW_BITS values at a time, which takes 7 ns in all.
WINDOW_BITS = 18


def gather(values: Array, places: Array) -> Array:
    """`values[places]`, for places that are in range and not negative."""
    if values.nbytes <= NEAR_BYTES:
        return _at(values, places)
    windows = (len(values) >> WINDOW_BITS) + 1
    grouped, _, way_back = group_places(places, places >> WINDOW_BITS, windows)
    return _at(_at(values, grouped), way_back)


def group_places(places: Array, parts: Array, count: int) -> tuple[Array, Array, Array]:
    """The places in the order of their parts, where each part ends, and where each place went."""
    grouped = np.empty_like(places)
    cuts = np.zeros(count + 2, np.int64)
    way_back = np.empty(len(places), np.int32)
    _group(parts, places, cuts, grouped, way_back)
    return grouped, cuts[1:-1], way_back


def _at(values: Array, places: Array) -> Array:
    found = np.empty(len(places), values.dtype)
    _copy_from(values, places, found)
    return found


@kernel
def _copy_from(values: Array, places: Array, found: Out) -> None:
    """`np.take` would first copy the places as 64 bits."""
    for row in range(len(places)):
        found[row] = values[U(places[row])]


@kernel
def _group(parts: Array, places: Array, cuts: Out, grouped: Out, way_back: Out) -> None:
    """A counting sort that moves the places themselves, which saves two passes over them."""
    for row in range(len(parts)):
        cuts[U(parts[row] + 2)] += 1
    for part in range(2, len(cuts)):
        cuts[part] += cuts[part - 1]
    for row in range(len(parts)):
        at = cuts[U(parts[row] + 1)]
        grouped[U(at)], way_back[row] = places[row], at
        cuts[U(parts[row] + 1)] = at + 1
