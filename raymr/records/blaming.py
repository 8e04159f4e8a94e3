"""Saying which of the user's functions has failed, and on what."""

import reprlib
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from raymr.base.errors import RaymrError, UserCodeError
from raymr.base.tracebacks import drop_our_frames

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 120
show = _short.repr


@contextmanager
def blamed(name: str, occasion: Callable[[], str]) -> Iterator[None]:
    try:
        yield
    except RaymrError:
        raise
    except (Exception, SystemExit) as error:
        blame(name, occasion(), error)


def blame(name: str, occasion: str, error: BaseException) -> NoReturn:
    """Raise an error that shows the user's own frames, and what was in hand."""
    raise UserCodeError(f"{name} failed {occasion}:\n{users_traceback(error)}") from error


def users_traceback(error: BaseException) -> str:
    drop_our_frames(error)
    return "".join(traceback.format_exception(error)).rstrip()
