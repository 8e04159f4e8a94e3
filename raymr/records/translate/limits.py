"""The two ways in which work on columns is broken off."""

from raymr.engine.context import memory


class UnknownError(Exception):
    """What is in hand is left to Python. The message says why, as in "it calls open"."""


class TooLargeError(Exception):
    """The columns would outgrow the memory, so the records have to come in smaller pieces."""


def require_room(nbytes: int) -> None:
    """A function's variables, and the steps around it, hold several such columns at a time."""
    if nbytes > memory() // 16:
        raise TooLargeError
