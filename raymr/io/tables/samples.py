"""The first values of a delimited file's columns, from which their types are guessed."""

from collections.abc import Container, Iterable
from typing import NamedTuple

import pyarrow as pa

from raymr.engine.errors import InputError
from raymr.io.storage.files import File
from raymr.io.tables import numbers
from raymr.io.tables.layout import TableLayout
from raymr.io.tables.types import advice
from raymr.io.text.head import Row


class Sampled(NamedTuple):
    values: dict[str, list[str]]
    decimal_mark: numbers.DecimalMark


def sampled(
    file: File, layout: TableLayout, names: list[str], quotes_mean_text: bool, asked: Container[str]
) -> Sampled:
    """Decimal commas become points. Text that is marked as such keeps its quotes."""

    def column(rows: Iterable[Row], number: int) -> list[str]:
        return [
            f'"{text}"' if text and quotes_mean_text and row.quoted[number] else text
            for row in rows
            if len(row.filled) <= layout.width <= len(row.fields) and row.filled != layout.names
            for text in [row.fields[number]]
        ]

    unseen = [""] * (layout.skip < file.size or bool(layout.body))  # rows may follow all the same
    samples = {name: column(layout.body, n) or unseen for n, name in enumerate(names)}
    if (
        sparse := list(filter(lambda name: numbers.are_missing(samples[name]), names))
    ) and layout.head:
        rows = layout.head.rows(layout.dialect, layout.head.block.size)
        further = [row for row in rows if row.offset >= layout.skip]
        samples |= {name: column(further, names.index(name)) or unseen for name in sparse}
    has_commas = layout.dialect.first == ";"
    plain = {
        n: list(map(numbers.with_point, own)) if has_commas else own for n, own in samples.items()
    }
    types = {name: numbers.guessed_type(own) for name, own in plain.items()}
    reals = [name for name in names if types[name] == pa.float64()]
    saw_commas = any(plain[n] != samples[n] for n in names if n in reals or n in asked)
    for name in (name for name in names if name not in asked):
        if types[name] == pa.string():
            _refuse_dressed(file, name, numbers.dressed_among_plain(plain[name], has_commas))
        elif name in reals and saw_commas:
            _refuse_thousands(file, name, samples[name])
    return Sampled(plain, "comma" if saw_commas else "either" if has_commas else "point")


def _refuse_dressed(file: File, name: str, value: str | None) -> None:
    if value:
        raise InputError(
            f"{file.name}: the column {name!r} has numbers, but also {value!r:.60}, so it could be "
            f"numbers or text. {advice(name, 'float')}"
        )


def _refuse_thousands(file: File, name: str, values: list[str]) -> None:
    for value in filter(numbers.THOUSANDS_POINT.fullmatch, values):
        raise InputError(
            f"{file.name} has decimal commas, so {value} in the column {name!r} could be "
            f"{value.replace('.', '')} or a fraction. {advice(name)}"
        )
