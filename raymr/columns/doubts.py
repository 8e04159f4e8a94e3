"""The mark, in a field's metadata, of a column of text that looks like numbers."""

import json
from typing import NamedTuple

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.columns.arrow import is_text

KEY = b"raymr.doubt"


class Doubt(NamedTuple):
    file: str
    column: str  # as the file names it
    value: str

    @classmethod
    def of(cls, field: pa.Field) -> "Doubt | None":
        mark = (field.metadata or {}).get(KEY)
        return cls(*json.loads(mark)) if mark else None

    def error(self, action: str) -> InputError:
        return InputError(
            f"{self.file}: the column {self.column!r} looks like numbers, but is text because of "
            f"values such as {self.value!r:.60}, so raymr does not {action}. Read it with "
            f"types={{{self.column!r}: float}} for numbers, or types={{{self.column!r}: str}} "
            "for text."
        )


def with_doubt(field: pa.Field, doubt: Doubt | None) -> pa.Field:
    return field.with_metadata({KEY: json.dumps(doubt)}) if doubt and is_text(field.type) else field


def without_doubt(field: pa.Field) -> pa.Field:
    return field.remove_metadata() if Doubt.of(field) else field
