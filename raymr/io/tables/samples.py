"""The first values of a delimited file's columns, from which their types are guessed."""

import math
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from raymr.engine.errors import InputError
from raymr.io.storage.files import File
from raymr.io.tables import numbers
from raymr.io.tables.layout import TableLayout, is_value
from raymr.io.tables.table_file import TableFile, Types
from raymr.io.tables.types import advice
from raymr.io.text.head import Row

TOTAL = re.compile(r"\"?((grand )?totals?|sum):?\"?", re.IGNORECASE)


class Sampled(NamedTuple):
    values: dict[str, list[str]]
    decimal_mark: numbers.DecimalMark


def sampled(
    file: File, layout: TableLayout, names: list[str], quotes_mean_text: bool, asked: Types
) -> Sampled:
    """Decimal commas become points. Text that is marked as such keeps its quotes."""

    def is_data(row: Row) -> bool:
        return len(row.filled) <= layout.width <= len(row.fields) and row.filled != layout.names

    def column(rows: Iterable[Row], number: int) -> list[str]:
        return [
            f'"{text}"' if text and quotes_mean_text and row.quoted[number] else text
            for row in rows
            for text in [row.fields[number]]
        ]

    body = list(filter(is_data, layout.body))
    unseen = [""] * (layout.skip < file.size or bool(layout.body))  # rows may follow all the same
    samples = {name: column(body, n) or unseen for n, name in enumerate(names)}
    sparse = [name for name in names if numbers.are_missing(samples[name])]
    if sparse and layout.head:
        rows = layout.head.rows(layout.dialect, layout.head.block.size)
        further = [row for row in rows if row.offset >= layout.skip and is_data(row)]
        samples |= {name: column(further, names.index(name)) or unseen for name in sparse}
    fractions = [name for name in names if name in asked and _holds_fractions(asked[name])]
    has_commas = layout.dialect.first == ";" or any(
        numbers.has_decimal_comma(value) for name in fractions for value in samples[name]
    )
    plain = {
        n: list(map(numbers.with_point, own)) if has_commas else own for n, own in samples.items()
    }
    types = {name: numbers.guessed_type(own) for name, own in plain.items()}
    reals = [name for name in names if types[name] == pa.float64()]
    saw_commas = any(plain[n] != samples[n] for n in names if n in reals or n in asked)
    if not file.manifest:
        _refuse_total(file, plain, asked)
        for name, own in plain.items():
            if name in asked:
                continue
            if types[name] == pa.string() and not numbers.dressed_among_plain(own, has_commas):
                _refuse_second_header(layout, next(iter(body), None), name, own)
            elif name in reals and saw_commas:
                _refuse_thousands(file, name, samples[name])
    return Sampled(plain, "comma" if saw_commas else "either" if has_commas else "point")


def guessed_types(
    files: list[TableFile], settled: Container[str]
) -> Iterator[tuple[str, pa.Schema]]:
    """Each column that delimited files hold, with the first of them to do so."""
    holders = defaultdict[str, list[TableFile]](list)
    for own in files:
        for name in own.samples:
            holders[name].append(own)
    for name, owners in holders.items():
        kind = numbers.guessed_type([value for own in owners for value in own.samples[name]])
        if kind == pa.string() and name not in settled:
            # The parts of one result are one table, wherever it was cut.
            foreign = [own for own in owners if not own.file.manifest]
            _refuse_mixture(name, foreign)
            for own in foreign:
                _refuse_numbers_as_text(own, name)
        yield owners[0].file.name, pa.schema({name: kind})


def _refuse_mixture(name: str, files: list[TableFile]) -> None:
    numeric = next((own for own in files if _are_numbers(own.samples[name])), None)
    if numeric is None:
        return
    for other in files:
        if not _are_numbers(numeric.samples[name] + other.samples[name]):
            values = list(numeric.samples[name])
            for odd in other.samples[name]:
                if not _are_numbers(values := [*values, odd]):
                    break
            raise InputError(
                f"The column {name!r} has numbers in {numeric.file.name}, but {odd!r:.60} in "
                f"{other.file.name}. {advice(name)}"
            )


def _refuse_numbers_as_text(table: TableFile, name: str) -> None:
    """As text, `$9` would sort after `$10`. A value in quotes may have needed them for a comma."""
    file, values = table.file, table.samples[name]
    if dressed := numbers.dressed_among_plain(values, table.has_decimal_commas):
        raise InputError(
            f"{file.name}: the column {name!r} has numbers, but also {dressed!r:.60}, so it could "
            f"be numbers or text. {advice(name, 'float')}"
        )

    def texts() -> Iterator[str]:
        return (own for own in values if not (numbers.are_missing([own]) or _are_numbers([own])))

    if not (bare := next((text for text in texts() if not text.startswith('"')), None)):
        return
    if all(numbers.unit_of(text.strip('"'), name) for text in texts()):
        raise InputError(
            f"{file.name}: the column {name!r} has numbers with a unit, such as {bare!r:.60}. "
            f"Remove the unit, or read them as text with types={{{name!r}: str}}."
        )
    if all(map(numbers.DECIMAL_COMMA.fullmatch, texts())):
        raise InputError(
            f"{file.name}: the column {name!r} has values such as {bare!r:.60}, which could be "
            f"numbers with a comma, or text. {advice(name, 'float')}"
        )


def _refuse_second_header(
    layout: TableLayout, first: Row | None, name: str, values: list[str]
) -> None:
    """A first row of words alone, above numbers, may hold units or the columns' real names."""
    if not (layout.header and layout.head and first) or any(map(is_value, first.fields)):
        return
    below = [value for value in values[1:] if not numbers.are_missing([value])]
    if len(below) > 1 and _are_numbers(below):
        raise InputError(
            f"{layout.head.place(first)}: {first.fields!r:.100} could be units, a second "
            f"header, or a row like the others. Leave one line of names above the data, or keep "
            f"this row with types={{{name!r}: str}}."
        )


def _refuse_total(file: File, samples: dict[str, list[str]], asked: Container[str]) -> None:
    """A last row with such a label, whose number adds up those above it, may be no data."""
    labels = [name for name, own in samples.items() if own and TOTAL.fullmatch(own[-1])]
    if labels and labels[0] not in asked and any(map(_ends_in_its_sum, samples.values())):
        raise InputError(
            f"{file.name} ends with a row of totals, which would be counted like any other. "
            f"Delete it, or keep it with types={{{labels[0]!r}: str}}."
        )


def _ends_in_its_sum(values: list[str]) -> bool:
    if len(values) < 3 or not _are_numbers(values) or numbers.are_missing(values[-1:]):
        return False
    *above, last = (float(own) for own in values if not numbers.are_missing([own]))
    is_chance = not last or above == [1, 2]  # a column of zeros, or one that numbers the rows
    return not is_chance and math.isclose(sum(above), last, rel_tol=1e-3)


def _holds_fractions(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _are_numbers(values: list[str]) -> bool:
    return numbers.guessed_type(values) in (pa.int64(), pa.float64())


def _refuse_thousands(file: File, name: str, values: list[str]) -> None:
    for value in filter(numbers.THOUSANDS_POINT.fullmatch, values):
        raise InputError(
            f"{file.name} has decimal commas, so {value} in the column {name!r} could be "
            f"{value.replace('.', '')} or a fraction. {advice(name)}"
        )
