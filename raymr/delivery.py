"""What the command line and YAML runs do with a job's rows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from raymr.base.errors import InputError
from raymr.dataset.results import Results
from raymr.io.results.layout import Layout, Mode
from raymr.io.results.target import lasting_place
from raymr.reports.run import check_report, require_report_name
from raymr.terminal import Stdout, show

log = logging.getLogger("raymr")


@dataclass(frozen=True, kw_only=True)
class Delivery:
    output: Annotated[
        str | None,
        "a folder of parts, or one file ending in .tsv .txt .csv .jsonl .parquet .mtx .npz or .npy",
    ] = None
    format: Annotated[
        Literal["tsv", "csv", "jsonl", "parquet", "delta"] | None,
        "the parts' format (default: tsv)",
    ] = None
    compression: Annotated[Literal["gzip", "zstd"] | None, "compress the parts"] = None
    partition_by: Annotated[
        str | Sequence[str], "write NAME=VALUE folders for these columns, as A,B"
    ] = ()
    parts: Annotated[int | None, "write exactly this many parts, of equal length"] = None
    write_header: Annotated[bool | None, "put the columns' names above CSV or TSV"] = None
    mode: Annotated[
        Literal["append", "replace_partitions"] | None,
        "add the rows to a folder, or replace the partitions that they fall in",
    ] = None
    overwrite: Annotated[bool, "replace an earlier result, once the new one is complete"] = False
    sort: Annotated[bool, "write rows in key order, as printed ones always are"] = False
    count: Annotated[bool, "print only the number of rows"] = False
    explain: Annotated[bool, "print the steps and how each input will be read; run nothing"] = False
    report: Annotated[str | None, "write this run's statistics, as .json or .html"] = None

    def __post_init__(self) -> None:
        if self.count and self.output:
            raise InputError("--count prints one number and writes nothing. Drop -o or --count.")
        if self.format in ("parquet", "delta") and not self.output:
            raise InputError(f"{self.format.title()} cannot be printed. Name an output with -o.")
        is_for_files = self.compression or self.partition_by or self.mode or self.parts is not None
        if is_for_files and not self.output:
            raise InputError(
                "--compression, --partition-by, --parts and --mode need an output. Pass -o."
            )
        if self.report is not None:
            require_report_name(self.report)

    @property
    def _partition_names(self) -> tuple[str, ...]:
        names = self.partition_by
        if isinstance(names, str):
            names = names.split(",")
        return tuple(name.strip() for name in names)

    def check(self, result: Results) -> None:
        """Refuses the faults that show without a look at any file."""
        if self.output is not None:
            layout = Layout.of(
                self.output,
                result.is_matrix,
                self.format,
                self.compression,
                self._partition_names,
                self.parts,
                self.write_header,
            )
            Mode.of(self.mode, not layout.is_file, result.is_matrix, self.overwrite)
        places = [lasting_place(path) for path in (self.output, self.report) if path]
        if len(places) == 2 and places[0].holds(places[1]):
            raise InputError("--report cannot be inside the result's folder. Put it beside that.")

    def deliver(self, result: Results) -> None:
        self.check(result)
        if self.explain:
            show(result.explain())
            return
        if self.report:
            check_report(self.report, self.overwrite, result.inputs())
        if self.count:
            show(str(result.count()))
        elif self.output is not None:
            result.write(
                self.output,
                format=self.format,
                compression=self.compression,
                partition_by=self._partition_names,
                parts=self.parts,
                header=self.write_header,
                mode=self.mode,
                overwrite=self.overwrite,
                sort=self.sort,
            )
        else:
            result.print_to(Stdout(), self.format or "tsv", self.write_header)
        assert result.stats
        for name, count in sorted(result.stats.counters.items()):
            log.info(f"{name}: {count:,}")
        log.info(result.stats)
        if self.report:
            result.stats.report(self.report, self.overwrite)
