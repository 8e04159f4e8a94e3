"""A dataset and its first rows as text."""

from collections.abc import Sequence
from contextlib import suppress

from raymr.base.errors import RaymrError
from raymr.base.secrets import without_secrets
from raymr.plan.explain import tree
from raymr.plan.node import Node
from raymr.plan.query import at_first_sight
from raymr.terminal import printable

MAX_STEPS = 20
MAX_CELL_WIDTH = 40
MAX_RECORD_WIDTH = 200


def describe_dataset(title: str, node: Node) -> str:
    """Its columns and steps. A fault in its files is left for a result to report."""
    with suppress(RaymrError):
        node = at_first_sight(node)
    columns = ", ".join(f"{field.name}: {field.type}" for field in node.facts.schema or ())
    steps = tree(node)
    if len(steps) > MAX_STEPS:
        steps[MAX_STEPS:] = [f"… and {len(steps) - MAX_STEPS} more"]
    head = f"{title} [{columns.replace('large_', '')}]" if columns else title
    return printable(without_secrets("\n  ".join([head, *steps])))


def format_records(records: Sequence[object]) -> str:
    return "\n".join(_shorten(repr(record), MAX_RECORD_WIDTH) for record in records)


def format_table(records: Sequence[object], names: list[str]) -> str:
    """Polars prints the table. It gets escaped text for all but numbers, so any type will do."""
    import polars as pl

    rows = [record if isinstance(record, tuple) else (record,) for record in records]
    columns = {_escape(name): _cells(values) for name, *values in zip(names, *rows, strict=True)}
    with pl.Config(
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=MAX_CELL_WIDTH,
        tbl_cell_numeric_alignment="RIGHT",
        tbl_hide_dataframe_shape=True,
        tbl_hide_column_data_types=True,
    ):
        return str(pl.DataFrame(columns, strict=False))


def _cells(values: Sequence[object]) -> Sequence[object]:
    """Polars would round integers that stand among floats, and drop those that it cannot hold."""
    present = [value for value in values if value is not None]
    are_floats = all(type(value) is float for value in present)
    if are_floats or all(type(value) is int and abs(value) < 2**63 for value in present):
        return values
    return [None if value is None else _shorten(str(value), MAX_CELL_WIDTH) for value in values]


def _escape(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def _shorten(text: str, width: int) -> str:
    text = _escape(text[: width + 1])
    return text if len(text) <= width else f"{text[: width - 1]}…"
