"""Joining within a task: one side is held, and the other streams past it.

Polars matches the keys. Rows are built afterwards, a bounded number at a time, since a key that
is frequent on both sides may give far more than memory holds.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.units import MB
from raymr.columns import arrow
from raymr.columns.batch import Batch, require_distinct
from raymr.columns.doubts import Doubt, with_doubt
from raymr.columns.repeating import repeats, rows_at_once
from raymr.columns.types import common_type, convert_array, reads_as_text
from raymr.engine.chunks import concat, gathered
from raymr.engine.context import memory
from raymr.kernels.compiled import Array
from raymr.tables.frames import explain_failures, to_frame
from raymr.tables.schemas import require_keys

LEFT, RIGHT = 0, 1
types = pa.types


class Origin(NamedTuple):
    side: int
    name: str


class Join:
    """Checked against its sides' schemas. `origins` says where each of its columns comes from."""

    def __init__(
        self, how: str, schemas: Sequence[pa.Schema], keys: Sequence[Sequence[str]], suffix: str
    ) -> None:
        self.how = how
        self.schemas = schemas
        self.keys = keys
        for schema, names in zip(schemas, keys, strict=True):
            require_keys(schema, names)
        self.key_types = [
            _common_key_type(schemas[LEFT].field(left), schemas[RIGHT].field(right))
            for left, right in zip(keys[LEFT], keys[RIGHT], strict=True)
        ]
        lefts = self._kept_names(LEFT)
        rights = self._kept_names(RIGHT) if self.gives_pairs else []
        names = lefts + [name + suffix if name in lefts else name for name in rights]
        require_distinct(names)
        origins = [Origin(LEFT, name) for name in lefts] + [Origin(RIGHT, name) for name in rights]
        self.origins = dict(zip(names, origins, strict=True))
        kinds = dict(zip(keys[LEFT], self.key_types, strict=True)) if how == "outer" else {}
        sources = {
            name: schemas[origin.side].field(origin.name) for name, origin in self.origins.items()
        }
        self.schema = pa.schema(
            with_doubt(pa.field(name, kinds.get(name, source.type)), Doubt.of(source))
            for name, source in sources.items()
        )

    def _kept_names(self, side: int) -> list[str]:
        """The key columns come from one side only."""
        keyed_side = RIGHT if self.how == "right" else LEFT
        names = self.schemas[side].names
        return [name for name in names if side == keyed_side or name not in self.keys[side]]

    @property
    def gives_pairs(self) -> bool:
        return self.how not in ("semi", "anti")

    def emits_unpaired_rows(self, side: int) -> bool:
        """Whether rows of this side come out without a partner.

        They are those that have no match, or in a semi join those that have one.
        """
        if side == LEFT:
            return self.how in ("left", "outer", "semi", "anti")
        return self.how in ("right", "outer")

    def key_frame(self, side: int, batch: Batch) -> pl.DataFrame:
        columns = enumerate(self._key_columns(side, batch))
        return to_frame(Batch(**{str(place): column for place, column in columns}))

    def _key_columns(self, side: int, batch: Batch) -> list[pa.Array]:
        """In the types in which the two sides' keys meet."""
        return list(map(convert_array, map(batch.arrow, self.keys[side]), self.key_types))

    def output_columns(self, side: int, batch: Batch) -> Batch:
        return batch.pick(origin.name for origin in self.origins.values() if origin.side == side)

    def paired_rows(self, side: int, batch: Batch, partners: Batch) -> Batch:
        """The result for rows of `side`, and the other side's row or nulls for each."""
        parts = {side: batch.columns, 1 - side: partners.columns}
        columns = {name: parts[at][source] for name, (at, source) in self.origins.items()}
        if self.how == "outer":
            columns.update(zip(self.keys[LEFT], self._key_columns(side, batch), strict=True))
        return Batch(**columns)

    def unpaired_rows(self, side: int, batch: Batch, matched: Array) -> Batch:
        rows = batch.take(np.flatnonzero(matched == (self.how == "semi")))
        if not self.gives_pairs:
            return rows
        return self.paired_rows(side, rows, Batch.of_nulls(self.schemas[1 - side], len(rows)))


