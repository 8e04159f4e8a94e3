"""What happened in a run."""

import time
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from raymr.engine.context import Tally
from raymr.engine.settings import format_size


@dataclass
class Span:
    """One attempt, in seconds from the start of the run."""

    task: str
    actor: str
    start: float
    end: float
    status: str  # done, remade, crashed, lost input, relayed, overtaken or failed


@dataclass
class Stage:
    name: str
    tasks: int
    done: int = 0
    spans: list[Span] = field(default_factory=list)
    partition_bytes: list[int] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return (
            max(s.end for s in self.spans) - min(s.start for s in self.spans) if self.spans else 0
        )


@dataclass
class Stats:
    engine: str
    workers: int
    stages: list[Stage] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    seconds: float = 0
    retries: int = 0
    started: float = field(default_factory=time.monotonic, repr=False)

    @property
    def counters(self) -> Counter[str]:
        """Each counter's sum. An attempt that failed or was repeated adds nothing."""
        return self.tally.counters

    @property
    def records_read(self) -> int:
        return self.tally.totals["records read"]

    @property
    def bytes_shuffled(self) -> int:
        return sum(sum(stage.partition_bytes) for stage in self.stages)

    def __str__(self) -> str:
        where = f"on Ray with {self.workers} workers" if self.engine == "ray" else "inline"
        return (
            f"{self.seconds:.2f} s {where}: {self.records_read:,} records read, "
            f"{format_size(self.bytes_shuffled)} shuffled, {self.retries} retries"
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "engine": self.engine,
            "workers": self.workers,
            "seconds": self.seconds,
            "records_read": self.records_read,
            "bytes_read": self.tally.totals["bytes read"],
            "bytes_shuffled": self.bytes_shuffled,
            "bytes_spilled": self.tally.totals["bytes spilled"],
            "retries": self.retries,
            "counters": dict(self.counters),
            "hot_keys": self.tally.hot_keys,
            "task_seconds": self.tally.seconds,
            "stages": [asdict(stage) | {"seconds": stage.seconds} for stage in self.stages],
        }
