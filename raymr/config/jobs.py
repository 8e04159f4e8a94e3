"""One job of a config: a built-in one, or a user's function."""

import inspect
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module
from typing import Any

from raymr import jobs
from raymr.base.errors import InputError
from raymr.config.document import Value
from raymr.dataset.dataset import Dataset
from raymr.delivery import Delivery
from raymr.engine.settings import Settings
from raymr.engine.shipping import pickling
from raymr.options import INPUTS, REQUIRED, Option, options_of
from raymr.records.user_code import UserFunction, blamed

SETTINGS = {option.name: option for option in options_of(Settings)}
# These belong to the Ray that all the jobs share.
JOB_SETTINGS = {
    name: o for name, o in SETTINGS.items() if name not in ("address", "store", "spill")
}


@contextmanager
def beside(path: str) -> Iterator[None]:
    """Make relative paths and imports start at a config's folder."""
    folder = os.path.dirname(os.path.abspath(path))
    sys.path.insert(0, folder)
    pickling.script_folders.add(folder)
    try:
        with chdir(folder):
            yield
    finally:
        sys.path.remove(folder)


def read_options(fields: dict[str, Value], options: Iterable[Option]) -> dict[str, Any]:
    """The values of those of these options that are given."""
    return {
        option.name: read(fields[option.name], option)
        for option in options
        if option.name in fields
    }


def read(value: Value, option: Option) -> Any:
    return value.plain() if option.type is Any else value.option(option)


def read_settings(value: Value | None) -> dict[str, Any]:
    if value is None:
        return {}
    settings = read_options(value.fields(SETTINGS), SETTINGS.values())
    with value.blamed():
        Settings(**settings)
    return settings


@dataclass(frozen=True)
class Job:
    name: str
    function: Callable[..., Any]
    options: dict[str, Option]

    @classmethod
    def named_in(cls, entry: Value) -> "Job":
        fields = entry.fields(None, required=["job"])
        name = fields["job"].text()
        if name in jobs.JOBS:
            options = options_of(function := jobs.load(name))
            paths = (o._replace(type=str | list[str]) if o.name in INPUTS else o for o in options)
            return cls(name, function, {option.name: option for option in paths})
        if ":" not in name:
            near = get_close_matches(name, jobs.JOBS, 1, 0)[0]
            fields["job"].fail(f"unknown job {name!r}. Did you mean {near!r}, or module:function?")
        function, signature = _import(fields["job"])
        return cls(name, function, {own.name: own for own in _own_options(signature, fields)})

    @property
    def is_built_in(self) -> bool:
        return self.name in jobs.JOBS

    @property
    def required(self) -> list[str]:
        return [name for name, option in self.options.items() if option.default is REQUIRED]

    def build(self, options: dict[str, Any]) -> Dataset:
        if self.is_built_in:
            return self.function(**options)
        with blamed(UserFunction(self.function).name, lambda: "as it built its dataset"):
            result = self.function(**options)
        if not isinstance(result, Dataset):
            raise InputError(f"{self.name} returned {result!r:.60}. It has to return a Dataset.")
        return result


def _import(value: Value) -> tuple[Callable[..., Any], inspect.Signature]:
    module, _, name = value.text().partition(":")
    try:
        function = getattr(import_module(module), name)
        return function, inspect.signature(function)
    except Exception as error:
        value.fail(f"cannot load {value.text()}: {type(error).__name__}: {error}")


def _own_options(signature: inspect.Signature, fields: dict[str, Value]) -> Iterator[Option]:
    parameters = signature.parameters
    for name, parameter in parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            taken = {"job", "generate", "grid", *SETTINGS, *(o.name for o in options_of(Delivery))}
            taken |= parameters.keys() - {name}
            yield from (Option(key, Any, None, "") for key in fields if key not in taken)
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            kind = parameter.annotation if parameter.annotation in (str, int, float, bool) else Any
            yield Option(name, kind, parameter.default, "")
