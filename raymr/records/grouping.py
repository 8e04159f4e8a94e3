"""Bringing each key's values together, in order, as pieces for a reducer."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from raymr.columns.batch import Batch
from raymr.columns.key_table import KeyTable
from raymr.columns.row_keys import row_keys
from raymr.columns.sort_key import SortKey, by
from raymr.engine.chunks import memory_loads, resized
from raymr.engine.context import MAX_HOT_KEYS, current
from raymr.engine.shuffle.partitioners import group_rows
from raymr.engine.shuffle.sorting import external_sort
from raymr.kernels.compiled import Array
from raymr.records.chunk import in_small_pieces
from raymr.records.keys import canonical, key_order
from raymr.records.objects import Objects
from raymr.records.pairs import Ranked, ranked
from raymr.records.reducing import PIECE_BYTES, Groups
from raymr.records.sorting import argsort_objects, comparable, sort_keys
from raymr.records.user_code import Shipped, show


def pieces_by_key(sort_values: Shipped | None, chunks: Iterable[Batch]) -> Iterator[Groups]:
    """Keys come in key order. Their values, in input order or sorted, may exceed memory."""
    fits, loads = memory_loads(_with_places(sort_values, chunks) if sort_values else chunks)
    for pairs in loads if fits else external_sort(_argsort, loads):
        yield from _pieces(pairs, is_sorted=not fits)


def _with_places(sort_values: Shipped, chunks: Iterable[Batch]) -> Iterator[Batch]:
    for pairs, places in sort_values.results(
        in_small_pieces(chunks), lambda own: own.value.tolist()
    ):
        yield pairs.replace(place=sort_keys(places))


def _argsort(pairs: Batch, keys: Ranked | None = None) -> Array:
    ranks, distinct = keys or ranked(pairs.key)
    if "place" not in pairs.columns:
        return group_rows(ranks, len(distinct))[0]
    if pairs.place.shape.is_plain:
        return by("rank", "place").argsort(Batch(rank=ranks, place=pairs.place.array))
    return argsort_objects(list(zip(ranks.tolist(), comparable(pairs.place), strict=True)))


def _pieces(pairs: Batch, is_sorted: bool) -> Iterator[Groups]:
    keys = ranked(pairs.key)
    rows = Batch(rank=keys.ranks, value=pairs.value)
    note_hot_keys(keys)
    return pieces_of(keys.keys, rows if is_sorted else rows.take(_argsort(pairs, keys)))


def pieces_of(keys: Objects, rows: Batch) -> Iterator[Groups]:
    """`rows` has each `value` with the `rank` of its key, and is sorted by that."""
    for part in resized([rows], PIECE_BYTES):
        starts = np.flatnonzero(np.diff(part.rank, prepend=-1))
        own = keys[part.rank[starts].astype(np.int64)].tolist()
        own = own if keys.shape.is_plain else list(map(canonical, own))
        yield Groups(
            own,
            [*starts.tolist(), len(part)],
            part.value.tolist(),
            key_order(own[0]),
            key_order(own[-1]),
        )


def pieces_of_rows(
    keys: tuple[str, ...], order: SortKey, bare: bool, chunks: Iterable[Batch]
) -> Iterator[Groups]:
    """A table's rows as values, sorted by `order`. A `bare` key is its one column's value."""
    for batch in resized(external_sort(by(*keys, *order.columns).argsort, chunks), PIECE_BYTES):
        starts = np.flatnonzero(np.diff(KeyTable().add(row_keys(batch, keys)), prepend=-1))
        firsts = batch.pick(keys).take(starts)
        ends = by(*keys).as_bytes(firsts.take(np.array([0, len(firsts) - 1])))
        own = firsts.columns[keys[0]].tolist() if bare else firsts.records()
        first, last = ends.to_arrow().view(pa.large_binary()).to_pylist()
        yield Groups(own, [*starts.tolist(), len(batch)], batch.records(), first, last)


def note_hot_keys(keys: Ranked) -> None:
    """A key whose values were spilled is counted a part at a time."""
    counts, tally = np.bincount(keys.ranks), current().tally
    hot = np.argpartition(-counts, min(MAX_HOT_KEYS, len(counts) - 1))[:MAX_HOT_KEYS]
    totals = dict(tally.hot_keys)
    for key, count in zip(map(show, keys.keys[hot].tolist()), counts[hot].tolist(), strict=True):
        totals[key] = totals.get(key, 0) + count
    busiest = sorted(totals.items(), key=lambda own: -own[1])[:MAX_HOT_KEYS]
    tally.hot_keys = [(key, count) for key, count in busiest if count > 1]
