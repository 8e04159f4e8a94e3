"""Options have one declaration: a signature, or a dataclass, with `Annotated` help."""

import inspect
from collections.abc import Callable, Iterator
from decimal import Decimal
from difflib import get_close_matches
from functools import wraps
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from raymr.base.errors import InputError
from raymr.base.wording import as_in_python

REQUIRED = inspect.Parameter.empty
FLAG_TYPES = bool, bool | None
INPUTS = ("input", "matrix", "left", "right")


class Option(NamedTuple):
    name: str
    type: Any
    default: Any
    help: str


def options_of(function: Callable[..., Any]) -> list[Option]:
    return [
        Option(own.name, own.annotation, own.default, text) for own, text in _declared(function)
    ]


def _declared(function: Callable[..., Any]) -> Iterator[tuple[inspect.Parameter, str]]:
    """A `**options` parameter is annotated with the dataclass that declares them."""
    for own in inspect.signature(function).parameters.values():
        is_annotated = get_origin(own.annotation) is Annotated
        kind, *_, note = get_args(own.annotation) if is_annotated else (own.annotation, "")
        if own.kind is own.VAR_KEYWORD:
            yield from _declared(note)
        else:
            yield own.replace(annotation=kind), note


def with_full_signature(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function with each option in its signature, and with their help in its docstring."""
    parameters, notes = zip(*_declared(function), strict=True)
    signature = inspect.signature(function).replace(parameters=parameters)
    names = [own.name for own in parameters]
    flags = [parameter.name for parameter in parameters if parameter.annotation in FLAG_TYPES]

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        for name in options.keys() - names:
            near = "".join(f" Did you mean {own}=?" for own in get_close_matches(name, names, 1))
            raise TypeError(f"{function.__name__}() has no argument {name!r}.{near}")
        given = dict(zip(names, arguments, strict=False)) | options
        require_flags(**{name: given[name] for name in flags if name in given})
        return function(*arguments, **options)

    summary = (inspect.getdoc(function) or "").partition("Example: raymr")[0].strip()
    lines = [
        f"    {own}: {as_in_python(note)}" for own, note in zip(names, notes, strict=True) if note
    ]
    call.__doc__ = "\n".join([summary, *["", "Arguments:"] * bool(lines), *lines])
    call.__signature__ = signature  # type: ignore[attr-defined]
    call.__module__ = "raymr"
    return call


def is_flag(value: object) -> bool:
    return type(value).__name__ == "bool"  # numpy's too, without importing that


def require_flags(**flags: object) -> None:
    """Python would take any text for true, "no" included."""
    for name, value in flags.items():
        if value is not None and not is_flag(value):
            raise InputError(f"{name} is True or False, not {value!r:.80}.")


def whole_number(text: str) -> int:
    """Also takes `1e6`."""
    try:
        if (number := Decimal(text)).adjusted() < 18 and number == int(number):
            return int(number)
    except ArithmeticError:
        pass
    raise ValueError(text)
