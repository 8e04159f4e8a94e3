"""What a dataset's rows are to Python code, and to the files that they are written to."""

from enum import Enum, auto


class Kind(Enum):
    RECORDS = auto()
    TABLE = auto()
    LINES = auto()  # a table of one column, whose records are plain strings
    RESULT = auto()  # a built-in job's table, which is written without a header

    @property
    def with_same_rows(self) -> "Kind":
        """After a column step that keeps the columns."""
        return Kind.TABLE if self is Kind.RECORDS else self

    @property
    def with_new_columns(self) -> "Kind":
        return Kind.RESULT if self is Kind.RESULT else Kind.TABLE
