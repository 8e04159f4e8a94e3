"""Options have one declaration: a signature, or a dataclass, with `Annotated` help."""

import inspect
from collections.abc import Callable, Iterator
from decimal import Decimal
from difflib import get_close_matches
from functools import wraps
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin

from raymr.base.errors import InputError

T = TypeVar("T")

REQUIRED = inspect.Parameter.empty
FLAG_TYPES = bool, bool | None
INPUTS = ("input", "matrix", "left", "right")


class Option(NamedTuple):
    name: str
    type: Any
    default: Any
    help: str


def options_of(function: Callable[..., object]) -> list[Option]:
    return [
        Option(parameter.name, parameter.annotation, parameter.default, help_text)
        for parameter, help_text in _parameters_with_help(function)
    ]


def _parameters_with_help(
    function: Callable[..., object],
) -> Iterator[tuple[inspect.Parameter, str]]:
    """A `**options` parameter is annotated with the dataclass that declares them."""
    for parameter in inspect.signature(function).parameters.values():
        if get_origin(parameter.annotation) is not Annotated:
            yield parameter, ""
            continue
        kind, *_, note = get_args(parameter.annotation)
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from _parameters_with_help(note)
        else:
            yield parameter.replace(annotation=kind), note


def with_full_signature(function: Callable[..., T]) -> Callable[..., T]:
    """The function with each option in its signature, and with their help in its docstring."""
    parameters = [parameter for parameter, _ in _parameters_with_help(function)]
    names = [parameter.name for parameter in parameters]
    flags = [parameter.name for parameter in parameters if parameter.annotation in FLAG_TYPES]

    @wraps(function)
    def call(*arguments: object, **options: object) -> T:
        unknown = [name for name in options if name not in names]
        if unknown:
            near = get_close_matches(unknown[0], names, 1)
            hint = f" Did you mean {near[0]}=?" if near else ""
            raise TypeError(f"{function.__name__}() has no argument {unknown[0]!r}.{hint}")
        given = dict(zip(names, arguments, strict=False)) | options
        require_flags(**{name: given[name] for name in flags if name in given})
        return function(*arguments, **options)

    signature = inspect.signature(function).replace(parameters=parameters)
    call.__doc__ = _docstring_with_options(function)
    call.__signature__ = signature  # type: ignore[attr-defined]
    call.__module__ = "raymr"
    return call


def _docstring_with_options(function: Callable[..., object]) -> str:
    summary = (inspect.getdoc(function) or "").partition("Example: raymr")[0].strip()
    lines = [f"    {option.name}: {option.help}" for option in options_of(function) if option.help]
    return "\n".join([summary, "", "Arguments:", *lines]) if lines else summary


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
        number = Decimal(text)
        if number.adjusted() < 18 and number == int(number):
            return int(number)
    except ArithmeticError:
        pass
    raise ValueError(text)
