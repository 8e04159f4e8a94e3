"""Seeded test data. A generator's signature is its command line and its YAML schema."""

from collections.abc import Callable

from raymr.generate.graphs import family, friends, graph
from raymr.generate.keys import ints, text, urls
from raymr.generate.matrices import matrix

KINDS: dict[str, Callable[..., None]] = {
    "ints": ints,
    "urls": urls,
    "text": text,
    "graph": graph,
    "friends": friends,
    "family": family,
    "matrix": matrix,
}
