"""Random numbers and words that need no table as large as the file."""

from typing import Annotated

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Seed = Annotated[int, "the same seed and options give the same file"]

CONSONANTS = np.frombuffer(b"bcdfghjklmnprstvwxyz", np.uint8)
VOWELS = np.frombuffer(b"aeiou", np.uint8)


def permute(numbers: Ints, size: int, seed: int) -> Ints:
    """Where a shuffle of range(size) puts these numbers."""
    bits = (size - 1).bit_length()
    rounds = np.random.default_rng(seed).integers(1 << 63, size=(4, 2)).tolist()

    def step(values: Ints) -> Ints:
        for factor, term in rounds:
            values = (values * (factor | 1) + term) & ((1 << bits) - 1)
            values ^= values >> (bits // 2 + 1)
        return values

    # A step permutes the next power of two, so repeating it leads back into the range.
    places = step(numbers)
    outside = np.flatnonzero(places >= size)
    while len(outside):
        places[outside] = step(places[outside])
        outside = outside[places[outside] >= size]
    return places


def zipf_ranks(rng: np.random.Generator, count: int, distinct: int, exponent: float) -> Ints:
    """Ranks from 0, by inverting the integral of x ** -exponent: each share is within a few %."""
    from scipy.special import boxcox, inv_boxcox

    power = 1 - exponent
    areas = rng.uniform(boxcox(1.5, power) - 1, boxcox(distinct + 0.5, power), count)
    ranks: Ints = np.rint(inv_boxcox(areas, power)).clip(1, distinct).astype(np.int64)
    return ranks - 1


def add_hot_key(rng: np.random.Generator, keys: Ints, share: float) -> Ints:
    """The keys, with this share of them replaced by key 0."""
    return np.where(rng.random(len(keys)) < share, 0, keys) if share else keys


def vocabulary(size: int, shortest: int, longest: int) -> pa.Array:
    """Different pronounceable words. One runs past `longest` only if that keeps it different."""
    rest = np.arange(size)
    lengths = shortest + rest % (longest - shortest + 1)
    blend = np.zeros(size, np.int64)
    letters: list[NDArray[np.uint8]] = []
    while (unfinished := (rest > 0) | (lengths > len(letters))).any():
        alphabet = VOWELS if len(letters) % 2 else CONSONANTS
        rest, digit = np.divmod(rest, len(alphabet))
        letters.append(alphabet[(digit + blend) % len(alphabet)] * unfinished)
        blend = (blend * 31 + digit * 17 + 7) % 1009
    return pa.array(np.column_stack(letters).view(f"S{len(letters)}").ravel()).cast(pa.string())
