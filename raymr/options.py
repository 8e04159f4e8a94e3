"""Options have one declaration: a signature, or a dataclass, with `Annotated` help."""

import inspect
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple, get_args

REQUIRED = inspect.Parameter.empty
INPUTS = ("input", "matrix", "left", "right")


class Option(NamedTuple):
    name: str
    type: Any
    default: Any
    help: str


def options_of(function: Callable[..., Any]) -> list[Option]:
    """A `**options` parameter is annotated with the dataclass that declares them."""
    options = []
    for parameter in inspect.signature(function).parameters.values():
        kind, *notes = get_args(parameter.annotation) or (parameter.annotation, "")
        if parameter.kind is parameter.VAR_KEYWORD:
            options += options_of(notes[-1])
        else:
            options.append(Option(parameter.name, kind, parameter.default, notes[-1]))
    return options


def whole_number(text: str) -> int:
    """Also takes `1e6`."""
    try:
        if (number := Decimal(text)).adjusted() < 18 and number == int(number):
            return int(number)
    except ArithmeticError:
        pass
    raise ValueError(text)
