"""Names as edges, and what becomes of an edge with an end that names nobody."""

from dataclasses import dataclass

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.keys import Keys, narrow_integers
from raymr.columns.texts import Texts
from raymr.engine.chunks import concat
from raymr.engine.context import current
from raymr.io.graphs.weights import require_weights
from raymr.kernels.compiled import Array

LOOPS = "self-loops ignored"


@dataclass(frozen=True)
class Ends:
    """Makes edges of names. With `lone_nodes`, a name that has no other end gets a self-loop.

    If they are `weighted`, each edge has its weight as `value`.
    """

    missing: str | None
    lone_nodes: bool = False
    weighted: bool = False

    def edges(self, sources: Texts, targets: Texts, weights: Array | None = None) -> Batch:
        has_source, has_target = self._name_somebody(sources), self._name_somebody(targets)
        whole = has_source & has_target
        if whole.all():
            return self.between(Keys.parse(sources), Keys.parse(targets), weights)
        current().tally.counters["edges with an empty end ignored"] += int((~whole).sum())
        lone = self.nodes(sources[has_source & ~whole]) + self.nodes(targets[has_target & ~whole])
        kept = None if weights is None else weights[whole]
        return concat([self.edges(sources[whole], targets[whole], kept), *lone])

    def between_numbers(self, sources: Array, targets: Array, weights: Array | None) -> Batch:
        """For integers, unless one of them may stand for nobody."""
        assert self.missing is None
        return self.between(Keys(narrow_integers(sources)), Keys(narrow_integers(targets)), weights)

    def between(self, sources: Keys, targets: Keys, weights: Array | None) -> Batch:
        """It counts the self-loops now, if later they could not be told from lone nodes' loops."""
        if self.lone_nodes and (loops := int((sources.codes == targets.codes).sum())):
            current().tally.counters[LOOPS] += loops
        edges = Batch(source=sources, target=targets)
        if weights is None:
            return edges
        require_weights(edges, weights)
        return edges.replace(value=weights)

    def nodes(self, names: Texts) -> list[Batch]:
        if not self.lone_nodes:
            return []
        names = names[self._name_somebody(names)]
        if not len(names):
            return []
        keys = Keys.parse(names)
        loops = Batch(source=keys, target=keys)
        return [loops.replace(value=np.zeros(len(keys))) if self.weighted else loops]

    def _name_somebody(self, names: Texts) -> Array:
        filled = names.ends > names.starts
        return filled if self.missing is None else filled & ~names.equals(self.missing.strip())
