"""Failures that reach the user as one message."""

import sys
from contextlib import suppress
from typing import Any

from raymr.engine.secrets import without_secrets
from raymr.engine.wording import worded


class RaymrError(Exception):
    """Base of raymr's own errors. The message gives the place, the cause and the way out."""

    exit_status = 1

    def __init__(self, message: str = "") -> None:
        super().__init__(without_secrets(message))
        # Users' code may raise these errors too, and its messages stay as they are.
        self._is_ours = sys._getframe(1).f_globals.get("__name__", "").startswith("raymr.")

    def __str__(self) -> str:
        return worded(self.args[0]) if self._is_ours else self.args[0]


class InputError(RaymrError, ValueError):
    """Bad input or usage: running again will not help until the user changes something."""

    exit_status = 2


class RunError(RaymrError):
    """A run that failed although its input may be fine."""


class UserCodeError(RunError):
    """An exception in the user's function. The message holds their traceback.

    Its `__cause__` is their exception, wherever that can be pickled.
    """

    def __str__(self) -> str:
        return self.args[0]

    def __reduce__(self) -> tuple[Any, ...]:
        from raymr.engine import pickling

        with suppress(*pickling.FAILURES):
            return _with_cause, (self.args, pickling.dumps(self.__cause__))
        return UserCodeError, self.args


def _with_cause(arguments: tuple[Any, ...], cause: bytes) -> UserCodeError:
    from raymr.engine import pickling

    error = UserCodeError(*arguments)
    with suppress(Exception):  # such as a class whose __init__ does not take its own args
        error.__cause__ = pickling.loads(cause)
    return error


class CancelledError(RaymrError):
    """The driver no longer wants this attempt."""


class RestartError(Exception):
    """Work that was redone gave other rows, and the user has none yet, so the result restarts."""


class ReplacedError(Exception):
    """A final task was rerun before any of its rows was fetched, so read its new output."""


class UnreachableError(Exception):
    """This node cannot see what a feed reads, so the driver has to read it."""


class ShardsLostError(Exception):
    """Some of a task's inputs are gone. The arguments are the names of their references."""


class CrashError(Exception):
    """The actor died under a task."""
