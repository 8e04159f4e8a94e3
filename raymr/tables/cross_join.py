"""Pairing each row that streams past with every row that is held."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from raymr.columns.batch import Batch
from raymr.columns.repeating import repeats, rows_at_once
from raymr.engine.chunks import concat
from raymr.tables.join import Origin


def all_pairs(
    origins: Mapping[str, Origin], held_side: int, streamed: Iterable[Batch], held: Iterable[Batch]
) -> Iterator[Batch]:
    partners = concat(held)
    for batch in filter(len, streamed):
        sizes = np.full(len(batch), len(partners))
        for rows, places in repeats(sizes, rows_at_once([batch, partners])):
            parts = {1 - held_side: batch.take(rows), held_side: partners.take(places)}
            yield Batch(**{new: parts[side].columns[old] for new, (side, old) in origins.items()})
