"""How a run uses the machine. Each setting is declared here, for Python, YAML and the CLI."""

import os
import re
import tempfile
from dataclasses import dataclass
from numbers import Integral
from typing import Annotated, Any, Literal

from raymr.engine.errors import InputError

KB, MB, GB, TB = (1024**power for power in (1, 2, 3, 4))
UNITS = {"": 1, "K": KB, "M": MB, "G": GB, "T": TB}
SIZE = re.compile(r"(\d{1,19}\.?\d*(?:E1?\d)?) *([KMGT]?)(?:I?B)?")

# Ray refuses to start with a store much smaller than this.
MIN_STORE_BYTES = 80 * MB

MAX_COUNT = 100_000

Size = int | str


def parse_size(size: Size) -> int:
    """Bytes, from a number or from text such as `64MB`."""
    match = SIZE.fullmatch(str(size).strip().upper())
    if not match or (count := int(float(match[1]) * UNITS[match[2]])) < 1:
        raise InputError(f"{size!r} is not a size. Write it like 64MB or 2GB.")
    return count


def format_size(count: float) -> str:
    for unit in "TGMK":
        if count >= UNITS[unit]:
            return f"{count / UNITS[unit]:.1f} {unit}B"
    return f"{count:.0f} B"


def flag_of(name: str) -> str:
    return ("-" if len(name) == 1 else "--") + name.replace("_", "-")


def require_at_least(least: int, **options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not value >= least:
            raise InputError(f"{flag_of(name)} must be {least} or more, not {value}.")


def require_whole(least: int, **options: Any) -> None:
    for name, value in options.items():
        if not isinstance(value, Integral | None):
            raise InputError(f"{flag_of(name)} must be a whole number, not {value!r:.80}.")
    require_at_least(least, **options)


@dataclass(frozen=True, kw_only=True)
class Settings:
    engine: Annotated[
        Literal["auto", "ray", "inline"],
        "where tasks run; auto takes Ray for a cluster, for Python functions, or if it is faster",
    ] = "auto"
    address: Annotated[str | None, "the Ray cluster to join (default: RAY_ADDRESS)"] = None
    workers: Annotated[int | None, "number of actors (default: one per CPU)"] = None
    partitions: Annotated[int | None, "reduce partitions (default: chosen from sizes)"] = None
    split_size: Annotated[Size, "bytes that a map reads at once"] = "32MB"
    memory: Annotated[Size, "working memory of one actor"] = "1GB"
    store: Annotated[Size | None, "object store size of a local Ray (default: 30% of RAM)"] = None
    spill: Annotated[str | None, "folder for spilled data (default: the temporary folder)"] = None
    speculate: Annotated[bool, "whether a very slow task also runs on an idle actor"] = True

    def __post_init__(self) -> None:
        if self.engine not in ("auto", "ray", "inline"):
            raise InputError(f"--engine is auto, ray or inline, not {self.engine!r}.")
        require_whole(1, workers=self.workers, partitions=self.partitions)
        if max(self.workers or 0, self.partitions or 0) > MAX_COUNT:
            raise InputError(f"--workers and --partitions are at most {MAX_COUNT:,}.")
        parse_size(self.split_size), parse_size(self.memory)
        if self.store is not None and parse_size(self.store) < MIN_STORE_BYTES:
            raise InputError(f"--store must be {format_size(MIN_STORE_BYTES)} or more.")

    @property
    def split_bytes(self) -> int:
        return parse_size(self.split_size)

    def spill_folder(self) -> str:
        folder = os.path.abspath(self.spill or tempfile.gettempdir())
        try:
            os.makedirs(folder, exist_ok=True)
        except OSError as error:
            raise InputError(f"--spill {folder} cannot be made: {error.strerror}.") from None
        return folder

    @property
    def memory_bytes(self) -> int:
        return parse_size(self.memory)
