"""What happened in a run."""

import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from raymr.base.units import format_size
from raymr.engine.context import Tally


@dataclass
class Span:
    """One attempt, in seconds from the start of the run."""

    task: str
    actor: str
    start: float
    end: float
    status: str  # done, remade, crashed, lost input, relayed, overtaken or failed

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass
class Stage:
    """Its tasks carry out some of the plan's `steps`, and end in the engine's `action`."""

    action: str
    tasks: int
    steps: tuple[str, ...] = ()
    done: int = 0
    spans: list[Span] = field(default_factory=list)
    partition_rows: list[int] = field(default_factory=list)
    partition_bytes: list[int] = field(default_factory=list)

    @property
    def name(self) -> str:
        steps = self.steps if len(self.steps) <= 5 else (*self.steps[:2], "…", *self.steps[-2:])
        is_said = any(step.startswith(f"{self.action} ") for step in steps[-1:])
        return " → ".join(steps if is_said else [*steps, self.action])

    @property
    def seconds(self) -> float:
        if not self.spans:
            return 0
        return max(span.end for span in self.spans) - min(span.start for span in self.spans)


@dataclass(repr=False)
class Stats:
    """A dataset's `stats`, which describe its latest run."""

    engine: str
    workers: int
    stages: list[Stage] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    seconds: float = 0
    retries: int = 0
    handed_over_at: float | None = None  # the second at which `auto` went on to Ray
    plan: str = ""
    inputs: Sequence[Any] = ()
    started: float = field(default_factory=time.monotonic, repr=False)
    # Reports need files and templates, which lie above the engine, so the run's starter sets this.
    write_report: Callable[["Stats", str, bool], None] = field(init=False, compare=False)

    @property
    def counters(self) -> Counter[str]:
        """Each counter's sum. An attempt that failed or was repeated adds nothing."""
        return self.tally.counters

    @property
    def records_read(self) -> int:
        return self.tally.records_read

    @property
    def bytes_shuffled(self) -> int:
        return sum(sum(stage.partition_bytes) for stage in self.stages)

    @property
    def where(self) -> str:
        if self.engine == "inline":
            return "inline"
        on_ray = f"on Ray with {self.workers} workers"
        if self.handed_over_at is None:
            return on_ray
        return f"inline, and from {self.handed_over_at:.2f} s {on_ray}"

    def __repr__(self) -> str:
        return (
            f"{self.seconds:.2f} s {self.where}: {self.records_read:,} records read, "
            f"{format_size(self.bytes_shuffled)} shuffled, {self.retries} retries"
        )

    def report(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write where the time went, as `.html` or `.json`. It replaces only an earlier report."""
        self.write_report(self, os.fspath(path), overwrite)

    def to_dict(self) -> dict[str, Any]:
        """The figures of a JSON report."""
        return {
            "engine": self.engine,
            "handed_over_at": self.handed_over_at,
            "workers": self.workers,
            "seconds": self.seconds,
            "records_read": self.records_read,
            "bytes_read": self.tally.bytes_read,
            "bytes_shuffled": self.bytes_shuffled,
            "bytes_spilled": self.tally.bytes_spilled,
            "bytes_between_nodes": self.tally.bytes_between_nodes,
            "retries": self.retries,
            "counters": dict(self.counters),
            "hot_keys": self.tally.hot_keys,
            "task_seconds": self.tally.seconds,
            "stages": [{"name": s.name, "seconds": s.seconds} | asdict(s) for s in self.stages],
        }
