"""The type in which a job gives back a graph's names: integers if they came as such, or text."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa

from raymr.columns import arrow

TEXT = pa.large_string()


@dataclass
class EndTypes:
    """Those of the columns that have held edges' ends, where only a run can tell."""

    kinds: set[pa.DataType] = field(default_factory=set)

    def add(self, other: "EndTypes") -> None:
        self.kinds |= other.kinds


def id_type(end_types: Iterable[pa.DataType]) -> pa.DataType:
    kinds = {kind.value_type if arrow.is_list(kind) else kind for kind in end_types} - {pa.null()}
    if not kinds or not all(map(pa.types.is_integer, kinds)):
        return TEXT
    if pa.uint64() not in kinds:
        return pa.int64()
    return pa.uint64() if all(map(pa.types.is_unsigned_integer, kinds)) else TEXT
