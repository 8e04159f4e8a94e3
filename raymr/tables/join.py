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
from raymr.columns.batch import Batch, as_arrow, require_distinct
from raymr.columns.doubts import Doubt, with_doubt
from raymr.columns.repeating import repeats, rows_at_once
from raymr.columns.types import common_type, converted, reads_as_text
from raymr.engine.chunks import concat, gathered
from raymr.engine.context import memory
from raymr.kernels.compiled import Array
from raymr.tables.frames import explained, to_frame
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
        self.how, self.schemas, self.keys = how, schemas, keys
        for schema, names in zip(schemas, keys, strict=True):
            require_keys(schema, names)
        fields = (
            [schema.field(name) for name in own] for schema, own in zip(schemas, keys, strict=True)
        )
        self.key_types = list(map(_common_type, *fields))
        self.keyed_side = RIGHT if how == "right" else LEFT
        lefts, rights = (
            [
                name
                for name in schemas[side].names
                if side == self.keyed_side or name not in keys[side]
            ]
            for side in (LEFT, RIGHT)
        )
        rights = rights if self.gives_pairs else []
        names = lefts + [name + suffix * (name in lefts) for name in rights]
        require_distinct(names)
        origins = [Origin(LEFT, name) for name in lefts] + [Origin(RIGHT, name) for name in rights]
        self.origins = dict(zip(names, origins, strict=True))
        kinds = dict(zip(keys[LEFT], self.key_types, strict=True)) if how == "outer" else {}
        sources = {name: schemas[side].field(own) for name, (side, own) in self.origins.items()}
        self.schema = pa.schema(
            with_doubt(pa.field(name, kinds.get(name, source.type)), Doubt.of(source))
            for name, source in sources.items()
        )

    @property
    def gives_pairs(self) -> bool:
        return self.how not in ("semi", "anti")

    def judges(self, side: int) -> bool:
        """Whether this side's rows come out alone: for want of a match, or for having one."""
        return self.how in (("left", "outer", "semi", "anti"), ("right", "outer"))[side]

    def key_frame(self, side: int, batch: Batch) -> pl.DataFrame:
        pairs = enumerate(zip(self.keys[side], self.key_types, strict=True))
        return to_frame(
            Batch(**{str(n): converted(as_arrow(batch.columns[k]), t) for n, (k, t) in pairs})
        )

    def passed_on(self, side: int, batch: Batch) -> Batch:
        return batch.pick(name for own, name in self.origins.values() if own == side)

    def rows(self, side: int, own: Batch, other: Batch) -> Batch:
        """The result, from rows of `side` that exist, and those of the other that go with them."""
        parts = {side: own.columns, 1 - side: other.columns}
        columns = {name: parts[at][source] for name, (at, source) in self.origins.items()}
        if self.how == "outer":
            for name, source, kind in zip(
                self.keys[LEFT], self.keys[side], self.key_types, strict=True
            ):
                columns[name] = converted(as_arrow(own.columns[source]), kind)
        return Batch(**columns)

    def alone(self, side: int, batch: Batch, matched: Array) -> Batch:
        rows = batch.take(np.flatnonzero(matched == (self.how == "semi")))
        if not self.gives_pairs:
            return rows
        return self.rows(side, rows, Batch.of_nulls(self.schemas[1 - side], len(rows)))


def _common_type(left: pa.Field, right: pa.Field) -> pa.DataType:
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
    return [(types.is_struct(kind) and own.name, _field_names(own.type)) for own in fields]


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
    """A task gives the pairs, and the rows that come out alone, that no other task gives."""

    join: Join
    held_side: int
    pairs: bool
    judges_streamed: bool
    judges_held: bool

    def __call__(self, streamed: Iterable[Batch], held: Iterable[Batch]) -> Iterator[Batch]:
        join, side = self.join, 1 - self.held_side
        schema = join.schemas[self.held_side]
        rows = concat(list(filter(len, held)) or [Batch.of_nulls(schema, 0)])
        with explained("the join"):
            index = Index(join.key_frame(self.held_side, rows))
        partners = join.passed_on(self.held_side, rows)
        if self.pairs and self.judges_streamed:
            partners = concat([partners, Batch.of_nulls(schema, 1)])
        met = np.zeros(index.missing + 1, bool)
        # Polars builds its hash table anew for each batch, so let those be the larger.
        for batch in gathered(streamed, min(memory() // 8, max(8 * rows.nbytes, 4 * MB))):
            with explained("the join"):
                groups = index.groups_of(join.key_frame(side, batch))
            if self.judges_held:
                met[groups] = True
            if self.pairs:
                yield from self._pairs(index, batch, groups, partners)
            elif self.judges_streamed:
                yield join.alone(side, batch, groups != index.missing)
        if self.judges_held:
            matched = np.empty(len(rows) + 1, bool)
            matched[index.members] = np.repeat(met, index.sizes)
            yield join.alone(self.held_side, rows, matched[:-1])

    def _pairs(self, index: Index, batch: Batch, groups: Array, partners: Batch) -> Iterator[Batch]:
        side, step = 1 - self.held_side, rows_at_once([batch, partners])
        wanted = (groups != index.missing) | self.judges_streamed
        if len(index.members) == len(index.sizes) and wanted.all():  # each row has one partner
            for start in range(0, len(batch), step):
                others = partners.take(index.members[groups[start : start + step]])
                yield self.join.rows(side, batch[start : start + step], others)
            return
        for rows, places in repeats(index.sizes[groups] * wanted, step):
            others = partners.take(index.members[index.starts[groups[rows]] + places])
            yield self.join.rows(side, batch.take(rows), others)
