"""The options that all readers of text share."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from raymr.base.arguments import require_at_least
from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.io.text.rows import Dialect


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    encoding: Annotated[str, "the text encoding of the input"] = "utf-8"
    max_bad_lines: Annotated[
        int | None,
        "pass over up to this many lines that cannot be read "
        "(default: 0, or all if a file is named for them)",
    ] = None
    bad_lines: Annotated[str | None, "write the lines that were passed over to this file"] = None

    def __post_init__(self) -> None:
        require_at_least(0, max_bad_lines=self.max_bad_lines)
        if not isinstance(self.bad_lines, str | os.PathLike | None):
            raise InputError(
                Flag("bad_lines"), f" names a file to write, not {self.bad_lines!r:.80}."
            )
        try:
            "".encode(self.encoding)
        except (LookupError, TypeError):
            raise InputError(
                Flag("encoding"), f" {self.encoding} is unknown. Try utf-16 or cp1252."
            ) from None

    @property
    def allowed_bad_lines(self) -> float:
        if self.max_bad_lines is None:
            return math.inf if self.bad_lines else 0
        return self.max_bad_lines


@dataclass(frozen=True, kw_only=True)
class FieldOptions(TextOptions):
    """With `quote` left at "auto", a row that may be several with stray quotes is an error."""

    delimiter: Annotated[
        str | None, r"what separates fields, such as ',' or '\t' (default: detected)"
    ] = None
    quote: Annotated[str | None, """'"' if fields in quotes may span lines"""] = "auto"
    escape: Annotated[
        str | None, r"""'\' if a quote inside quotes is written \", as by Spark"""
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.quote not in ("auto", '"', None) or self.escape not in ("\\", '"', None):
            raise InputError(
                Flag("quote"),
                " can only be '\"' or off, and ",
                Flag("escape"),
                " only a backslash.",
            )

    def apply_quoting(self, dialect: Dialect) -> Dialect:
        quotes = dialect.quotes and self.quote is not None
        return replace(dialect, quotes=quotes, backslashes=self.escape == "\\")


@dataclass(frozen=True, kw_only=True)
class TableOptions(FieldOptions):
    header: Annotated[
        bool | None, "whether the first row names the columns (default: detected)"
    ] = None
    columns: Annotated[
        str | Sequence[str | int] | None, "the columns to read, as A,B: names, or numbers from 1"
    ] = None

    @property
    def wanted_columns(self) -> list[str]:
        if isinstance(self.columns, str):
            return [column.strip() for column in self.columns.split(",")]
        return list(map(str, self.columns or ()))


@dataclass(frozen=True, kw_only=True)
class CommentedOptions(TableOptions):
    comments: Annotated[bool, "whether lines that start with # or % are comments"] = True
