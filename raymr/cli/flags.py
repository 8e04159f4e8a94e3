"""Flags from declared options."""

import argparse
import inspect
from collections.abc import Callable, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, NoReturn, Union, get_args, get_origin

from raymr.base.arguments import flag_of
from raymr.base.errors import InputError
from raymr.options import INPUTS, REQUIRED, Option, options_of, whole_number

POSITIONAL = (*INPUTS, "config")
SHORT = {"output": "-o"}
# Flags that set an option to None, with their help.
OFF = {"quote": ("--no-quotes", "take quotes as text like any other")}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(
            f"{message.replace('whole_number', 'whole number')}. See {self.prog} --help."
        )


def parse(
    command: str, arguments: list[str], main: Callable[..., Any], *others: Callable[..., Any]
) -> list[dict[str, Any]]:
    """The arguments that were given, sorted by the declaration that they belong to."""
    description, _, example = (inspect.getdoc(main) or "").partition("Example:")
    groups = [options_of(declaration) for declaration in (main, *others)]
    places = [
        o.name.upper() + "..." * (o.name == "input") for o in groups[0] if o.name in POSITIONAL
    ]
    parser = Parser(
        prog=f"raymr {command}",
        usage=" ".join(["%(prog)s", *places, "[OPTION...]"]),
        description=description,
        epilog=f"Example:{example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    for title, options in zip(["job", *(d.__name__.lower() for d in others)], groups, strict=True):
        group = parser.add_argument_group(title)
        for option in options:
            _add(group, option)
    given = vars(parser.parse_intermixed_args(arguments))
    return [{o.name: given[o.name] for o in options if o.name in given} for options in groups]


def number(text: str) -> float:
    """Whole numbers stay exact."""
    return int(text) if text.lstrip("-").isdecimal() else float(text)


def _add(group: Any, option: Option) -> None:
    name, kind, default, text = option
    text = text.replace("%", "%%")
    if name in POSITIONAL:
        group.add_argument(
            name, nargs="+" if name == "input" else None, metavar=name.upper(), help=text
        )
        return
    kinds = _alternatives(kind)
    if default not in (None, REQUIRED, ()) and bool not in kinds:
        text += f" (default: {default})"
    flag = flag_of(name)
    flags = [SHORT[name], flag] if name in SHORT else [flag]
    if name in OFF:
        off, note = OFF[name]
        group.add_argument(
            off, dest=name, action="store_const", const=None, default=argparse.SUPPRESS, help=note
        )
    how = _how(kinds, default)
    group.add_argument(
        *flags, default=argparse.SUPPRESS, required=default is REQUIRED, help=text, **how
    )


def _alternatives(kind: Any) -> list[Any]:
    kinds = get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]
    return [kind for kind in kinds if kind is not NoneType]


def _how(kinds: list[Any], default: Any) -> dict[str, Any]:
    first = kinds[0]
    if first is bool:
        return {"action": "store_true" if default is False else argparse.BooleanOptionalAction}
    if get_origin(first) is Literal:
        return {"choices": get_args(first), "type": type(get_args(first)[0])}
    if get_origin(first) is tuple:
        return {"nargs": len(get_args(first)), "type": whole_number, "metavar": "N"}
    if str in kinds:
        return {}
    if get_origin(first) is Sequence:
        return {"action": "append"}
    return {"type": number if float in kinds else whole_number, "metavar": "N"}
