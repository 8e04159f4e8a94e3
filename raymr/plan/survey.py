"""Reading a table's text files through, to settle the types that their heads only suggest.

Each function says whether it has surveyed anything. The plan then has to be looked up again.
"""

import logging
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import pyarrow as pa

from raymr.base.errors import InputError
from raymr.base.messages import Message
from raymr.base.units import MB
from raymr.engine.session import current_settings
from raymr.engine.settings import Settings
from raymr.engine.task import Labelled, then
from raymr.io.options import TextOptions
from raymr.io.splits import read_tasks
from raymr.io.tables.guess import Guesses, WiderValueError, merge_guesses
from raymr.io.tables.schema import as_typed_in
from raymr.io.tables.source import Table
from raymr.io.tables.table_file import Survey
from raymr.plan.node import Node, Usage, walk
from raymr.plan.running import running
from raymr.plan.sources import TableScan
from raymr.progress import new_progress

# So much delimited text takes about a second, and is surveyed on a mere suspicion.
AFFORDABLE_BYTES = 128 * MB

log = logging.getLogger("raymr")


class Unsettled(NamedTuple):
    scan: TableScan
    table: Table
    surveys: list[Survey]

    @property
    def is_worth_a_look(self) -> bool:
        """Small files are, and so is JSON Lines of any size, where late fields are common."""
        size = sum(survey.file.size for survey in self.surveys)
        return size <= AFFORDABLE_BYTES or any(survey.may_add_columns for survey in self.surveys)


def before_a_run(plan: Node, streams: bool, settings: Settings) -> bool:
    """A run that `streams` cannot start again, so its files are surveyed on a mere suspicion."""
    due = []
    for found in _find_unsettled(plan):
        urgent = [survey for survey in found.surveys if survey.is_urgent]
        due.append(found if streams and found.is_worth_a_look else found._replace(surveys=urgent))
    return _survey(due, settings)


def after_a_failed_check(root: Node) -> bool:
    """A step that does not fit the heads may fit the whole files."""
    with suppress(InputError):
        return _survey(
            (found for found in _find_unsettled(root) if found.is_worth_a_look), current_settings()
        )
    return False


def after_a_wider_value(
    plan: Node, error: WiderValueError, has_delivered: bool, settings: Settings
) -> None:
    """It raises unless the run can start again."""
    unsettled = _find_unsettled(plan)
    if not _survey(unsettled, settings):
        raise error
    if not has_delivered:
        log.info(Message(error.message, " The run starts again with a wider type."))
        return
    wider = dict[str, pa.DataType]()
    for scan, before, _ in unsettled:
        after = Table.of(scan.source, scan.conditions)
        for name, guess in after.guesses.items():
            first = before.guesses.get(name)
            if not first or (first.reading, first.type) != (guess.reading, guess.type):
                wider[name] = after.types[name]
    raise InputError(
        error.message,
        " Rows with the narrower types have already been given out, so the run cannot "
        f"start again. Pass {as_typed_in(wider)}.",
    ) from None


def _find_unsettled(root: Node) -> list[Unsettled]:
    scans = [node for node in walk(root, lambda node: node.upstream) if isinstance(node, TableScan)]
    tables = [(scan, scan.table or Table.of(scan.source, scan.conditions)) for scan in scans]
    return [Unsettled(scan, table, table.surveys(scan.conditions)) for scan, table in tables]


def _survey(unsettled: Iterable[Unsettled], settings: Settings) -> bool:
    """Bad lines are for the run itself to count and report."""
    due = [found for found in unsettled if found.surveys]
    if not due:
        return False
    usage = Usage(tuple(survey.file for found in due for survey in found.surveys))
    with running(usage, new_progress(), settings) as coordinator:
        for scan, _, surveys in due:
            tasks = read_tasks(coordinator, TextOptions(max_bad_lines=sys.maxsize), surveys)
            by_file = defaultdict[str, list[Guesses]](list)
            for shard in coordinator.run("survey types", then(tasks, _labels)):
                name, guesses = shard.label
                by_file[name].append(guesses)
            for survey in surveys:
                scan.source.remember(
                    survey.file, merge_guesses(by_file[survey.file.name] or [survey.start])
                )
    return True


def _labels(splits: Iterable[list[Labelled]]) -> Iterator[Labelled]:
    return chain.from_iterable(splits)
