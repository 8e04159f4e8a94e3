"""Rows that a filter has chosen, and that a join may narrow further before any is copied."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from raymr.columns.batch import Batch
from raymr.engine.chunks import gathered
from raymr.kernels.compiled import Array


@dataclass(frozen=True, eq=False)
class Selection:
    """It keeps all of `batch` alive, so it is never held for long."""

    batch: Batch
    rows: Array

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def nbytes(self) -> int:
        return self.batch.nbytes * len(self) // len(self.batch)

    @property
    def schema(self) -> "Selection":
        """Unlike any other, so that it is never concatenated."""
        return self

    def pick(self, names: Iterable[str]) -> Batch:
        return Selection(self.batch.pick(names), self.rows).copied()

    def take(self, rows: Array) -> Batch:
        return self.batch.take(self.rows.take(rows))

    def copied(self) -> Batch:
        return self.batch if len(self) == len(self.batch) else self.batch.take(self.rows)


class Filtered:
    """A filter's output, which to any step but a join is plain batches."""

    def __init__(self, selections: Iterator[Selection]) -> None:
        self.selections = selections

    def __iter__(self) -> Iterator[Batch]:
        return map(Selection.copied, self.selections)


def gathered_lazily(chunks: Iterable[Batch], limit: int) -> Iterator[Batch | Selection]:
    """`gathered`, but what a filter has chosen stays uncopied if it is large enough alone."""
    if not isinstance(chunks, Filtered):
        return gathered(chunks, limit)
    parts = (part if part.nbytes > limit else part.copied() for part in chunks.selections)
    return gathered(parts, limit)
