"""How a run uses the machine. Each setting is declared here, for Python, YAML and the CLI."""

import os
import tempfile
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

from raymr.base.arguments import require_whole
from raymr.base.errors import InputError
from raymr.base.messages import Flag
from raymr.base.units import MB, Size, format_size, parse_size

# Ray refuses to start with a store much smaller than this.
MIN_STORE_BYTES = 80 * MB

MAX_COUNT = 100_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    engine: Annotated[
        Literal["auto", "ray", "inline"],
        "where tasks run; auto starts here unless a Ray is given, and moves to Ray if that pays",
    ] = "auto"
    address: Annotated[str | None, "the Ray cluster to join (default: RAY_ADDRESS)"] = None
    workers: Annotated[int | None, "number of actors (default: one per CPU)"] = None
    partitions: Annotated[int | None, "reduce partitions (default: chosen from sizes)"] = None
    split_size: Annotated[Size, "bytes that a map reads at once"] = "32MB"
    memory: Annotated[Size, "working memory of one actor"] = "1GB"
    store: Annotated[Size | None, "object store size of a local Ray (default: 30% of RAM)"] = None
    spill: Annotated[str | None, "folder for spilled data (default: the temporary folder)"] = None
    speculate: Annotated[bool, "whether a very slow task also runs on an idle actor"] = True
    translate: Annotated[bool, "whether functions that raymr understands run as columns"] = True

    def __post_init__(self) -> None:
        if self.engine not in ("auto", "ray", "inline"):
            raise InputError(Flag("engine"), f" is auto, ray or inline, not {self.engine!r}.")
        require_whole(1, workers=self.workers, partitions=self.partitions)
        if max(self.workers or 0, self.partitions or 0) > MAX_COUNT:
            raise InputError(
                Flag("workers"), " and ", Flag("partitions"), f" are at most {MAX_COUNT:,}."
            )
        parse_size(self.split_size)  # refuses what is no size
        parse_size(self.memory)
        if self.store is not None and parse_size(self.store) < MIN_STORE_BYTES:
            raise InputError(Flag("store"), f" must be {format_size(MIN_STORE_BYTES)} or more.")

    @property
    def split_bytes(self) -> int:
        return parse_size(self.split_size)

    def spill_folder(self) -> str:
        folder = os.path.abspath(self.spill or tempfile.gettempdir())
        try:
            os.makedirs(folder, exist_ok=True)
        except OSError as error:
            raise InputError(
                Flag("spill"), f" {folder} cannot be made: {error.strerror}."
            ) from None
        return folder

    @cached_property
    def memory_bytes(self) -> int:
        return parse_size(self.memory)
