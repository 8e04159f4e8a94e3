"""A table's key columns as `Keys`, which is what a `KeyTable` numbers and counts."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.columns.coded import Coded
from raymr.columns.column import Column
from raymr.columns.keys import Keys, narrow_integers
from raymr.columns.sort_key import by
from raymr.columns.texts import Texts
from raymr.kernels.compiled import Array

# A key is never null or empty, so these two bytes, which no UTF-8 text starts with, stand for that.
EMPTY, NULL = 0xFE, 0xFF
STAND_INS = Texts.from_bytes([bytes([EMPTY]), bytes([NULL])])


def is_key_type(kind: pa.DataType) -> bool:
    """Whether `from_keys` can restore such a column."""
    return arrow.is_text(kind) or pa.types.is_signed_integer(kind)


def row_keys(batch: Batch, names: Sequence[str]) -> Keys:
    """Equal rows get equal keys, in any batch of the same table."""
    column = batch.columns[names[0]]
    if len(names) == 1:
        if isinstance(column, Keys):
            return column
        if isinstance(column, Texts):
            return _of_texts(column, np.zeros(len(column), bool))
        if isinstance(column, Coded):
            column = column.to_arrow()
        if isinstance(column, np.ndarray) and column.dtype.kind == "i":
            return Keys(narrow_integers(column))
        if isinstance(column, pa.Array) and is_key_type(column.type):
            if arrow.is_text(column.type) or column.null_count:
                return _of_texts(Texts.from_arrow(column), arrow.nulls(column))
            return Keys(narrow_integers(arrow.to_numpy(column)))
    return Keys.parse(by(*names).as_bytes(batch))


def _of_texts(texts: Texts, nulls: Array) -> Keys:
    empty = np.flatnonzero(texts.ends == texts.starts)
    if len(empty):
        texts = texts.patched(empty, STAND_INS[nulls[empty].astype(np.int64)])
    return Keys.parse(texts)


def from_keys(keys: Keys, kind: pa.DataType) -> Column:
    """The column that `row_keys` was given."""
    texts = keys.texts
    first = texts.data[texts.starts] * (texts.ends > texts.starts)
    if not (first >= EMPTY).any():
        return keys if arrow.is_text(kind) else keys.codes.astype(f"i{kind.byte_width}", copy=False)
    from pyarrow import compute

    restored = keys.as_texts().emptied(first >= EMPTY)
    return compute.if_else(arrow.from_numpy(first == NULL), None, restored.to_arrow()).cast(kind)
