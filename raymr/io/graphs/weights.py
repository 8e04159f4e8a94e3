"""The weights of edges: floats, with NaN for what is missing or is no number."""

import logging
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.messages import Flag, Message
from raymr.columns import arrow
from raymr.columns.batch import Batch
from raymr.columns.keys import Keys
from raymr.columns.texts import Texts
from raymr.engine.context import current
from raymr.io.matrices.values import reals
from raymr.io.text.fields import trim_spaces
from raymr.kernels.compiled import Array

log = logging.getLogger("raymr")

# No sum of such weights overflows.
MAX_WEIGHT = 1e290


@dataclass
class UnusedWeights:
    """Whether an input has a column named `weight`, for a job that was not told to use it."""

    are_there: bool = False

    def add(self, other: "UnusedWeights") -> None:
        self.are_there |= other.are_there

    def mention(self) -> None:
        if self.are_there:
            flag = Flag("weight", "weight")
            log.warning(Message("The column `weight` is unused. To use it, pass ", flag, "."))
        self.are_there = False


def weights_of_text(texts: Texts) -> Array:
    values, is_number = reals(texts)
    return values if is_number.all() else np.where(is_number, values, np.nan)


def weights_of_column(column: pa.Array) -> Array:
    kind = column.type
    if arrow.is_text(kind):
        return weights_of_text(trim_spaces(Texts.from_arrow(column)))
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    if not (is_number or pa.types.is_null(kind)):
        raise InputError(Flag("weight"), f" names a column of {kind}, and not of numbers.")
    values = arrow.to_numpy(column.cast(pa.float64(), safe=False))
    return np.where(arrow.nulls(column), np.nan, values) if column.null_count else values


def require_weights(edges: Batch, weights: Array) -> None:
    if not len(weights) or (weights.min() >= 0 and weights.max() <= MAX_WEIGHT):
        return
    row = int(np.argmin((weights >= 0) & (weights <= MAX_WEIGHT)))
    ends = (edges.column(name, Keys)[row : row + 1].tolist()[0] for name in ("source", "target"))
    weight = weights[row]
    problem = "a weight that is missing or no number"
    if not np.isnan(weight):
        problem = f"the negative weight {weight}" if weight < 0 else f"a weight over {MAX_WEIGHT}"
    raise InputError(
        f"{current().place}: the edge {' -> '.join(ends):.200} has {problem}. Mend or drop it, or "
        "name another column with ",
        Flag("weight"),
        ".",
    )
