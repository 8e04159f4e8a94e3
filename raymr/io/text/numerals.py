"""What counts as a number, a date or a missing value while a file's layout is found."""

import re
from enum import Enum, auto

SHEET_ERRORS = "#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"
# These count only in a column that is not text: NA is also Namibia.
MISSING = "NA", "N/A", "n/a", "NULL", "null", "\\N", *SHEET_ERRORS
BOOLS = {"true", "True", "TRUE", "false", "False", "FALSE"}

NUMBER = re.compile(r"[+\-\u2212]?(\d+([.,]\d+)*\.?|[.,]\d+)([eE][+-]?\d+)?")
NOT_FINITE = re.compile(r"[+-]?(?i:nan|inf|infinity)")
DATE = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.+Z-]*)?")


class Kind(Enum):
    NOTHING = auto()
    NUMBER = auto()
    DATE = auto()
    BOOL = auto()
    WORD = auto()


def is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(text))


def kind_of(text: str) -> Kind:
    """Marks such as `?` and `-` stand for a missing value as often as not, so they are nothing."""
    if is_number(text):
        return Kind.NUMBER
    if text in MISSING or NOT_FINITE.fullmatch(text) or not any(map(str.isalnum, text)):
        return Kind.NOTHING
    if text in BOOLS:
        return Kind.BOOL
    return Kind.DATE if DATE.fullmatch(text) else Kind.WORD


def is_value(text: str) -> bool:
    return kind_of(text) not in (Kind.NOTHING, Kind.WORD)
