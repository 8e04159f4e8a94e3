"""What the user sees on stderr: messages, progress and the closing summary."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from raymr.base.messages import Message
from raymr.base.secrets import without_secrets
from raymr.progress import Lines, chosen_progress
from raymr.terminal import printable

CLEAR_LINE = "\x1b[K"


class StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = record.msg
        text = message.for_command_line() if isinstance(message, Message) else record.getMessage()
        line = printable(without_secrets(text))
        if sys.stderr.isatty():  # a progress bar may be on this line
            line = CLEAR_LINE + line
        print(line, file=sys.stderr, flush=True)


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    log = logging.getLogger("raymr")
    handler = StderrHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    if not sys.stderr.isatty():
        chosen_progress.set(Lines)
    try:
        yield
    finally:
        log.removeHandler(handler)
