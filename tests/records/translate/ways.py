"""Running a job, and telling how its functions ran."""

from collections import Counter

from raymr.records.user_code import HowCalled


def exactly(records):
    return list(map(repr, records))


def rows_as_columns(dataset):
    """The fewest that any function of its last run had."""
    return min(called.as_columns for called in dataset.stats.tally.findings(HowCalled))


def reasons(dataset):
    found = Counter()
    for called in dataset.stats.tally.findings(HowCalled):
        found.update([called.obstacle] if called.obstacle else called.in_python)
    return found
