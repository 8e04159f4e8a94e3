"""Records that wait inside a task, however many they are."""

from collections.abc import Iterable, Iterator
from itertools import chain

from raymr.base.units import KB
from raymr.engine.context import current, memory
from raymr.engine.stores.spill import Spilled, SpillFile
from raymr.records.chunk import Records, batch_records
from raymr.records.copies import Copier
from raymr.records.frozen import MUTABLE, SCALAR_BYTES, SCALARS, weight_of_items

# Records of up to this size in all wait in a plain list.
FEW_BYTES = 256 * KB


class Held:
    """They can be read many times. Beyond a share of memory they are on disk."""

    def __init__(self, records: Iterable[object], holders: int = 1) -> None:
        """That share is divided among so many `holders` at once."""
        self._in_memory: list[Records] = []
        self._spilled: list[Spilled] = []
        size = 0
        spill = None
        for batch in batch_records(records):
            size += batch.nbytes
            if size < memory() // (8 * holders):
                self._in_memory.append(batch)
            else:
                spill = spill or SpillFile(current().settings)
                self._spilled.append(spill.add(batch))

    def __iter__(self) -> Iterator[object]:
        for batch in chain(self._in_memory, (spilled.load() for spilled in self._spilled)):
            yield from batch.records()


def to_the_end(copier: Copier, records: Iterable[object], holders: int = 1) -> Iterable[object]:
    """All that a call yields, each record as it was then. The call is over, or has raised."""
    unread = iter(records)
    few = []
    total = 0
    for record in unread:
        if type(record) is str:
            total += SCALAR_BYTES + len(record)
        elif type(record) in SCALARS:
            total += SCALAR_BYTES
        elif type(record) is tuple and (size := weight_of_items(record)) != MUTABLE:
            total += size
        else:
            record, size = copier.copy(record)
            total += size
        few.append(record)
        if total > FEW_BYTES:
            return Held(chain(few, unread), holders)
    return few
