"""An as-of join within a task: sorted rows of the right side are held, and the left streams past.

The keys are the `by` columns and then the `on` column.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.units import MB
from raymr.columns.batch import Batch
from raymr.columns.lanes import has_all_values
from raymr.columns.repeating import rows_at_once
from raymr.columns.sort_key import SortKey, by
from raymr.columns.types import convert_array
from raymr.engine.chunks import concat, resized, stored
from raymr.engine.context import memory
from raymr.engine.task import Labelled
from raymr.kernels.compiled import Array
from raymr.tables.frames import explain_failures, to_frame
from raymr.tables.join import LEFT, Origin

Strategy = Literal["backward", "forward", "nearest"]
Tolerance = int | float | str | timedelta | None


@dataclass(frozen=True)
class AsOf:
    key_types: Mapping[str, pa.DataType]  # in which the two sides' keys meet
    strategy: Strategy
    tolerance: Tolerance
    origins: Mapping[str, Origin]
    right_schema: pa.Schema

    @cached_property
    def order(self) -> SortKey:
        return by(*self.key_types)

    def keys_of(self, batch: Batch) -> Batch:
        kinds = self.key_types.items()
        return Batch(**{name: convert_array(batch.arrow(name), kind) for name, kind in kinds})

    def check(self) -> None:
        """Raise if Polars refuses these types, or this tolerance for them."""
        if pa.null() in self.key_types.values():
            return
        on, kind = list(self.key_types.items())[-1]
        if isinstance(self.tolerance, str | timedelta) and not pa.types.is_temporal(kind):
            raise InputError(f"The tolerance is a duration, but {on!r} is {kind}. Give a number.")
        keys = self._key_frame(Batch.of_nulls(pa.schema(self.key_types), 1))
        self._find_partners(keys, keys.with_row_index("partner"))

    def with_usable_keys(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        """The right side's rows that can match, with their keys in the common types."""
        for batch in chunks:
            keys = self.keys_of(batch).columns
            whole = has_all_values(keys.values())
            rows = batch.replace(**keys)
            yield rows if whole.all() else rows.take(np.flatnonzero(whole))

    def one_for_each_key(self, chunks: Iterable[Batch]) -> Iterator[Labelled]:
        """Of sorted rows with equal keys, the one that Polars takes. A label is a first key."""
        for batch in stored(self._without_ties(chunks)):
            yield Labelled(self.keys_of(batch.take(np.arange(1))), batch)

    def _without_ties(self, chunks: Iterable[Batch]) -> Iterator[Batch]:
        """The last row of each chunk waits for the next, in which its key may go on."""
        waiting: list[Batch] = []
        for chunk in filter(len, chunks):
            batch = concat([*waiting, chunk])
            keys = self._key_frame(batch)
            changes = keys.select(pl.any_horizontal(pl.all() != pl.all().shift()).fill_null(True))
            firsts = np.flatnonzero(changes.to_series().to_numpy())
            lasts = np.append(firsts[1:], len(batch)) - 1
            chosen = firsts if self.strategy == "forward" else lasts
            waiting = [batch.take(chosen[-1:])]
            yield batch.take(chosen[:-1])
        yield from waiting

    def join(self, left: Iterable[Batch], right: Iterable[Batch]) -> Iterator[Batch]:
        no_partner = Batch.of_nulls(self.right_schema, 1)
        held = list(filter(len, right))
        if not held:
            for batch in filter(len, left):
                yield self._paired(batch, no_partner.take(np.zeros(len(batch))))
            return
        rows = concat(held)
        right_keys = self._key_frame(rows).with_row_index("partner")
        carried = [name for name in rows.names if name not in self.key_types]
        partners = concat([rows.pick(carried), no_partner.pick(carried)])
        # Polars groups the right side anew for each batch, so let those be the larger.
        for batch in resized(left, min(memory() // 8, max(4 * rows.nbytes, 4 * MB))):
            places = self._find_partners(self._key_frame(batch), right_keys)
            step = rows_at_once([batch, partners])
            for start in range(0, len(batch), step):
                part = slice(start, start + step)
                yield self._paired(batch[part], partners.take(places[part]))

    def _key_frame(self, batch: Batch) -> pl.DataFrame:
        """Its columns are numbered, so that none can clash with a row index."""
        columns = enumerate(self.keys_of(batch).columns.values())
        return to_frame(Batch(**{str(place): column for place, column in columns}))

    def _find_partners(self, left: pl.DataFrame, right: pl.DataFrame) -> Array:
        """The row of `right` for each of `left`, or the one past its last if there is none."""
        *groups, on = left.columns
        with explain_failures("the as-of join"):
            found = (
                left.with_row_index("row")
                .sort(on)
                .join_asof(
                    right,
                    on=on,
                    by=groups or None,
                    strategy=self.strategy,
                    tolerance=self.tolerance,
                    check_sortedness=False,
                )
            )
        places = np.empty(len(left), np.int64)
        places[found["row"].to_numpy()] = found["partner"].fill_null(len(right)).to_numpy()
        return places

    def _paired(self, rows: Batch, partners: Batch) -> Batch:
        columns = {
            name: (rows if side == LEFT else partners).columns[source]
            for name, (side, source) in self.origins.items()
        }
        return Batch(**columns)


@dataclass(frozen=True)
class BlockPartitioner:
    """Sends a left row to the last block of the right side that does not start after it."""

    asof: AsOf
    starts: Batch  # the first keys of all the blocks but the first

    @property
    def count(self) -> int:
        return len(self.starts) + 1

    def __call__(self, chunk: Batch) -> Array:
        return self.asof.order.search(self.starts, self.asof.keys_of(chunk))