def _common_key_type(left: pa.Field, right: pa.Field) -> pa.DataType:
    a, b = left.type, right.type
    if types.is_null(a) or types.is_null(b):
        return b if types.is_null(a) else a
    if _family(a) == _family(b) and _field_names(a) == _field_names(b):
        if pa.uint64() in (a, b) and (types.is_signed_integer(a) or types.is_signed_integer(b)):
            return pa.decimal128(20, 0)
        with suppress(pa.ArrowException):
            return common_type([a, b])
    raise InputError(
        f"This join's key {left.name!r} is {_family(a)} ({left.type}) on the left, and "
        f"{right.name!r} is {_family(b)} ({right.type}) on the right. "
        "Cast one to the other's type, with with_columns."
    )


def _field_names(kind: pa.DataType) -> list[object]:
    """A struct is hashed by its fields' places, so those have to agree."""
    fields = map(kind.field, range(kind.num_fields))
    return [(types.is_struct(kind) and field.name, _field_names(field.type)) for field in fields]


def _family(kind: pa.DataType) -> str:
    if types.is_timestamp(kind):
        return f"a time {'with' if kind.tz else 'without'} a zone"
    families = {
        "text": reads_as_text,
        "bytes": arrow.is_bytes,
        "an integer": types.is_integer,
        "a float": types.is_floating,
        "a decimal": types.is_decimal,
        "a date": types.is_date,
    }
    return next((name for name, holds in families.items() if holds(kind)), "another type")


class Index:
    """The held side's rows by key. After its groups comes one for the keys that are not there."""

    def __init__(self, keys: pl.DataFrame) -> None:
        rows = keys.lazy().with_row_index("rows")
        groups = rows.group_by(keys.columns, maintain_order=True).agg("rows").collect()
        lists = groups["rows"].rechunk().to_arrow()
        self.missing = len(groups)
        self.sizes = np.append(arrow.list_sizes(lists), 1)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.members = np.append(arrow.to_numpy(lists.flatten()), len(keys))
        self._groups = groups.drop("rows").with_row_index("group").lazy()

    def groups_of(self, keys: pl.DataFrame) -> Array:
        found = keys.lazy().join(self._groups, on=keys.columns, how="left", maintain_order="left")
        return found.select(pl.col("group").fill_null(self.missing)).collect()["group"].to_numpy()


@dataclass(frozen=True)
class JoinStep:
    """One task's share of a join. Where several tasks see a row, just one may emit it unpaired."""

    join: Join
    held_side: int
    emits_pairs: bool
    emits_unpaired_streamed: bool
    emits_unpaired_held: bool

    def __call__(self, streamed: Iterable[Batch], held: Iterable[Batch]) -> Iterator[Batch]:
        join = self.join
        side = 1 - self.held_side
        schema = join.schemas[self.held_side]
        rows = concat(list(filter(len, held)) or [Batch.of_nulls(schema, 0)])
        with explain_failures("the join"):
            index = Index(join.key_frame(self.held_side, rows))
        partners = join.output_columns(self.held_side, rows)
        if self.emits_pairs and self.emits_unpaired_streamed:
            partners = concat([partners, Batch.of_nulls(schema, 1)])
        met = np.zeros(index.missing + 1, bool)
        # Polars builds its hash table anew for each batch, so let those be the larger.
        for batch in gathered(streamed, min(memory() // 8, max(8 * rows.nbytes, 4 * MB))):
            with explain_failures("the join"):
                groups = index.groups_of(join.key_frame(side, batch))
            if self.emits_unpaired_held:
                met[groups] = True
            if self.emits_pairs:
                yield from self._pairs(index, batch, groups, partners)
            elif self.emits_unpaired_streamed:
                yield join.unpaired_rows(side, batch, groups != index.missing)
        if self.emits_unpaired_held:
            matched = np.empty(len(rows) + 1, bool)
            matched[index.members] = np.repeat(met, index.sizes)
            yield join.unpaired_rows(self.held_side, rows, matched[:-1])

    def _pairs(self, index: Index, batch: Batch, groups: Array, partners: Batch) -> Iterator[Batch]:
        side = 1 - self.held_side
        step = rows_at_once([batch, partners])
        wanted = (groups != index.missing) | self.emits_unpaired_streamed
        if len(index.members) == len(index.sizes) and wanted.all():  # each row has one partner
            for start in range(0, len(batch), step):
                others = partners.take(index.members[groups[start : start + step]])
                yield self.join.paired_rows(side, batch[start : start + step], others)
            return
        for rows, places in repeats(index.sizes[groups] * wanted, step):
            others = partners.take(index.members[index.starts[groups[rows]] + places])
            yield self.join.paired_rows(side, batch.take(rows), others)
