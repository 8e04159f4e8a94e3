"""What the user sees on stderr: messages, progress and the closing summary."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from raymr.base.messages import Message
from raymr.base.secrets import without_secrets
from raymr.progress import Lines, chosen_progress
from raymr.terminal import printable


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = record.msg
        text = message.for_command_line() if isinstance(message, Message) else record.getMessage()
        over_the_bar = "\x1b[K" * sys.stderr.isatty()
        print(
            over_the_bar + printable(without_secrets(text)),
            file=sys.stderr,
            flush=True,
        )


@contextmanager
def messages() -> Iterator[None]:
    log, handler = logging.getLogger("raymr"), Messages()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    if not sys.stderr.isatty():
        chosen_progress.set(Lines)
    try:
        yield
    finally:
        log.removeHandler(handler)
