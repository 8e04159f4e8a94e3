"""Running users' functions as columns, with exactly CPython's results.

`source.py` finds a function's syntax tree, and `compiler.py` turns that into closures, which carry
out each statement for many records at once. A variable holds a `Value`: a column of what it would
hold for each record. An `if` divides the rows, and a `for` spreads them over their items.

`table.py` lists the operations. None of them changes anything, so any can be repeated. Where a
column form is unsure of a row, CPython's own operation gets that row. Where that raises, the record
is *in doubt*: all that came of it is dropped, and `steps.py` gives it to the function itself.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from raymr.records.translate.groups import (
        combine_as_columns,
        reduce_as_columns,
        sort_keys_as_columns,
    )
    from raymr.records.translate.steps import filter_as_columns, run_as_columns
    from raymr.records.translate.translation import try_function

# They are imported on demand, which spares a job without functions a twentieth of a second.
_HOMES = {
    "try_function": "translation",
    **dict.fromkeys(["run_as_columns", "filter_as_columns"], "steps"),
    **dict.fromkeys(["reduce_as_columns", "combine_as_columns", "sort_keys_as_columns"], "groups"),
}
__all__ = [
    "combine_as_columns",
    "filter_as_columns",
    "reduce_as_columns",
    "run_as_columns",
    "sort_keys_as_columns",
    "try_function",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
