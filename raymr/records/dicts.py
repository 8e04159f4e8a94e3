"""Dicts as rows with a field for each of their keys."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import chain
from typing import Any

from raymr.base.errors import InputError
from raymr.columns.batch import require_distinct
from raymr.columns.row import row_type
from raymr.engine.chunks import stored
from raymr.engine.task import Labelled
from raymr.records.chunk import Records, batched, in_small_pieces
from raymr.records.frozen import Frozen


def with_fields(chunks: Iterable[Any]) -> Iterator[Labelled]:
    """Each chunk, labelled with the keys of its dicts, in the order in which they are met."""
    for chunk in stored(chunks):
        has_pickles = isinstance(chunk, Records) and Frozen in set(map(type, chunk.items))
        records = (r for piece in in_small_pieces([chunk] * has_pickles) for r in piece.records())
        keys = chain.from_iterable(record for record in records if isinstance(record, dict))
        yield Labelled(tuple(dict.fromkeys(keys)), chunk)


def as_rows(keys: tuple[Hashable, ...], chunks: Iterable[Any]) -> Iterator[Records]:
    require_distinct(names := tuple(map(str, keys)))
    new_row = row_type(names)

    def row(record: Any) -> Any:
        if not isinstance(record, dict):
            raise InputError(f"{record!r:.80} is no dict, as other records of this CSV file are.")
        return new_row(map(record.get, keys))

    return batched(row(record) for chunk in in_small_pieces(chunks) for record in chunk.records())
