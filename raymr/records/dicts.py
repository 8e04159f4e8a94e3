"""Dicts as rows with a field for each of their keys."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import chain

from raymr.base.errors import InputError
from raymr.columns.batch import require_distinct
from raymr.columns.row import Row, row_type
from raymr.engine.chunks import stored
from raymr.engine.task import Labelled
from raymr.records.chunk import HasRecords, Records, batch_records, each_record
from raymr.records.frozen import Frozen


def with_fields(chunks: Iterable[HasRecords]) -> Iterator[Labelled]:
    """Each chunk, labelled with the keys of its dicts, in the order in which they are met."""
    for chunk in stored(chunks):
        # A dict is mutable, so only a frozen record can be one.
        has_pickles = isinstance(chunk, Records) and Frozen in set(map(type, chunk.items))
        records = each_record([chunk]) if has_pickles else ()
        keys = chain.from_iterable(record for record in records if isinstance(record, dict))
        yield Labelled(tuple(dict.fromkeys(keys)), chunk)


def as_rows(keys: tuple[Hashable, ...], chunks: Iterable[HasRecords]) -> Iterator[Records]:
    names = tuple(map(str, keys))
    require_distinct(names)
    new_row = row_type(names)

    def as_row(record: object) -> Row:
        if not isinstance(record, dict):
            raise InputError(f"{record!r:.80} is no dict, as other records of this CSV file are.")
        return new_row(map(record.get, keys))

    return batch_records(map(as_row, each_record(chunks)))
