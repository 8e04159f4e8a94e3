"""The one grammar of numbers in text, and what counts as a date, a bool or a missing value.

Every form of a number is made of the parts at the top. From the strictest to the loosest:

- *Lossless* forms give a table's column its type. They leave `007` and long ids as text.
- *Computed* forms are a matrix's values, and the ids that a program wrote as floats.
- *Loose* forms only hint: at a file's layout, or that text should have been a number.

Those that are plain strings suit both Python's `re` and Arrow's RE2.
"""

import re
from decimal import Decimal
from enum import Enum, auto

SHEET_ERRORS = "#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"
# These count only in a column that is not text: NA is also Namibia.
MISSING = "NA", "N/A", "n/a", "NULL", "null", "\\N", *SHEET_ERRORS
BOOLS = "FALSE", "False", "TRUE", "True", "false", "true"
BOOL = "|".join(BOOLS)
DATE = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.+Z-]*)?")

# Parts
MINUS_SIGN = "\u2212"
UNITS = "$€£¥₹%"
SIGN = "[+-]?"
TYPED_SIGN = f"[-+{MINUS_SIGN}]?"
UNPADDED = "(0|[1-9][0-9]*)"
EXPONENT = f"([eE]{SIGN}[0-9]+)?"
NOT_FINITE_WORD = "(?i:nan|inf|infinity)"
NOT_FINITE = SIGN + NOT_FINITE_WORD


def thousands(mark: str, groups: str = "+") -> str:
    """Such as `1,200,000`. `groups` is the quantifier for the groups of three digits."""
    return f"-?[1-9][0-9]{{0,2}}({mark}[0-9]{{3}}){groups}"


# Lossless forms. A float holds every whole number below `EXACT_BELOW`, and `EXACT` matches those.
EXACT_BELOW = 9 * 10**15
EXACT = "-?(0|[1-9][0-9]{0,14}|[1-8][0-9]{15})"
INTEGER = "0|-?[1-9][0-9]{0,18}"
# A code such as `12E345` is no number, so a whole number's exponent has to be short.
SHORT_EXPONENT = "([eE]([+-][0-9]{1,3}|[0-9]{1,2}))?"
REAL = rf"{EXACT}\.?{SHORT_EXPONENT}|{SIGN}{UNPADDED}?\.[0-9]+{EXPONENT}"
COMMA_REAL = f"{EXACT}|{SIGN}{UNPADDED},[0-9]+{EXPONENT}"
GROUPED_INTEGER = f"{INTEGER}|{thousands(',')}"
DOTTED_INTEGER = f"{INTEGER}|{thousands('[.]')}"
GROUPED_REAL = rf"{REAL}|{thousands(',', '{1,4}')}(\.[0-9]+)?"
DOTTED_REAL = f"{COMMA_REAL}|{thousands('[.]', '{1,4}')}(,[0-9]+)?"
REAL_OR_NOT_FINITE = f"{REAL}|{NOT_FINITE}"

# Computed forms. Fortran writes its exponents with a D.
MAGNITUDE = rf"(([0-9]+\.?[0-9]*|\.[0-9]+)([eEdD]{SIGN}[0-9]+)?|{NOT_FINITE_WORD})"
FLOAT = SIGN + MAGNITUDE
COMPLEX = re.compile(rf"\(?({FLOAT}([+-]{MAGNITUDE}?[ijIJ])?|{FLOAT}[ijIJ])\)?")
WHOLE_ID = re.compile(rf"-?{UNPADDED}(\.0+)?|[0-9]\.[0-9]+e\+[0-9][0-9]")
INDEX = re.compile(r"\+?\d{1,30}(\.\d*([eE]\+?[01]?\d)?)?")
COUNT = re.compile("[0-9]{1,18}")

# Loose forms
NUMBER = re.compile(rf"{TYPED_SIGN}(\d+([.,]\d+)*\.?|[.,]\d+){EXPONENT}")
DECIMAL_COMMA = re.compile(rf"-?[0-9]+(\.[0-9]{{3}})*,[0-9]+{EXPONENT}")
ANY_GROUPING = r"([0-9]+([,' \xa0][0-9]{3})*([.,][0-9]*)?|[0-9]*(\.[0-9]{3})*[.,][0-9]+)"
# Such as `$9.50`, `(3)`, `12%`, `<5` or `12 kg`.
DRESSED = (
    f"[-+{MINUS_SIGN}(<>~]?[{UNITS}]? ?{TYPED_SIGN}{ANY_GROUPING}{EXPONENT}"
    f"( ?[{UNITS}]| [a-z]{{1,3}})?[-)]?"
)


class Kind(Enum):
    NOTHING = auto()
    NUMBER = auto()
    DATE = auto()
    BOOL = auto()
    WORD = auto()


def is_number(text: str) -> bool:
    """In any notation, so that `float` may still refuse it."""
    return bool(NUMBER.fullmatch(text))


def is_count(text: str) -> bool:
    """Whether it is only digits, and fits 64 bits."""
    return bool(COUNT.fullmatch(text))


def is_float(text: str) -> bool:
    """Whether it is a finite number that `float` takes, unlike `1,5` or the address `10.0.0.1`."""
    return is_number(text) and bool(re.fullmatch(FLOAT, text.replace(MINUS_SIGN, "-")))


def is_complex(text: str) -> bool:
    """Real numbers are complex too."""
    return bool(COMPLEX.fullmatch(text.replace(MINUS_SIGN, "-")))


def has_decimal_comma(text: str) -> bool:
    """`1,5` has one, while `1,500` may be a whole number."""
    return bool(DECIMAL_COMMA.fullmatch(text)) and not re.fullmatch(thousands(",", ""), text)


def read_index(text: str) -> int:
    """`7` or `7.0e+00` as 7, and -1 if the text cannot be an index."""
    if not INDEX.fullmatch(text):
        return -1
    number = Decimal(text)
    return int(number) if number == int(number) else -1


def kind_of(text: str) -> Kind:
    """Marks such as `?` and `-` stand for a missing value as often as not, so they are nothing."""
    if is_number(text):
        return Kind.NUMBER
    if text in MISSING or not any(map(str.isalnum, text)) or re.fullmatch(NOT_FINITE, text):
        return Kind.NOTHING
    if text in BOOLS:
        return Kind.BOOL
    return Kind.DATE if DATE.fullmatch(text) else Kind.WORD


def is_value(text: str) -> bool:
    return kind_of(text) not in (Kind.NOTHING, Kind.WORD)
