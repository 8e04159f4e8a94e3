"""What the command line and YAML runs do with a job's rows."""

import logging
from dataclasses import dataclass
from typing import Annotated, Literal

from raymr.dataset.results import Results
from raymr.engine.errors import InputError
from raymr.io.results.output import choose_format
from raymr.io.results.target import Target, lasting_place, save
from raymr.reports.run import is_report, run_report
from raymr.terminal import Stdout, show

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
    report: Annotated[str | None, "write this run's statistics, as .json or .html"] = None

    def __post_init__(self) -> None:
        if self.count and self.output:
            raise InputError("--count prints one number and writes nothing. Drop -o or --count.")
        if self.format == "parquet" and not self.output:
            raise InputError("Parquet cannot be printed. Name a file or a folder with -o.")
        if self.report is not None and not self.report.lower().endswith((".json", ".html")):
            raise InputError(f"--report takes a .json or an .html file, not {self.report!r}.")

    def check(self, result: Results) -> None:
        """What can be told without looking at any file."""
        if self.output is not None:
            choose_format(self.output, self.format, result.is_matrix)
        places = [lasting_place(path) for path in (self.output, self.report) if path]
        if places[1:] and places[0].holds(places[1]):
            raise InputError("--report cannot be inside the result's folder. Put it beside that.")

    def deliver(self, result: Results) -> None:
        self.check(result)
        if self.explain:
            show(result.explain())
            return
        if self.report:
            plan, report = result.explain(), lasting_place(self.report)
            earlier = report.info().is_file and is_report(report.read_bytes())
            Target(report, True, self.overwrite or earlier, result.inputs()).check()
        if self.count:
            show(str(result.count()))
        elif self.output is not None:
            result.write(self.output, format=self.format, overwrite=self.overwrite, sort=self.sort)
        else:
            result.print_to(Stdout(), self.format or "tsv")
        assert result.stats
        for name, count in sorted(result.stats.counters.items()):
            log.info(f"{name}: {count:,}")
        log.info(result.stats)
        if self.report:
            save(report, run_report(result.stats, plan, self.report.lower().endswith(".html")))
