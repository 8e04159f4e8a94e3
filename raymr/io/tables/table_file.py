"""One file of a table, whatever its format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

import pyarrow as pa

from raymr.engine.errors import InputError
from raymr.io.options import TableOptions
from raymr.io.readers import Reader
from raymr.io.storage.files import File
from raymr.io.tables.types import arrow_type

Types = Mapping[str, pa.DataType]


@dataclass(frozen=True, kw_only=True)
class WholeTableOptions(TableOptions):
    types: Annotated[
        Mapping[str, Any] | None, "the types of some columns, such as {'zip': str, 'day': 'date'}"
    ] = None

    @property
    def asked(self) -> Types:
        if not isinstance(self.types or {}, Mapping):
            raise InputError(f"types= takes a dict from names to types, not {self.types!r:.80}.")
        return {name: arrow_type(name, kind) for name, kind in (self.types or {}).items()}


@dataclass(frozen=True)
class TableFile:
    """`reader(names, types, asked)` yields Arrow tables of some of its columns.

    `asked` names the columns whose `types` are the user's. A file tells its own by a `schema`, or
    by `samples` of its text. If it `is_open_ended`, any line may add a column.
    """

    file: File
    names: list[str]
    reader: Callable[[list[str], Types, set[str]], Reader]
    schema: pa.Schema | None = None
    samples: dict[str, list[str]] = field(default_factory=dict)
    has_decimal_commas: bool = False
    is_open_ended: bool = False
    has_row_groups: bool = False
