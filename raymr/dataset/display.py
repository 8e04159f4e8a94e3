"""A dataset and its first rows as text."""

from contextlib import suppress
from typing import Any

from raymr.base.errors import RaymrError
from raymr.base.secrets import without_secrets
from raymr.plan.explain import tree
from raymr.plan.node import Node
from raymr.plan.query import at_first_sight
from raymr.terminal import printable

MAX_STEPS = 20
MAX_CELL_WIDTH, MAX_RECORD_WIDTH = 40, 200


def described(title: str, node: Node) -> str:
    """Its columns and steps. Files are looked at for the columns, but a fault in them waits."""
    with suppress(RaymrError):
        node = at_first_sight(node)
    columns = ", ".join(f"{own.name}: {own.type}" for own in node.facts.schema or ())
    steps = tree(node)
    steps[MAX_STEPS:] = [f"… and {len(steps) - MAX_STEPS} more"] * (len(steps) > MAX_STEPS)
    head = f"{title} [{columns.replace('large_', '')}]" if columns else title
    return printable(without_secrets("\n  ".join([head, *steps])))


def as_text(records: list[Any], names: list[str]) -> str:
    """Rows under their columns' `names`, or without those a line for each record."""
    if not names:
        return "\n".join(_cut(repr(record), MAX_RECORD_WIDTH) for record in records)
    rows = [own if isinstance(own, tuple) else (own,) for own in records]
    columns = []
    for name, *values in zip(names, *rows, strict=True):
        cells = [_cut(str(value), MAX_CELL_WIDTH) for value in (name, *values)]
        width, is_numbers = max(map(len, cells)), any(type(own) in (int, float) for own in values)
        cells.insert(1, "─" * width)
        columns.append([(own.rjust if is_numbers else own.ljust)(width) for own in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _cut(text: str, width: int) -> str:
    text = printable(text[: width + 1]).replace("\n", "\\n").replace("\t", "\\t")
    return text if len(text) <= width else f"{text[: width - 1]}…"
