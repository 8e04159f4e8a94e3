"""A last row of totals, which would be counted like any other."""

import math
import re
from collections.abc import Container, Sequence
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.units import KB
from raymr.columns import arrow
from raymr.columns.texts import SLACK, Texts
from raymr.columns.types import MISFIT
from raymr.io.tables.guess import Guesses
from raymr.io.tables.numbers import DecimalMark, read_as_type
from raymr.io.text.blocks import LINE_END, TextBlock
from raymr.io.text.head import Head
from raymr.io.text.layout import Layout

LABEL = r"(?i)(grand |sub-?)?totals?|sum|summe|gesamt|合计|总计"
TAIL_BYTES = 64 * KB


class LastRow(NamedTuple):
    """A last row with a label such as "Total" in one column, and numbers in others."""

    label_column: str
    numbers: dict[str, float]

    def refuse_if_totals(self, file: str, guesses: Guesses) -> None:
        for name, last in self.numbers.items():
            guess = guesses[name]
            numbers_the_rows = last == guess.looks.count == 3  # 1, 2, 3 is a sum by chance
            is_sum = math.isclose(guess.total - last, last, rel_tol=1e-3)
            if is_sum and guess.looks.count > 2 and not numbers_the_rows:
                raise InputError(
                    f"{file} ends with a row of totals, which would be counted like any other. "
                    f"Delete it, or keep it with types={{{self.label_column!r}: str}}."
                )


def labelled_last_row(
    head: Head, layout: Layout, names: Sequence[str], mark: DecimalMark, asked: Container[str]
) -> LastRow | None:
    tail = head.block if head.whole else _read_tail(head)
    if not tail or not re.search(LABEL.encode(), tail.text[-TAIL_BYTES:]):
        return None
    try:
        parts = layout.sample(tail, is_last=True)
    except InputError:  # the tail may start inside quotes
        return None
    if not parts or not len(parts[-1]):
        return None
    fields = {name: parts[-1].column(number)[-1:] for number, name in enumerate(names)}
    labels = [name for name in names if re.fullmatch(LABEL, fields[name].tolist()[0].rstrip(":"))]
    if not labels or labels[0] in asked:
        return None
    values = {name: total_of(field, mark) for name, field in fields.items()}
    numbers = {name: value for name, value in values.items() if value and math.isfinite(value)}
    return LastRow(labels[0], numbers) if numbers else None


def total_of(fields: Texts, mark: DecimalMark) -> float:
    with suppress(*MISFIT):
        return float(arrow.to_numpy(read_as_type(fields, pa.float64(), mark)).sum())
    return math.nan


def _read_tail(head: Head) -> TextBlock | None:
    file = head.file
    if not file.splittable:
        return None
    start = max(0, file.size - TAIL_BYTES)
    with file.open_start() as raw:
        raw.seek(start)
        data = raw.read(TAIL_BYTES)
    line_end = LINE_END.search(data)
    block = TextBlock(file, start, bytearray(data + bytes(SLACK)), len(data))
    return block.after(line_end.end()) if line_end else None
