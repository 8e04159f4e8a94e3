"""Calling users' functions, and reporting what goes wrong in them."""

import inspect
import os
import reprlib
import traceback
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from raymr.engine.errors import InputError, RaymrError, UserCodeError
from raymr.engine.resident import resident

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 120
show = _short.repr


@dataclass(frozen=True)
class UserFunction:
    """A function, or a class whose one instance on each actor is called in its place."""

    given: Any
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __post_init__(self) -> None:
        if not callable(self.given):
            raise InputError(f"Expected a function or a class, not {show(self.given)}.")

    @property
    def name(self) -> str:
        return getattr(self.given, "__name__", type(self.given).__name__)

    def get(self) -> Callable[..., Any]:
        """A class without `__call__`, such as `int`, is a function like any other."""
        if inspect.isclass(self.given) and "__call__" in dir(self.given):
            return resident(self.key, lambda: Instance(self)).value
        return self.given

    def generator(self) -> Callable[..., Iterable[Any]]:
        """The function, made sure to give an iterable of records."""
        function = self.get()
        if inspect.isgeneratorfunction(function):
            return function

        def checked(*arguments: Any) -> Iterator[Any]:
            if (result := function(*arguments)) is None:
                return
            if isinstance(result, tuple | str | bytes | dict) or not isinstance(result, Iterable):
                raise InputError(
                    f"{self.name} returned the bare {type(result).__name__} {show(result)}. "
                    "Yield each record, or return a list of them."
                )
            yield from result

        return checked

    def of_each(self, records: list[Any]) -> list[Any]:
        function = self.get()
        results: list[Any] = []
        with self.blamed(lambda: f"on the record {show(records[len(results)])}"):
            for record in records:
                results.append(function(record))
        return results

    @contextmanager
    def blamed(self, doing: Callable[[], str]) -> Iterator[None]:
        """Turn an exception into one that shows the user's own frames, and what was in hand."""
        try:
            yield
        except RaymrError:
            raise
        except (Exception, SystemExit) as error:
            report = traceback.TracebackException.from_exception(error)
            report.stack[:] = [frame for frame in report.stack if not _is_ours(frame.filename)]
            text = "".join(report.format()).rstrip()
            raise UserCodeError(f"{self.name} failed {doing()}:\n{text}") from None


class Instance:
    def __init__(self, function: UserFunction) -> None:
        self.function = function
        with function.blamed(lambda: "as it was built"):
            self.value = function.given()

    def close(self) -> None:
        with self.function.blamed(lambda: "as it was closed"):
            getattr(self.value, "close", lambda: None)()


def _is_ours(filename: str) -> bool:
    return filename.startswith(PACKAGE) or filename.endswith("contextlib.py")
