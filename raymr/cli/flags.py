"""Flags from declared options."""

import argparse
import inspect
from collections.abc import Callable, Sequence
from types import NoneType, UnionType
from typing import Any, Literal, NoReturn, Union, get_args, get_origin

from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.options import INPUTS, REQUIRED, Option, options_of, whole_number

POSITIONAL = (*INPUTS, "config")
SHORT = {"output": "-o"}
# The options that have a flag for None, and the help of that flag.
HELP_FOR_NONE = {"quote": "take quotes as text like any other"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(
            f"{message.replace('whole_number', 'whole number')}. See {self.prog} --help."
        )


def parse(
    command: str, arguments: list[str], main: Callable[..., object], *others: Callable[..., object]
) -> list[dict[str, Any]]:
    """The arguments that were given, sorted by the declaration that they belong to."""
    description, _, example = (inspect.getdoc(main) or "").partition("Example:")
    groups = [options_of(declaration) for declaration in (main, *others)]
    positionals = [
        "INPUT..." if option.name == "input" else option.name.upper()
        for option in groups[0]
        if option.name in POSITIONAL
    ]
    parser = Parser(
        prog=f"raymr {command}",
        usage=" ".join(["%(prog)s", *positionals, "[OPTION...]"]),
        description=description,
        epilog=f"Example:{example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    titles = ["job", *(declaration.__name__.lower() for declaration in others)]
    for title, options in zip(titles, groups, strict=True):
        group = parser.add_argument_group(title)
        for option in options:
            _add_option(group, option)
    given = vars(parser.parse_intermixed_args(arguments))
    return [
        {option.name: given[option.name] for option in options if option.name in given}
        for options in groups
    ]


def number(text: str) -> float:
    """Whole numbers stay exact."""
    return int(text) if text.lstrip("-").isdecimal() else float(text)


def _add_option(group: argparse._ArgumentGroup, option: Option) -> None:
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
    flag = Flag(name).for_command_line()
    flags = [SHORT[name], flag] if name in SHORT else [flag]
    if name in HELP_FOR_NONE:
        group.add_argument(
            Flag(name, None).for_command_line(),
            dest=name,
            action="store_const",
            const=None,
            default=argparse.SUPPRESS,
            help=HELP_FOR_NONE[name],
        )
    how = _how_to_parse(kinds, default)
    group.add_argument(
        *flags, default=argparse.SUPPRESS, required=default is REQUIRED, help=text, **how
    )


def _alternatives(kind: object) -> Sequence[object]:
    """The members of a union, apart from None."""
    kinds = get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]
    return [kind for kind in kinds if kind is not NoneType]


def _how_to_parse(kinds: Sequence[object], default: object) -> dict[str, Any]:
    """The arguments that make argparse read a value of one of these types."""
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
