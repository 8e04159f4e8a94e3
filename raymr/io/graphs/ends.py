"""What becomes of an edge with an end that names nobody."""

from dataclasses import dataclass

from raymr.columns.batch import Batch
from raymr.columns.keys import Keys
from raymr.columns.texts import Texts
from raymr.engine.chunks import concat
from raymr.engine.context import current
from raymr.kernels.compiled import Array

LOOPS = "self-loops ignored"


@dataclass(frozen=True)
class Ends:
    """Makes edges of names. With `lone_nodes`, a name that has no other end gets a self-loop."""

    missing: str | None
    lone_nodes: bool = False

    def edges(self, sources: Texts, targets: Texts) -> Batch:
        has_source, has_target = self._name_somebody(sources), self._name_somebody(targets)
        whole = has_source & has_target
        if whole.all():
            return self._parse_edges(sources, targets)
        current().tally.counters["edges with an empty end ignored"] += int((~whole).sum())
        lone = self.nodes(sources[has_source & ~whole]) + self.nodes(targets[has_target & ~whole])
        return concat([self._parse_edges(sources[whole], targets[whole]), *lone])

    def nodes(self, names: Texts) -> list[Batch]:
        if not self.lone_nodes:
            return []
        names = names[self._name_somebody(names)]
        if not len(names):
            return []
        keys = Keys.parse(names)
        return [Batch(source=keys, target=keys)]

    def _name_somebody(self, names: Texts) -> Array:
        filled = names.ends > names.starts
        return filled if self.missing is None else filled & ~names.equals(self.missing.strip())

    def _parse_edges(self, sources: Texts, targets: Texts) -> Batch:
        return self.count_loops(Batch(source=Keys.parse(sources), target=Keys.parse(targets)))

    def count_loops(self, edges: Batch) -> Batch:
        """Count the self-loops now, if later they could not be told from those of lone nodes."""
        if self.lone_nodes:
            sources, targets = edges.column("source", Keys), edges.column("target", Keys)
            if loops := int((sources.codes == targets.codes).sum()):
                current().tally.counters[LOOPS] += loops
        return edges
