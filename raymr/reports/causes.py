"""The likeliest reason why a run took as long as it did, in one sentence."""

import statistics
from itertools import pairwise
from operator import itemgetter

from raymr.base.units import format_size
from raymr.engine.stats import Span, Stage, Stats
from raymr.kernels.kernel_cache import COMPILING
from raymr.records.user_code import IN_FUNCTION

# What takes this share of the time is worth naming.
NOTABLE = 0.3
ACTIVITIES = {
    "parse": "reading and parsing the input",
    "kernel": "raymr's own work on the rows",
    "shuffle": "shuffling",
    "write": "writing the result",
    COMPILING: "compiling kernels, which happens once on each machine",
}


def activity_name(activity: str) -> str:
    return ACTIVITIES.get(activity) or f"your function {activity.removeprefix(IN_FUNCTION)}"


def likeliest_cause(stats: Stats) -> str:
    spans = [span for stage in stats.stages for span in stage.spans]
    busy = sum(stats.tally.seconds.values())
    if not busy:
        return "No task had to run."
    wasted = sum(span.seconds for span in spans if span.status != "done")
    share = wasted / sum(span.seconds for span in spans)
    if share > NOTABLE:
        return f"{share:.0%} of the tasks' time went to work that failed or was done twice."
    activity, seconds = max(stats.tally.seconds.items(), key=itemgetter(1))
    most = f"{seconds / busy:.0%} of the time inside tasks went to {activity_name(activity)}"
    stage = max(stats.stages, key=_straggling_seconds)
    if activity != COMPILING and _straggling_seconds(stage) > NOTABLE * stats.seconds:
        slowest = max(stage.spans, key=lambda span: span.seconds)
        return f"{_describe_straggler(stats, stage, slowest)}, and {most}."
    if stats.engine == "ray" and busy < NOTABLE * stats.seconds:
        return (
            f"Tasks ran for only {busy:.2f} s of {stats.seconds:.2f} s, so most of the run went to "
            "starting actors, waiting for CPUs or the driver's own work."
        )
    if spilled := stats.tally.bytes_spilled:
        return f"{most}, and {format_size(spilled)} did not fit in memory and went to disk."
    return f"{most}."


def _straggling_seconds(stage: Stage) -> float:
    """How much longer its slowest task took than a usual one."""
    seconds = sorted(span.seconds for span in stage.spans)
    return seconds[-1] - statistics.median(seconds[:-1]) if len(seconds) > 1 else 0


def _describe_straggler(stats: Stats, stage: Stage, span: Span) -> str:
    text = f"The run waited {span.seconds:.2f} s for one task, {span.task}"
    # A key can be to blame only in the stage that reads a shuffle.
    rows = sum(
        sum(before.partition_rows) for before, after in pairwise(stats.stages) if after is stage
    )
    if rows and stats.tally.hot_keys:
        key, count = stats.tally.hot_keys[0]
        if count > NOTABLE / 3 * rows:
            text += f", as the key {key:.80} holds {min(count / rows, 1):.0%} of the shuffled rows"
    return text
