"""What a node knows of its rows: their schema, partitioning and order."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum

import pyarrow as pa

from raymr.columns.sort_key import SortKey, by
from raymr.engine.shuffle.partitioners import Placement


@dataclass(frozen=True)
class Partitioning:
    """Rows that agree in these columns are in one task. Only a run can tell the `placement`."""

    columns: tuple[str, ...]
    placement: Placement | None = None


@dataclass(frozen=True)
class Ordering:
    """An order that the user `asked` for, or the one in which a built-in job lists its rows.

    `key` holds the leading sort columns, as far as those are still in the table.
    """

    key: SortKey = by()  # noqa: RUF009
    asked: bool = True


class OrderNeed(IntEnum):
    """Which orders a node's reader would miss."""

    NONE = 0
    ASKED = 1
    ALL = 2


@dataclass(frozen=True)
class Facts:
    """A `typed` node has a schema once its inputs have run, even if it has none before.

    The rows of a `steady` node come in the same order in every plan that it is part of.
    Filters are guessed to leave a `likely_share` of its tasks' sizes, which only guides a join.
    """

    schema: pa.Schema | None = None
    typed: bool = False
    partitioning: Partitioning | None = None
    ordering: Ordering | None = None
    steady: bool = False
    likely_share: float = 1

    @classmethod
    def of(cls, schema: pa.Schema | None, steady: bool = False) -> "Facts":
        return cls(schema, schema is not None, steady=steady)

    @property
    def names(self) -> list[str]:
        return [] if self.schema is None else self.schema.names

    @property
    def is_blank(self) -> bool:
        """Whether the table is empty and its columns unknown, so that any name is accepted."""
        return self.schema is not None and not self.names

    def is_partitioned_within(self, keys: tuple[str, ...]) -> bool:
        """Whether each group of these keys is in one task."""
        return self.partitioning is not None and set(self.partitioning.columns) <= set(keys)

    def changed(self, schema: pa.Schema | None, kept: Mapping[str, str]) -> "Facts":
        """After a step on each row. Only the `kept` columns live on, by their new names."""
        partitioning = self.partitioning
        if partitioning and set(partitioning.columns) <= kept.keys():
            columns = tuple(kept[name] for name in partitioning.columns)
            partitioning = replace(partitioning, columns=columns)
        else:
            partitioning = None
        ordering = None
        if self.ordering and self.ordering.asked:
            ordering = Ordering(self.ordering.key.renamed(kept))
        return Facts(schema, self.typed, partitioning, ordering, self.steady, self.likely_share)
