"""The names and types of a result's columns, as the tasks that write it find them."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.batch import Batch
from raymr.columns.missing import is_missing, may_be_missing
from raymr.columns.row import plain_names
from raymr.columns.texts import count_bytes
from raymr.columns.types import USUAL_TYPES, common_type
from raymr.io.results.spec import Format, OutputSpec, When
from raymr.kernels.compiled import Array

NUMBERS = Integral, float, np.floating


@dataclass
class WrittenColumns:
    """Each distinct row of names, and of types, among the chunks that were written as text.

    A chunk without names adds an empty row of them, and one that is no table an empty row of types.
    """

    names: set[tuple[str, ...]] = field(default_factory=set)
    types: set[tuple[pa.DataType, ...]] = field(default_factory=set)
    has_quotes: bool = False

    def add(self, other: "WrittenColumns") -> None:
        self.names |= other.names
        self.types |= other.types
        self.has_quotes |= other.has_quotes

    def note_records(self, records: Sequence[object], names: Sequence[str]) -> None:
        self._note(names, map(_type_of, _columns_of(records)))

    def note_table(self, batch: Batch, names: Sequence[str]) -> None:
        self._note(names, batch[:0].to_arrow().schema.types)

    def note_lines(self, text: Array) -> None:
        """Lines with tabs are read back as several columns."""
        self._note((), () if count_bytes(text, b"\t") else [pa.string()])

    def note_no_table(self) -> None:
        self._note((), ())

    def _note(self, names: Sequence[str], kinds: Iterable[pa.DataType]) -> None:
        self.names.add(tuple(names))
        self.types.add(tuple(kinds))

    def common_names(self) -> list[str]:
        """Text has only positions, so this raises if tables with other columns share a result."""
        first, *others = sorted(self.names - {()}) or [()]
        if others:
            raise InputError(
                f"Some rows have the columns {list(first)} and others {list(others[0])}. "
                "Select the same columns, in the same order, before writing."
            )
        return list(first)

    def names_and_schema(
        self, spec: OutputSpec, format: Format
    ) -> tuple[list[str], pa.Schema | None]:
        """The names, if any, and the schema in which the rows read back, if they make a table."""
        is_plain_text = spec.lines and format.name != "parquet"
        widths = set(map(len, self.types))
        if spec.schema.names and not is_plain_text:
            names, kinds = spec.schema.names, spec.schema.types
        elif len(widths) == 1 and widths != {0}:
            names = self.common_names()
            kinds = list(map(_common_type_or_text, zip(*self.types, strict=True)))
        else:
            return self.common_names(), None
        if format.name in ("csv", "tsv") and spec.exact is not When.ALWAYS:
            kinds = list(map(number_or_text, kinds))
        field_names = names or plain_names(len(kinds), pairs=False)
        return names, pa.schema(zip(field_names, kinds, strict=True))


def _columns_of(records: Sequence[Any]) -> Sequence[Sequence[object]]:
    """There are none if the records differ in length, or are lines with tabs in them."""
    if not isinstance(records[0], tuple):
        has_tabs = any(isinstance(record, str) and "\t" in record for record in records)
        return [] if has_tabs else [records]
    try:
        return list(zip(*records, strict=True))
    except (TypeError, ValueError):
        return []


def _type_of(values: Sequence[Any]) -> pa.DataType:
    if any(map(may_be_missing, set(map(type, values)))):
        values = [value for value in values if not is_missing(value)]
    kinds = set(map(type, values)) - {NoneType}
    if not kinds:
        return pa.null()
    if bool not in kinds and all(issubclass(kind, NUMBERS) for kind in kinds):
        if not all(issubclass(kind, Integral) for kind in kinds):
            return pa.float64()
        fits = all(-(2**63) <= value < 2**63 for value in filter(None, values))
        return pa.int64() if fits else pa.string()
    if len(kinds) > 1:
        return pa.string()
    (kind,) = kinds
    if kind in (dt.datetime, dt.time):
        are_zoned = {bool(value.tzinfo) for value in filter(None, values)}
        if kind is dt.datetime and are_zoned == {True}:
            return pa.timestamp("us", "UTC")
        if True in are_zoned:
            return pa.string()
    return USUAL_TYPES.get(kind, pa.string())


def _common_type_or_text(kinds: Sequence[pa.DataType]) -> pa.DataType:
    try:
        return common_type(sorted(set(kinds), key=str))
    except pa.ArrowException:
        return pa.string()


def number_or_text(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_integer(kind):
        return kind if kind == pa.uint64() else pa.int64()
    return pa.float64() if pa.types.is_floating(kind) else pa.string()
