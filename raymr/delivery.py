"""What the command line and YAML runs do with a job's rows."""

import logging
from dataclasses import dataclass
from typing import Annotated, Literal

from raymr.dataset.results import Results
from raymr.engine.errors import InputError
from raymr.terminal import Stdout

log = logging.getLogger("raymr")


@dataclass(frozen=True, kw_only=True)
class Delivery:
    output: Annotated[
        str | None,
        "a folder of parts, or one file ending in .tsv .txt .csv .parquet .mtx .npz or .npy",
    ] = None
    format: Annotated[
        Literal["tsv", "csv", "parquet"] | None, "the parts' format (default: tsv)"
    ] = None
    overwrite: Annotated[bool, "replace an earlier result, once the new one is complete"] = False
    sort: Annotated[bool, "write rows in key order, as printed ones always are"] = False
    count: Annotated[bool, "print only the number of rows"] = False
    explain: Annotated[bool, "print the steps and how each input will be read; run nothing"] = False

    def __post_init__(self) -> None:
        if self.count and self.output:
            raise InputError("--count prints one number and writes nothing. Drop -o or --count.")
        if self.format == "parquet" and not self.output:
            raise InputError("Parquet cannot be printed. Name a file or a folder with -o.")

    def deliver(self, result: Results) -> None:
        if self.explain:
            Stdout().write(f"{result.explain()}\n".encode(errors="surrogateescape"))
            return
        if self.count:
            print(result.count(), flush=True)
        elif self.output is not None:
            result.write(self.output, format=self.format, overwrite=self.overwrite, sort=self.sort)
        else:
            result.print_to(Stdout(), self.format or "tsv")
        assert result.stats
        for name, count in sorted(result.stats.counters.items()):
            log.info(f"{name}: {count:,}")
        log.info(result.stats)
