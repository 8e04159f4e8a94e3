"""Batches as Polars frames and back, and Polars' failures as raymr's messages."""

import re
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import polars as pl
import pyarrow as pa

from raymr.base.errors import InputError, RaymrError, UserCodeError
from raymr.columns import arrow
from raymr.columns.batch import Batch, as_arrow
from raymr.columns.coded import Coded
from raymr.columns.column import Column
from raymr.columns.types import (
    convert_array,
    leaves,
    plain_schema,
    public_table,
    with_uuids_as_text,
)
from raymr.engine.chunks import concat

FAILURES = pl.exceptions.PolarsError, pl.exceptions.PanicException, pa.ArrowException
# Exact arithmetic is done in 128 bits or checked in floats, and then cast back.
OVERFLOW = re.compile(r"from `(i128|decimal\[38, ?0\])` to `[iu]64`|from `f64` to `i128`")
WANTS_OTHER_THAN_TEXT = re.compile(
    r"to a string value|string with numeric|dtype `str`|for String values"
)
TYPES_ADVICE = (
    "In a text file, dates are text, and so is a column with one word among its numbers. "
    "Give read_table the column's type, as in types={'day': 'date'}."
)


def to_frame(batch: Batch) -> pl.DataFrame:
    return pl.DataFrame({name: _to_series(column) for name, column in batch.columns.items()})


def _to_series(column: Column) -> pl.Series:
    if isinstance(column, Coded):
        return _to_series(column.values).gather(column.codes.view(np.uint32))
    array = as_arrow(column)
    if not (_is_same_in_polars(array.type) or arrow.is_text(array.type)):
        return frame_of_table(public_table(without_uuids(Batch(_=array)).to_arrow())).to_series()
    return pl.Series(array)


def _is_same_in_polars(kind: pa.DataType) -> bool:
    return pa.types.is_primitive(kind) or pa.types.is_decimal128(kind)


def frame_of_table(table: pa.Table) -> pl.DataFrame:
    """Left to itself, Polars would call a column without a name `column_0`."""
    if "" not in table.column_names:
        return pl.DataFrame(table)
    frame = pl.DataFrame(table.rename_columns(list(map(str, range(table.num_columns)))))
    frame.columns = table.column_names
    return frame


def without_uuids(batch: Batch) -> Batch:
    """Polars has no UUIDs, so expressions see their text."""
    texts = {
        name: convert_array(column, with_uuids_as_text(column.type))
        for name, column in batch.columns.items()
        if isinstance(column, pa.Array) and pa.uuid() in leaves(column.type)
    }
    return batch.replace(**texts)


def empty_frame(schema: pa.Schema, names: Iterable[str]) -> pl.DataFrame:
    return to_frame(Batch.of_nulls(pa.schema(map(schema.field, names)), 0))


def to_batch(frame: pl.DataFrame) -> Batch:
    table = frame.rechunk().to_arrow()
    if not len(table):
        return Batch.of_nulls(plain_schema(table.schema), 0)
    return concat(Batch.from_arrow(table))


def compute(batch: Batch, exprs: Sequence[pl.Expr], names: Sequence[str]) -> Batch:
    """As a lazy query, in which Polars computes a part that comes twice only once."""
    query = to_frame(batch).lazy().with_columns(exprs)
    return to_batch(query.collect(engine="in-memory")[list(names)])


def schema_of(kinds: pl.Schema) -> pa.Schema:
    for name, kind in kinds.items():
        if kind in (pl.Object, pl.Int128, pl.UInt128):
            raise InputError(f"The column {name!r} would be {kind}, which Arrow lacks. Cast it.")
    return plain_schema(pl.DataFrame(schema=kinds).to_arrow().schema)


@contextmanager
def explain_failures(step: object) -> Iterator[None]:
    """Wrap only Polars' work in this, or a failure to read the input is blamed on the step."""
    try:
        yield
    except RaymrError:
        raise
    except FAILURES as error:
        cause = str(error).strip().split("\n\n")[0]
        if OVERFLOW.search(cause):
            cause = "an integer overflows 64 bits. Cast a column to Float64 to compute roughly."
        elif WANTS_OTHER_THAN_TEXT.search(cause):
            cause = f"{cause.split(' (create native')[0].rstrip('.')}. {TYPES_ADVICE}"
        raise InputError(f"Cannot compute {step}: {cause}") from None
    except Exception as error:  # from a Python function inside an expression
        text = "".join(traceback.format_exception(error, limit=-1)).rstrip()
        raise UserCodeError(f"A function failed in {step}:\n{text}") from error
