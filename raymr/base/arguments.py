"""Checking the numbers that users pass."""

from numbers import Integral

from raymr.base.errors import InputError
from raymr.base.messages import Flag


def require_at_least(least: int, **options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not value >= least:
            raise InputError(Flag(name), f" must be {least} or more, not {value}.")


def require_whole(least: int, **options: float | None) -> None:
    for name, value in options.items():
        if not isinstance(value, Integral | None):
            raise InputError(Flag(name), f" must be a whole number, not {value!r:.80}.")
    require_at_least(least, **options)
