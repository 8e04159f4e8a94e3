"""One file of a table, whatever its format."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Annotated, Any, NamedTuple

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.engine.task import Labelled
from raymr.io.options import TableOptions
from raymr.io.readers import Reader, TextReader
from raymr.io.storage.files import File
from raymr.io.tables.guess import Guesses
from raymr.io.tables.schema import Types, arrow_type
from raymr.io.text.blocks import TextBlock


@dataclass(frozen=True, kw_only=True)
class WholeTableOptions(TableOptions):
    types: Annotated[
        Mapping[str, object] | None,
        "the types of some columns, such as {'zip': str, 'day': 'date'}",
    ] = None

    @property
    def asked(self) -> Types:
        if not isinstance(self.types or {}, Mapping):
            raise InputError(f"types= takes a dict from names to types, not {self.types!r:.80}.")
        return {name: arrow_type(name, kind) for name, kind in (self.types or {}).items()}

    @property
    def checks_unread_columns(self) -> bool:
        """Which lines are passed over must not depend on which columns a run needs."""
        return self.allowed_bad_lines > 0


class Request(NamedTuple):
    """Columns to read. Each has a type that is `stated`, or else a guess from all the files."""

    names: list[str]
    stated: Types
    guesses: Guesses


class Header(NamedTuple):
    """A delimited file's header, to compare with other files'. A file without one has no names."""

    names: tuple[str, ...]
    is_sure: bool
    recurs: bool  # a name is also a value of its column


@dataclass(frozen=True, kw_only=True)
class Survey(TextReader):
    """Reads a file only to `learn` its columns. A split gives its guesses, as a label."""

    learn: Callable[[Guesses, Any], Guesses]
    start: Guesses
    is_urgent: bool = False  # it has to come before any run
    may_add_columns: bool = False

    def parse(self, pieces: Iterator[TextBlock]) -> Iterator[list[Labelled]]:
        guesses = reduce(self.learn, super().parse(pieces), self.start)
        yield [Labelled((self.file.name, guesses))]


@dataclass(frozen=True)
class TableFile:
    """Its `reader` yields Arrow tables. It tells their types by a `schema`, or by `guesses`.

    If those come from only some of its rows, it has a `survey` of them all.
    """

    file: File
    names: list[str]
    reader: Callable[[Request], Reader]
    schema: pa.Schema | None = None
    guesses: Guesses = field(default_factory=dict)
    survey: Survey | None = None
    header: Header | None = None
    has_row_groups: bool = False
    is_json: bool = False
