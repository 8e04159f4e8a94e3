import logging
from contextvars import copy_context

import pytest

from raymr.cli.console import messages


def test_messages_are_safe_lines_on_stderr_and_stop_after_a_failure(capsys):
    log = logging.getLogger("raymr")

    def run():
        with messages():
            log.info("%s in s3://me:hunter2@bucket/a", "\x1b[2J")
            raise KeyError

    with pytest.raises(KeyError):
        copy_context().run(run)
    log.info("afterwards")
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert err.startswith("\\x1b[2J in s3://") and "hunter2" not in err
