"""A sweep's table, and its page with plots of time and speed-up along each axis."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from raymr.base.units import format_size
from raymr.reports import format_number, format_time, render, ticks

# A point as `results.json` holds it.
Record = dict[str, Any]
HEADINGS = ["time", "records/s", "shuffled", "spilled", "peak memory", "retries", "answer"]


class Plot(NamedTuple):
    """Each line is a list of (place along `labels`, value)."""

    title: str
    axis: str
    labels: list[str]
    lines: dict[str, list[tuple[int, float]]]
    marks: list[float]
    unit: str


def sweep_table(points: list[Record]) -> str:
    rows = [["case", "point", *HEADINGS]]
    rows += [
        [point["case"], _format_axes(point["axes"]), *_format_cells(point)] for point in points
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = (str.ljust, str.ljust, *[str.rjust] * (len(HEADINGS) - 1), str.ljust)
    lines = []
    for row in rows:
        cells = (pad(cell, width) for pad, cell, width in zip(aligned, row, widths, strict=True))
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def sweep_page(results: Mapping[str, Any]) -> str:
    cases = []
    for name, group in groupby(results["points"], lambda point: point["case"]):
        points = list(group)
        rows = [(point, _format_cells(point)) for point in points]
        cases.append(
            {
                "name": name,
                "axes": list(points[0]["axes"]),
                "rows": rows,
                "plots": [*_plots(points)],
            }
        )
    return render("sweep.html", results=results, cases=cases, headings=HEADINGS)


def _format_axes(axes: Mapping[str, object]) -> str:
    return " ".join(f"{name}={format_number(value)}" for name, value in axes.items())


def _format_cells(point: Record) -> list[str]:
    if point["status"] == "failed":
        return ["-"] * (len(HEADINGS) - 1) + ["FAILED"]
    sizes = (point[name] for name in ("bytes_shuffled", "bytes_spilled", "peak_memory_bytes"))
    verdict = "ok" if point["status"] == "ok" else "WRONG"
    return [
        format_time(point["seconds"]),
        f"{point['records_per_second']:,.0f}",
        *map(format_size, sizes),
        str(point["retries"]),
        f"{verdict}, by {point['checked_against']}",
    ]


def _plots(points: list[Record]) -> Iterator[Plot]:
    for axis in points[0]["axes"]:
        labels = list(dict.fromkeys(format_number(point["axes"][axis]) for point in points))
        times = defaultdict(list)
        rates = defaultdict(list)
        for point in points:
            if point["status"] != "ok":
                continue
            line = _format_axes(
                {name: value for name, value in point["axes"].items() if name != axis}
            )
            place = labels.index(format_number(point["axes"][axis]))
            times[line].append((place, point["seconds"]))
            # By throughput, so that an axis that changes the input's size compares fairly.
            rates[line].append((place, point["records_per_second"] or 1 / point["seconds"]))
        gains = {}
        for line, line_rates in rates.items():
            first_place, first_rate = line_rates[0]
            if first_place == 0:  # otherwise the point to compare with has failed
                gains[line] = [(place, rate / first_rate) for place, rate in line_rates]
        for title, lines, unit in (
            ("Time", times, " s"),
            (f"Speed-up over {axis}={labels[0]}", gains, "\u00d7"),
        ):
            if values := [value for line in lines.values() for _, value in line]:
                yield Plot(title, axis, labels, lines, ticks(max(values)), unit)
