"""Batches as Polars frames and back, and Polars' failures as raymr's messages."""

import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import polars as pl
import pyarrow as pa

from raymr.columns.arrow import plain
from raymr.columns.batch import Batch
from raymr.engine.errors import InputError, RaymrError, UserCodeError

FAILURES = pl.exceptions.PolarsError, pl.exceptions.PanicException, pa.ArrowException
# An exact sum is computed in 128 bits, and then cast back.
SUM_OVERFLOW = re.compile(r"from `(i128|decimal\[38, ?0\])` to `[iu]64`")


def to_frame(batch: Batch) -> pl.DataFrame:
    return pl.DataFrame(batch.to_arrow())


def empty_frame(schema: pa.Schema, names: Iterable[str]) -> pl.DataFrame:
    return to_frame(Batch.of_nulls(schema, 0).pick(names))


def to_batch(frame: pl.DataFrame) -> Batch:
    return Batch(**{column.name: plain(column.rechunk().to_arrow()) for column in frame})


def schema_of(frame: pl.DataFrame) -> pa.Schema:
    for name, kind in frame.schema.items():
        if kind in (pl.Object, pl.Int128, pl.UInt128):
            raise InputError(f"The column {name!r} would be {kind}, which Arrow lacks. Cast it.")
    return to_batch(frame).to_arrow().schema


@contextmanager
def explained(step: object) -> Iterator[None]:
    """For Polars' work alone: reading a task's input has errors of its own."""
    try:
        yield
    except RaymrError:
        raise
    except FAILURES as error:
        cause = str(error).strip().split("\n\n")[0]
        if SUM_OVERFLOW.search(cause):
            cause = "a sum overflows 64 bits. Cast the column to Float64 to add approximately."
        raise InputError(f"Cannot compute {step}: {cause}") from None
    except Exception as error:  # from a Python function inside an expression
        text = "".join(traceback.format_exception(error, limit=-1)).rstrip()
        raise UserCodeError(f"A function failed in {step}:\n{text}") from error
