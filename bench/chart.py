"""Draw each workload's warm ratio to its fastest peer: `python -m bench.chart JSON OUT.svg`."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import matplotlib as mpl
from matplotlib.figure import Figure

from bench.contenders import TOOLS
from bench.report import TIMES, Results, warm_ratios
from bench.workloads import SUITES, WORKLOADS

WIN, LOSS, INK = "#2f6fb5", "#c8553d", "#444444"


def _bars(results: Results) -> Iterator[tuple[str, float]]:
    """Each label with its ratio. A suite has one, the geometric mean of its queries."""
    groups = {name: [name] for name, workload in WORKLOADS.items() if not workload.query}
    groups |= {title: list(suite.workloads) for title, suite in SUITES.items()}
    for title, names in groups.items():
        leads = {
            peer: geometric_mean(ratios.values())
            for peer in WORKLOADS[names[0]].peers
            if (ratios := warm_ratios(results, names, peer))
        }
        if leads:
            fastest = min(leads, key=leads.__getitem__)
            yield f"{title} vs {TOOLS[fastest].title}", leads[fastest]


def draw(results: Results, output: Path) -> None:
    bars = dict(_bars(results))
    leads = list(bars.values())
    figure = Figure(figsize=(7.5, 0.9 + 0.24 * len(bars)), layout="constrained")
    axes = figure.subplots()
    colours = [WIN if lead >= 1 else LOSS for lead in leads]
    drawn = axes.barh(list(bars), leads, height=0.62, color=colours)
    labels = [f"{lead:.1f}{TIMES}" for lead in leads]
    axes.bar_label(drawn, labels, padding=4, color=INK, backgroundcolor="white", zorder=0.8)
    axes.axvline(1, color=INK, linewidth=0.8, linestyle=":", zorder=0.5)
    axes.set_xticks([1], ["equal"])
    axes.set_xlim(0, 1.1 * max([1, *leads]))
    axes.set_title("Speed of raymr over the fastest peer, warm", loc="left", color=INK)
    axes.invert_yaxis()
    axes.tick_params(length=0, colors=INK)
    axes.spines[:].set_visible(False)
    # With a fixed salt and no date, equal results give an equal file.
    with mpl.rc_context({"svg.hashsalt": "raymr"}):
        figure.savefig(output, metadata={"Date": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m bench.chart", description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    draw(json.loads(options.json.read_text())["workloads"], options.output)
