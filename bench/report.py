"""Results as Markdown and as JSON."""

import json
import os
import platform
from collections.abc import Collection, Iterable, Iterator, Sequence
from importlib.metadata import distributions
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import psutil

from bench.contenders import TOOLS
from bench.race import VARIANTS
from bench.workloads import SUITES, WORKLOADS

FORMAT_VERSION = 1
COLUMNS = ("Workload", "Tool", "Warm", "Ratio", "Cold", "Ratio", "Peak", "Must reach", "Answer")
TIMES = "\N{MULTIPLICATION SIGN}"

Results = dict[str, dict[str, Any]]


def ratio(result: dict[str, Any], name: str, phase: str) -> float:
    """A contender's median time over raymr's."""
    entries = result["contenders"]
    return float(median(entries[name][phase]) / median(entries["raymr"][phase]))


def warm_ratios(results: Results, names: Collection[str], peer: str) -> dict[str, float]:
    """Each workload's ratio to the peer, or nothing unless the peer ran them all."""
    if all(name in results and peer in results[name]["contenders"] for name in names):
        return {name: ratio(results[name], peer, "warm") for name in names}
    return {}


def markdown(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))


def table(results: Results) -> str:
    return markdown(COLUMNS, (row for item in results.items() for row in _rows(*item)))


def _rows(workload: str, result: dict[str, Any]) -> Iterator[list[str]]:
    goals = {"warm": WORKLOADS[workload].must_reach, "cold": WORKLOADS[workload].cold_goals}
    for name, entry in result["contenders"].items():
        title = VARIANTS.get(name) or TOOLS[name].title
        times, verdicts = [], []
        for phase, goal in goals.items():
            if phase not in entry:
                times += ["", ""]
                continue
            lead = ratio(result, name, phase)
            times += [f"{median(entry[phase]):.2f} s", f"{lead:.2f}{TIMES}" * (name != "raymr")]
            if name in goal:
                verdict = "holds" if lead >= goal[name] else "MISSED"
                verdicts.append(f"{goal[name]:g}{TIMES} {phase}: {verdict}")
        peak = f"{entry['peak_bytes'] / 1e9:.2f} GB" if entry.get("peak_bytes") else ""
        answer = "equal" if entry["equal"] else "DIFFERS"
        yield [workload * (name == "raymr"), title, *times, peak, "; ".join(verdicts), answer]


def summaries(results: Results) -> Iterator[str]:
    """For each suite that ran whole, a line on each peer."""
    for title, suite in SUITES.items():
        for peer in suite.first.peers:
            ratios = warm_ratios(results, suite.workloads, peer)
            if not ratios:
                continue
            mean, worst = geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
            line = (
                f"{title} against {TOOLS[peer].title}: geometric mean {mean:.2f}{TIMES}, "
                f"worst {ratios[worst]:.2f}{TIMES} on {worst}."
            )
            if peer == suite.first.peers[0]:
                verdict = "holds" if mean >= suite.mean_must_reach else "MISSED"
                line += f" A mean of {suite.mean_must_reach:g}{TIMES}: {verdict}."
            yield line


def save(path: Path, workload: str, result: dict[str, Any]) -> None:
    """Replace this workload's result in the file, and keep the others."""
    results = json.loads(path.read_text())["workloads"] if path.exists() else {}
    results[workload] = result | {"machine": _machine()}
    ordered = {name: results[name] for name in WORKLOADS if name in results}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"format": FORMAT_VERSION, "workloads": ordered}, indent=1) + "\n")


def _machine() -> dict[str, Any]:
    packages = {tool.package for tool in TOOLS.values()} | {"numpy", "numba", "pyarrow"}
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "memory_bytes": psutil.virtual_memory().total,
        "python": platform.python_version(),
        "versions": {
            found.name: found.version for found in distributions() if found.name in packages
        },
    }
