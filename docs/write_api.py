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
"""
CLASSES = raymr.Dataset, Grouped, raymr.Matrix, Session, Stats, Counter
ERRORS = raymr.RaymrError, raymr.InputError, raymr.RunError, raymr.UserCodeError
# These have docstrings for those who work on raymr.
INTERNAL = {"changed", "inputs", "print_to", "records", "table"}


def signature(value):
    if isinstance(value, property):
        return ""
    parameters = inspect.signature(value).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(plain))


def entry(name, value):
    text, _, arguments = inspect.getdoc(value).partition("\n\nArguments:\n")
    listed = re.sub(r"(?m)^ +(\w+): ", r"- `\1`: ", arguments)
    return "\n\n".join(filter(None, [f"### {name}", f"`{name}{signature(value)}`", text, listed]))


def section(cls):
    yield f"## {cls.__name__}\n\n{inspect.getdoc(cls)}"
    for name, value in inspect.getmembers(cls):
        is_inherited = cls is raymr.Matrix and name not in vars(cls)
        is_public = not name.startswith("_") and name not in INTERNAL and not is_inherited
        if (
            is_public
            and (inspect.isfunction(value) or isinstance(value, property))
            and value.__doc__
        ):
            yield entry(f"{cls.__name__}.{name}", value)


def page():
    functions = [name for name in raymr.__all__ if name.islower()]
    parts = [HEAD.strip(), "## Functions"]
    parts += [entry(f"raymr.{name}", getattr(raymr, name)) for name in functions]
    parts += [part for cls in CLASSES for part in section(cls)]
    parts += [
        "## Errors",
        *(f"### raymr.{error.__name__}\n\n{inspect.getdoc(error)}" for error in ERRORS),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page())
