"""Write api.md from the docstrings: python docs/write_api.py"""

import inspect
import re
from itertools import chain
from pathlib import Path

import raymr
from raymr.dataset.grouped import Grouped
from raymr.engine.session import Session
from raymr.engine.stats import Stats
from raymr.jobs import JOBS
from raymr.records.shared import Counter

HEAD = """# API reference

`python docs/write_api.py` makes this page from the docstrings, which `help()` shows in full.
The built-in jobs are described in [Jobs](jobs.md) and [Streaming](streaming.md), and the arguments
of `connect` in [Settings](input-output.md#settings). `**reading` is the
[options for files](#reading).
"""
CLASSES = raymr.Dataset, Grouped, raymr.Matrix, Session, Stats, Counter
ERRORS = raymr.RaymrError, raymr.InputError, raymr.RunError, raymr.UserCodeError
READERS = {
    "For all text": raymr.read_lines,
    "Also for tables, and all but `types` for graphs and matrices": raymr.read_table,
    "For graphs, and `comments` for matrices too": raymr.read_edges,
    "For matrices": raymr.read_matrix,
}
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
    text = inspect.getdoc(value).split("\n\n" if name in JOBS else ARGUMENTS)[0]
    return f"### `{name}{signature(value, reading)}`\n\n{text}"


def keyword_lines(reader):
    parameters = inspect.signature(reader).parameters
    lines = arguments_of(reader).items()
    return [line for name, line in lines if parameters[name].kind is inspect.Parameter.KEYWORD_ONLY]


def reading_sections(lines):
    """A line stands under the first title that has it."""
    listed = set()
    for title, found in lines.items():
        yield f"{title}:\n\n" + "\n".join(line for line in found if line not in listed)
        listed |= set(found)


def members(cls):
    for name, value in inspect.getmembers(cls):
        is_inherited = cls is raymr.Matrix and name not in vars(cls)
        is_public = not name.startswith("_") and name not in INTERNAL and not is_inherited
        is_callable = inspect.isfunction(value) or isinstance(value, property)
        if is_public and is_callable and value.__doc__:
            yield name, value


def page():
    lines = {title: keyword_lines(reader) for title, reader in READERS.items()}
    shared = set(chain(*lines.values()))
    functions = [name for name in raymr.__all__ if name.islower()]
    parts = [HEAD.strip(), "## Functions"]
    parts += [entry(name, getattr(raymr, name), shared) for name in functions]
    parts += ["## Reading", *reading_sections(lines)]
    for cls in CLASSES:
        parts += [f"## {cls.__name__}", inspect.getdoc(cls)]
        parts += [entry(f".{name}", value) for name, value in members(cls)]
    parts += ["## Errors", *(f"### `{e.__name__}`\n\n{inspect.getdoc(e)}" for e in ERRORS)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page())
