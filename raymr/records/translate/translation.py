"""Whether a function runs as columns: decided in the driver, and carried out in each process."""

import pickle
from functools import partial
from types import CodeType, FunctionType
from typing import NoReturn

from raymr.engine.context import current
from raymr.records.translate.compiler import compile_call
from raymr.records.translate.evaluating import Call
from raymr.records.translate.limits import UnknownError
from raymr.records.translate.source import Definition, definition_of
from raymr.records.user_code import Shipped, Translation


def try_function(function: object, arguments: int) -> Translation:
    sources: dict[CodeType, bytes] = {}

    def find(inner: FunctionType) -> Definition:
        definition = definition_of(inner)
        sources[inner.__code__] = pickle.dumps(definition)
        return definition

    try:
        compile_call(function, arguments, find)
    except UnknownError as reason:
        return Translation(obstacle=str(reason))
    return Translation(sources, obstacle="")


def compiled(function: Shipped, arguments: int) -> Call:
    """It is compiled again from this process's copy, so its names mean what they do there."""

    def find(inner: FunctionType) -> Definition:
        if inner.__code__ not in sources:
            raise UnknownError(f"{inner.__name__} differs between the driver and an actor")
        return pickle.loads(sources[inner.__code__])

    def build() -> Call:
        try:
            return compile_call(function.value, arguments, find)
        except UnknownError as reason:
            return partial(_refuse, str(reason))

    sources = function.translation.sources
    return current().residents.get(f"{function.key} as columns", build)


def _refuse(reason: str, *_: object) -> NoReturn:
    raise UnknownError(reason)
