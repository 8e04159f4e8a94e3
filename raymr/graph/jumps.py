"""Where PageRank's jumps lead: evenly to all nodes, or to those that the user names."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.dataset.job_inputs import as_name
from raymr.graph.job import Graph
from raymr.io.graphs.weights import MAX_WEIGHT
from raymr.kernels.compiled import Array

FLAG = Flag("personalize")


def shares_by_name(personalize: object) -> dict[str, float]:
    """From `A,B`, a list of names or a dict of weights. The shares add up to 1."""
    if isinstance(personalize, str):
        personalize = personalize.split(",")
    if hasattr(personalize, "index") and hasattr(personalize, "items"):
        raise InputError(FLAG, " takes list(series) for names, or dict(series) for weights.")
    if not isinstance(personalize, Mapping):
        names = personalize if isinstance(personalize, Iterable) else [personalize]
        personalize = dict.fromkeys(names, 1)
    weights = personalize.values()
    are_weights = all(
        isinstance(weight, Real) and 0 <= float(weight) <= MAX_WEIGHT for weight in weights
    )
    if not (are_weights and any(weights)):
        raise InputError(
            FLAG, " takes names, or weights by name that are 0 or more, and not all 0."
        )
    total = math.fsum(weights)
    shares: dict[str, float] = {}
    for given, weight in personalize.items():
        name = as_name(given).strip()
        shares[name] = shares.get(name, 0) + weight / total
    return shares


class Jumps(NamedTuple):
    """The `shares` of the nodes with these `numbers`. Without any, each node has `even_share`."""

    even_share: float
    names: list[str]
    numbers: Array
    shares: Array

    @classmethod
    def of(cls, graph: Graph, count: float, by_name: dict[str, float]) -> "Jumps":
        """For a graph with `count` nodes."""
        names = list(by_name)
        if not names:
            return cls(1 / count, names, np.empty(0, np.int64), np.empty(0))
        numbers = graph.names.find(graph.coordinator, names)
        jumps = cls(0.0, names, numbers, np.array(list(by_name.values())))
        jumps._require(numbers >= 0)
        return jumps

    def among(self, nodes: range, exists: Array) -> Array:
        """The share of each number of the range, of which some are nodes."""
        shares = self.even_share * exists
        inside = (self.numbers >= nodes.start) & (self.numbers < nodes.stop)
        places = self.numbers[inside] - nodes.start
        is_known = np.ones(len(inside), bool)
        is_known[inside] = exists[places]
        self._require(is_known)
        shares[places] = self.shares[inside]
        return shares

    def _require(self, is_known: Array) -> None:
        if not is_known.all():
            name = self.names[is_known.argmin()]
            raise InputError(f"The graph has no node {name!r:.80}. Check ", FLAG, ".")
