"""Bringing each key's values together, in order, as pieces for a reducer."""

from collections.abc import Iterable, Iterator
from operator import itemgetter

import numpy as np
import pyarrow as pa

from raymr.columns.batch import Batch
from raymr.columns.key_table import KeyTable
from raymr.columns.row_keys import row_keys
from raymr.columns.sort_key import SortKey, by
from raymr.engine.chunks import memory_loads, resized
from raymr.engine.context import MAX_HOT_KEYS, current, memory
from raymr.engine.shuffle.partitioners import group_rows
from raymr.engine.shuffle.sorting import external_sort
from raymr.kernels.compiled import Array
from raymr.records.blaming import show
from raymr.records.chunk import HasRecords, column_values, in_small_pieces
from raymr.records.keys import canonical, key_order
from raymr.records.objects import Objects
from raymr.records.pairs import Ranked, as_pairs, number_keys, rank_keys
from raymr.records.reducing import PIECE_BYTES, Groups
from raymr.records.sorting import argsort_objects, comparable, sort_keys
from raymr.records.user_code import Shipped


def pieces_by_key(chunks: Iterable[Batch]) -> Iterator[Groups]:
    """Keys come in key order. Their values, in input order or by `sort_key`, may exceed memory."""
    fits, loads = memory_loads(chunks)
    for pairs in loads if fits else external_sort(_argsort, loads):
        yield from pieces_of(*sort_by_key(pairs, is_sorted=not fits))


def pieces_of_each_load(chunks: Iterable[HasRecords]) -> Iterator[Groups]:
    """Before a shuffle, where it does no harm that a key comes again."""
    for pairs in resized(as_pairs(chunks), memory() // 16):
        yield from pieces_of(*_grouped_by_key(pairs))


def _grouped_by_key(pairs: Batch) -> tuple[Objects, Batch]:
    numbers, keys = number_keys(pairs.column("key", Objects))
    order, _ = group_rows(numbers, len(keys))
    return keys, Batch(rank=numbers, value=pairs.columns["value"]).take(order)


def with_sort_keys(sort_values: Shipped, chunks: Iterable[Batch]) -> Iterator[Batch]:
    def values_of(pairs: Batch) -> list[object]:
        return pairs.column("value", Objects).tolist()

    for pairs, keys in sort_values.results(in_small_pieces(chunks), values_of):
        yield pairs.replace(sort_key=sort_keys(keys))


def _argsort(pairs: Batch, keys: Ranked | None = None) -> Array:
    ranks, distinct = keys or rank_keys(pairs.column("key", Objects))
    if "sort_key" not in pairs.columns:
        order, _ = group_rows(ranks, len(distinct))
        return order
    sort_key = pairs.column("sort_key", Objects)
    if sort_key.shape.is_plain:
        return by("rank", "sort_key").argsort(Batch(rank=ranks, sort_key=sort_key.array))
    return argsort_objects(list(zip(ranks.tolist(), comparable(sort_key), strict=True)))


def sort_by_key(pairs: Batch, is_sorted: bool = False) -> tuple[Objects, Batch]:
    """The keys and the rows that `pieces_of` takes."""
    ranked = rank_keys(pairs.column("key", Objects))
    note_hot_keys(ranked)
    rows = Batch(rank=ranked.ranks, value=pairs.columns["value"])
    if not is_sorted:
        rows = rows.take(_argsort(pairs, ranked))
    return ranked.keys, rows


def pieces_of(keys: Objects, rows: Batch) -> Iterator[Groups]:
    """`rows` has each `value` with the `rank` of its key, and is sorted by that."""
    for piece in resized([rows], PIECE_BYTES):
        ranks = piece.numbers("rank")
        starts = np.flatnonzero(np.diff(ranks, prepend=-1))
        piece_keys = keys[ranks[starts].astype(np.int64)].tolist()
        if not keys.shape.is_plain:
            piece_keys = list(map(canonical, piece_keys))
        yield Groups(
            keys=piece_keys,
            offsets=[*starts.tolist(), len(piece)],
            values=piece.column("value", Objects).tolist(),
            first=key_order(piece_keys[0]),
            last=key_order(piece_keys[-1]),
        )


def pieces_of_rows(
    keys: tuple[str, ...], order: SortKey, bare: bool, chunks: Iterable[Batch]
) -> Iterator[Groups]:
    """A table's rows as values, sorted by `order`. A `bare` key is its one column's value."""
    for piece in resized(external_sort(by(*keys, *order.columns).argsort, chunks), PIECE_BYTES):
        starts = np.flatnonzero(np.diff(KeyTable().add(row_keys(piece, keys)), prepend=-1))
        key_rows = piece.pick(keys).take(starts)
        ends = by(*keys).as_bytes(key_rows.take(np.array([0, len(key_rows) - 1])))
        first, last = ends.to_arrow().view(pa.large_binary()).to_pylist()
        yield Groups(
            keys=column_values(key_rows, keys[0]) if bare else key_rows.records(),
            offsets=[*starts.tolist(), len(piece)],
            values=piece.records(),
            first=first,
            last=last,
        )


def note_hot_keys(keys: Ranked) -> None:
    """A key whose values were spilled is counted a part at a time."""
    tally = current().tally
    counts = np.bincount(keys.ranks)
    hot = np.argpartition(-counts, min(MAX_HOT_KEYS, len(counts) - 1))[:MAX_HOT_KEYS]
    totals = dict(tally.hot_keys)
    for key, count in zip(map(show, keys.keys[hot].tolist()), counts[hot].tolist(), strict=True):
        totals[key] = totals.get(key, 0) + count
    busiest = sorted(totals.items(), key=itemgetter(1), reverse=True)[:MAX_HOT_KEYS]
    tally.hot_keys = [(key, count) for key, count in busiest if count > 1]
