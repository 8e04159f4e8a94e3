"""Write api.md from the docstrings: python docs/write_api.py"""

import inspect
import re
from pathlib import Path

import raymr
from raymr.dataset.grouped import Grouped
from raymr.engine.session import Session
from raymr.engine.stats import Stats
from raymr.records.shared import Counter

HEAD = """# API reference

`python docs/write_api.py` makes this page from the docstrings, so `help()` shows the same text.
The built-in jobs' own arguments are in [Jobs](jobs.md) and [Streaming](streaming.md), and those of
`connect` in [Settings](input-output.md#settings). `**reading` is the [options for files](#reading).
"""
CLASSES = raymr.Dataset, Grouped, raymr.Matrix, Session, Stats, Counter
ERRORS = raymr.RaymrError, raymr.InputError, raymr.RunError, raymr.UserCodeError
READERS = raymr.read_table, raymr.read_edges, raymr.read_matrix
ARGUMENTS = "\n\nArguments:\n"
# These have docstrings for those who work on raymr.
INTERNAL = {"changed", "inputs", "print_to", "records", "table"}


def arguments_of(value):
    """A line on each argument, by its name."""
    lines = re.findall(r"(?m)^ +(\w+): (.*)", inspect.getdoc(value).partition(ARGUMENTS)[2])
    return {name: f"- `{name}`: {text}" for name, text in lines}


def signature(value, reading):
    if isinstance(value, property):
        return ""
    parameters = inspect.signature(value).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name not in {"self", *reading}]
    if reading:
        plain.append(inspect.Parameter("reading", inspect.Parameter.VAR_KEYWORD))
    return str(inspect.Signature(plain))


def entry(name, value, shared=()):
    reading = [argument for argument, line in arguments_of(value).items() if line in shared]
    return f"### `{name}{signature(value, reading)}`\n\n{inspect.getdoc(value).split(ARGUMENTS)[0]}"


def members(cls):
    for name, value in inspect.getmembers(cls):
        is_inherited = cls is raymr.Matrix and name not in vars(cls)
        is_public = not name.startswith("_") and name not in INTERNAL and not is_inherited
        is_callable = inspect.isfunction(value) or isinstance(value, property)
        if is_public and is_callable and value.__doc__:
            yield name, value


def page():
    shared = dict.fromkeys(
        line
        for reader in READERS
        for name, line in arguments_of(reader).items()
        if inspect.signature(reader).parameters[name].kind is inspect.Parameter.KEYWORD_ONLY
    )
    functions = [name for name in raymr.__all__ if name.islower()]
    parts = [HEAD.strip(), "## Functions"]
    parts += [entry(name, getattr(raymr, name), shared) for name in functions]
    parts += ["## Reading", "Each function takes those that apply to its files.", "\n".join(shared)]
    for cls in CLASSES:
        parts += [f"## {cls.__name__}", inspect.getdoc(cls)]
        parts += [entry(f".{name}", value) for name, value in members(cls)]
    parts += ["## Errors", *(f"### `{e.__name__}`\n\n{inspect.getdoc(e)}" for e in ERRORS)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page())
