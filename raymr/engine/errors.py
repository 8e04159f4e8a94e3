"""Failures that reach the user as one message."""


class RaymrError(Exception):
    """Base of raymr's own errors. The message gives the place, the cause and the way out."""

    exit_status = 1


class InputError(RaymrError, ValueError):
    """Bad input or usage: running again will not help until the user changes something."""

    exit_status = 2


class RunError(RaymrError):
    """A run that failed although its input may be fine."""


class UserCodeError(RunError):
    """An exception in the user's function. The message holds their traceback."""


class UnreachableError(Exception):
    """This node cannot see what a feed reads, so the driver has to read it."""


class ShardsLostError(Exception):
    """Some of a task's inputs are gone. The arguments are their references."""


class CrashError(Exception):
    """The actor died under a task."""
