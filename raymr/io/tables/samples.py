"""The first values of a delimited file's columns, from which their types are guessed."""

from collections.abc import Container

import pyarrow as pa

from raymr.engine.errors import InputError
from raymr.io.storage.files import File
from raymr.io.tables import numbers
from raymr.io.tables.layout import TableLayout
from raymr.io.tables.types import advice
from raymr.io.text.head import Row

Samples = dict[str, list[str]]


def samples_of(
    file: File, layout: TableLayout, names: list[str], quotes_mean_text: bool, asked: Container[str]
) -> Samples:
    """Decimal commas become points. Text that is marked as such keeps its quotes."""

    def value(row: Row, number: int) -> str:
        text = row.fields[number]
        return f'"{text}"' if text and quotes_mean_text and row.quoted[number] else text

    rows = [row for row in layout.body if len(row.filled) <= layout.width <= len(row.fields)]
    rows = [row for row in rows if row.filled != layout.names]
    unseen = [""] * (layout.skip < file.size or bool(layout.body))  # rows may follow all the same
    samples = {name: [value(row, n) for row in rows] or unseen for n, name in enumerate(names)}
    has_commas = layout.dialect.first == ";"
    plain = {
        n: list(map(numbers.with_point, own)) if has_commas else own for n, own in samples.items()
    }
    types = {name: numbers.guessed_type(own) for name, own in plain.items()}
    reals = [name for name in names if types[name] == pa.float64()]
    for name in (name for name in names if name not in asked):
        if types[name] == pa.string():
            _refuse_dressed(file, name, numbers.dressed_among_plain(plain[name], has_commas))
        elif name in reals and any(plain[own] != samples[own] for own in reals):
            _refuse_thousands(file, name, samples[name])
    return plain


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
