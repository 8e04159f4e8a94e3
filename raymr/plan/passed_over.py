"""Telling the user of the bad lines and the failed calls that a run has passed over."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from raymr.base.errors import InputError, RaymrError, UnreachableError
from raymr.base.messages import Message
from raymr.engine.context import Tally
from raymr.io.results.rejects import Rejects
from raymr.io.storage.files import File
from raymr.io.storage.uris import plain_path
from raymr.io.tables.guess import WiderValueError
from raymr.io.text import bad_lines
from raymr.plan.node import Node, Usage, walk
from raymr.plan.sources import Reading
from raymr.records import failures

log = logging.getLogger("raymr")


def rejects_files(plan: Node, usage: Usage) -> list[Rejects]:
    """Several inputs may name the same file, and so may several steps."""
    inputs = defaultdict[str, list[File]](list)
    for node in walk(plan):
        if isinstance(node, Reading) and (path := node.source.options.bad_lines):
            inputs[plain_path(path)] += node.usage.files
    paths = dict.fromkeys(tolerance.path for tolerance in usage.tolerances if tolerance.path)
    if shared := inputs.keys() & paths:
        raise InputError(f"errors= and bad_lines= both name {min(shared)}. Give each its own file.")
    lists = [
        (path, "bad lines", bad_lines.HEADER, partial(bad_lines.list_bad_lines, files))
        for path, files in inputs.items()
    ]
    lists += [
        (path, "failed calls", failures.LINE_START, partial(failures.list_failures, path))
        for path in paths
    ]
    return [Rejects(*listed, usage.places) for listed in lists]


@contextmanager
def reporting(rejects: list[Rejects], tally: Tally) -> Iterator[None]:
    """A run that fails writes its lists too, since a rerun may start from its checkpoint."""
    try:
        yield
    except WiderValueError:
        raise
    except RaymrError:
        if bad_lines.first_bad_lines(tally) or tally.findings(failures.FailedCalls):
            for file in rejects:
                with suppress(RaymrError, UnreachableError):
                    file.save(tally)
        raise
    for file in rejects:
        file.save(tally)


def warn_of_passed_over(tally: Tally) -> None:
    for line in bad_lines.first_bad_lines(tally):
        log.warning(Message("Passed over ", line.message))
    for guard, failed in failures.failed_steps(tally):
        log.warning(
            f"Passed over failed calls of {guard.name}: {failed.count:,}, first {failed.first}"
        )
