"""The names and types of a result's columns, as the tasks that write it find them."""

import datetime as dt
from collections.abc import Iterable, Sequence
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
from raymr.engine.context import Tally, current
from raymr.io.results.spec import Format, OutputSpec
from raymr.kernels.compiled import Array

NAMES, TYPES, QUOTES = "written names", "written types", "written quotes"
NUMBERS = Integral, float, np.floating


def note_records(records: Sequence[Any], names: Sequence[str]) -> None:
    rows = records if isinstance(records[0], tuple) else [(record,) for record in records]
    try:
        columns = list(zip(*rows, strict=True))
    except (TypeError, ValueError):
        columns = []
    lines = rows is not records and any(isinstance(r, str) and "\t" in r for r in records)
    _note(names, () if lines else map(_type_of, columns))


def note_table(batch: Batch, names: Sequence[str]) -> None:
    _note(names, batch[:0].to_arrow().schema.types)


def note_lines(text: Array) -> None:
    """Lines with tabs are read back as several columns."""
    _note((), () if count_bytes(text, b"\t") else [pa.string()])


def note_no_table() -> None:
    _note((), ())


def _note(names: Sequence[str], kinds: Iterable[pa.DataType]) -> None:
    tally = current().tally
    tally.see(NAMES, tuple(names))
    tally.see(TYPES, tuple(kinds))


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
    zoned = (
        {bool(own.tzinfo) for own in filter(None, values)}
        if kinds <= {dt.datetime, dt.time}
        else set()
    )
    if True not in zoned:
        return USUAL_TYPES.get(kinds.pop(), pa.string())
    return pa.timestamp("us", "UTC") if (kinds, zoned) == ({dt.datetime}, {True}) else pa.string()


def names_seen(tally: Tally) -> list[str]:
    """Text has only positions, so tables whose columns differ cannot share a result."""
    first, *others = sorted(tally.seen[NAMES] - {()}) or [()]
    if others:
        raise InputError(
            f"Some rows have the columns {list(first)} and others {list(others[0])}. "
            "Select the same columns, in the same order, before writing."
        )
    return list(first)


def columns_seen(
    tally: Tally, spec: OutputSpec, format: Format
) -> tuple[list[str], pa.Schema | None]:
    """The columns' own names, and the schema in which the rows read back, if they make a table."""
    is_delimited = format.name in ("csv", "tsv")
    if spec.schema.names and not (spec.lines and format.name != "parquet"):
        names, kinds = spec.schema.names, spec.schema.types
    elif len(widths := set(map(len, tally.seen[TYPES]))) == 1 and widths != {0}:
        names, kinds = names_seen(tally), list(map(_common, zip(*tally.seen[TYPES], strict=True)))
    else:
        return names_seen(tally), None
    kinds = kinds if spec.exact or not is_delimited else list(map(_number_or_text, kinds))
    return names, pa.schema(zip(names or plain_names(len(kinds), pairs=False), kinds, strict=True))


def _common(kinds: Sequence[pa.DataType]) -> pa.DataType:
    try:
        return common_type(sorted(set(kinds), key=str))
    except pa.ArrowException:
        return pa.string()


def _number_or_text(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_integer(kind):
        return kind if kind == pa.uint64() else pa.int64()
    return pa.float64() if pa.types.is_floating(kind) else pa.string()
