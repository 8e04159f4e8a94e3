"""One job of a config: a built-in one, or a user's function."""

import inspect
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module
from typing import Any

from raymr import jobs
from raymr.base.errors import InputError, RaymrError
from raymr.config.document import Value
from raymr.dataset.dataset import Dataset
from raymr.delivery import Delivery
from raymr.engine.process import this_process
from raymr.engine.settings import Settings
from raymr.io.results.layout import Mode
from raymr.options import INPUTS, REQUIRED, Option, options_of
from raymr.records.blaming import blamed
from raymr.records.user_code import UserFunction


def by_name(options: Iterable[Option]) -> dict[str, Option]:
    return {option.name: option for option in options}


SETTINGS = by_name(options_of(Settings))
# Those that are left out belong to the Ray that all the jobs share.
JOB_SETTINGS = {
    name: option for name, option in SETTINGS.items() if name not in ("address", "store", "spill")
}


@contextmanager
def beside(path: str) -> Iterator[None]:
    """Make relative paths and imports start at a config's folder."""
    folder = os.path.dirname(os.path.abspath(path))
    sys.path.insert(0, folder)
    this_process.script_folders.add(folder)
    try:
        with chdir(folder):
            yield
    finally:
        sys.path.remove(folder)


def read_options(fields: dict[str, Value], options: Iterable[Option]) -> dict[str, Any]:
    """The value of each option that the fields give."""
    return {
        option.name: read_option(fields[option.name], option)
        for option in options
        if option.name in fields
    }


def read_option(value: Value, option: Option) -> object:
    return value.plain() if option.type is object else value.option(option)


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
    function: Callable[..., Dataset]
    options: dict[str, Option]

    @classmethod
    def named_in(cls, entry: Value) -> "Job":
        fields = entry.fields(None, required=["job"])
        name = fields["job"].text()
        if name in jobs.JOBS:
            function = jobs.load(name)
            return cls(name, function, by_name(map(_as_paths_if_input, options_of(function))))
        if ":" not in name:
            near = get_close_matches(name, jobs.JOBS, 1, 0)[0]
            fields["job"].fail(f"unknown job {name!r}. Did you mean {near!r}, or module:function?")
        function, signature = _import_function(fields["job"])
        return cls(name, function, by_name(_function_options(signature, fields)))

    @property
    def is_built_in(self) -> bool:
        return self.name in jobs.JOBS

    @property
    def required(self) -> list[str]:
        return [name for name, option in self.options.items() if option.default is REQUIRED]

    def build(self, options: Mapping[str, object]) -> Dataset:
        if self.is_built_in:
            return self.function(**options)
        with blamed(UserFunction(self.function).name, lambda: "as it built its dataset"):
            result = self.function(**options)
        if not isinstance(result, Dataset):
            raise InputError(f"{self.name} returned {result!r:.60}. It has to return a Dataset.")
        return result


def _as_paths_if_input(option: Option) -> Option:
    return option._replace(type=str | list[str]) if option.name in INPUTS else option


def _import_function(value: Value) -> tuple[Callable[..., Dataset], inspect.Signature]:
    module, _, name = value.text().partition(":")
    try:
        function = getattr(import_module(module), name)
        return function, inspect.signature(function)
    except Exception as error:
        cause = error.message if isinstance(error, RaymrError) else str(error)
        value.fail(f"cannot load {value.text()}: {type(error).__name__}: ", cause)


def _function_options(signature: inspect.Signature, fields: dict[str, Value]) -> Iterator[Option]:
    """The options of a user's function. Its `**` takes every field that means nothing else."""
    parameters = signature.parameters
    for name, parameter in parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            taken = {"job", "generate", "grid", *SETTINGS, *by_name(options_of(Delivery))}
            if "mode" in fields and fields["mode"].node.value not in [mode.value for mode in Mode]:
                taken.remove("mode")  # a common name for a function's own option
            taken |= parameters.keys() - {name}
            yield from (Option(key, object, None, "") for key in fields if key not in taken)
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            is_plain = parameter.annotation in (str, int, float, bool)
            kind = parameter.annotation if is_plain else object
            yield Option(name, kind, parameter.default, "")
