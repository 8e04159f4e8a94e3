"""Failures that reach the user as one message."""

from raymr.base.messages import Flag, Message, Part


class RaymrError(Exception):
    """Base of raymr's own errors. The message gives the place, the cause and the way out."""

    exit_status = 1

    def __init__(self, *parts: Part) -> None:
        self.message = Message(*parts)
        super().__init__(str(self.message))

    @property
    def options(self) -> list[Flag]:
        """Those that the message names."""
        return self.message.flags


class InputError(RaymrError, ValueError):
    """Bad input or usage: running again will not help until the user changes something."""

    exit_status = 2


class RunError(RaymrError):
    """A run that failed although its input may be fine."""


class UserCodeError(RunError):
    """An exception in the user's function. The message holds their traceback.

    Its `__cause__` is their exception, wherever that can be pickled.
    """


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
