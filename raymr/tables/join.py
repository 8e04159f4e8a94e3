"""Joining within a task: one side is held, and the other streams past it.

A `KeyIndex` matches the keys. Rows are built afterwards, a bounded number at a time, since a key
that is frequent on both sides may give far more than memory holds.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.units import MB
from raymr.columns import arrow
from raymr.columns.batch import Batch, as_arrow, require_distinct
from raymr.columns.coded import Coded
from raymr.columns.column import Column
from raymr.columns.doubts import Doubt, with_doubt
from raymr.columns.key_index import KeyIndex
from raymr.columns.key_table import ABSENT
from raymr.columns.lanes import has_all_values
from raymr.columns.repeating import repeats, rows_at_once
from raymr.columns.types import common_type, convert_array, reads_as_text
from raymr.engine.chunks import concat
from raymr.engine.context import memory
from raymr.engine.shuffle.partitioners import group_rows
from raymr.kernels.compiled import Array
from raymr.tables.frames import explain_failures
from raymr.tables.schemas import require_keys
from raymr.tables.selection import Selection, gathered_lazily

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
        taken = set(lefts)
        names = lefts + [name + suffix if name in taken else name for name in rights]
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

    def key_columns(self, side: int, batch: Batch | Selection) -> list[Column]:
        """In the types in which the two sides' keys meet."""
        keys = batch.pick(self.keys[side])
        columns = (keys.columns[name] for name in self.keys[side])
        with explain_failures("the join"):
            return list(map(_in_type, columns, self.key_types))

    def output_columns(self, side: int, batch: Batch) -> Batch:
        return batch.pick(origin.name for origin in self.origins.values() if origin.side == side)

    def paired_rows(self, side: int, batch: Batch, partners: Batch) -> Batch:
        """The result for rows of `side`, and the other side's row or nulls for each."""
        parts = {side: batch.columns, 1 - side: partners.columns}
        columns = {name: parts[at][source] for name, (at, source) in self.origins.items()}
        if self.how == "outer":
            columns.update(zip(self.keys[LEFT], self.key_columns(side, batch), strict=True))
        return Batch(**columns)

    def unpaired_rows(self, side: int, batch: Batch | Selection, matched: Array) -> Batch:
        rows = batch.take(np.flatnonzero(matched == (self.how == "semi")))
        if not self.gives_pairs:
            return rows
        return self.paired_rows(side, rows, Batch.of_nulls(self.schemas[1 - side], len(rows)))


def _in_type(column: Column, kind: pa.DataType) -> Column:
    if isinstance(column, Coded) and arrow.is_text(kind):
        return Coded(convert_array(column.values, kind), column.codes)
    return convert_array(as_arrow(column), kind)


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
    """The held side's rows by key. The last group is `ABSENT`'s, with the row after the last."""

    def __init__(self, keys: list[Column]) -> None:
        count = len(keys[0])
        rows = np.flatnonzero(has_all_values(keys))
        if len(rows) < count:
            keys = [arrow.take(as_arrow(key), rows) for key in keys]
        self.keys = KeyIndex(keys)
        order, self.starts = group_rows(self.keys.numbers, self.keys.size)
        self.members = np.append(rows.take(order), count)
        self.sizes = np.diff(self.starts, append=len(self.members))
        self.is_unique = len(rows) == self.keys.size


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
        index = Index(join.key_columns(self.held_side, rows))
        partners = join.output_columns(self.held_side, rows)
        if self.emits_pairs and self.emits_unpaired_streamed:
            partners = concat([partners, Batch.of_nulls(schema, 1)])
        most_partners = rows_at_once([partners])
        partners = _with_coded_text(partners)
        met = np.zeros(len(index.sizes), bool)
        for batch in _in_pieces(streamed):
            groups = index.keys.find(join.key_columns(side, batch))
            if self.emits_unpaired_held:
                met[groups] = True
            if self.emits_pairs:
                yield from self._pairs(index, *self._wanted(batch, groups), partners, most_partners)
            elif self.emits_unpaired_streamed:
                yield join.unpaired_rows(side, batch, groups != ABSENT)
        if self.emits_unpaired_held:
            matched = np.zeros(len(rows) + 1, bool)
            matched[index.members] = np.repeat(met, index.sizes)
            yield join.unpaired_rows(self.held_side, rows, matched[:-1])

    def _wanted(self, batch: Batch | Selection, groups: Array) -> tuple[Batch, Array]:
        """The streamed rows that come out, and their groups."""
        if not self.emits_unpaired_streamed:
            rows = np.flatnonzero(groups != ABSENT)
            if len(rows) < len(batch):
                return batch.take(rows), groups.take(rows)
        return batch.copied() if isinstance(batch, Selection) else batch, groups

    def _pairs(
        self, index: Index, batch: Batch, groups: Array, partners: Batch, most_partners: int
    ) -> Iterator[Batch]:
        paired_rows = partial(self.join.paired_rows, 1 - self.held_side)
        if index.is_unique:
            for start in range(0, len(groups), most_partners):
                part = slice(start, start + most_partners)
                yield paired_rows(batch[part], partners.take(index.members.take(groups[part])))
        elif len(groups):
            for rows, places in repeats(index.sizes[groups], rows_at_once([batch, partners])):
                others = partners.take(index.members[index.starts[groups[rows]] + places])
                yield paired_rows(batch.take(rows), others)


def keep_matching(
    join: Join, side: int, streamed: Iterable[Batch], others: Iterable[Batch]
) -> Iterator[Batch]:
    """The rows of `side` that have a partner."""
    held = [batch.pick(join.keys[1 - side]) for batch in others if len(batch)]
    rows = concat(held or [Batch.of_nulls(join.schemas[1 - side], 0)])
    index = Index(join.key_columns(1 - side, rows))
    for batch in _in_pieces(streamed):
        yield batch.take(np.flatnonzero(index.keys.find(join.key_columns(side, batch)) != ABSENT))


def _in_pieces(streamed: Iterable[Batch]) -> Iterator[Batch | Selection]:
    return gathered_lazily(streamed, min(memory() // 16, MB))


def _with_coded_text(batch: Batch) -> Batch:
    """Rows that are taken many times then share their text."""
    texts = {
        name: Coded.of_each(column)
        for name, column in batch.columns.items()
        if isinstance(column, pa.Array) and arrow.is_text(column.type)
    }
    return batch.replace(**texts)
