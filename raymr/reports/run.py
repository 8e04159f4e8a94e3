"""The report on where one run's time went."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from raymr.base.errors import InputError
from raymr.engine.stats import Stats
from raymr.io.results.target import Target, lasting_place, save
from raymr.io.storage.place import Place
from raymr.records.user_code import HowCalled
from raymr.reports import render, ticks
from raymr.reports.causes import activity_name, likeliest_cause


def require_report_name(path: str) -> None:
    if not path.lower().endswith((".json", ".html")):
        raise InputError(f"A report is a .json or an .html file, not {path!r}.")


def check_report(path: str, overwrite: bool, inputs: Sequence[Place]) -> Place:
    require_report_name(path)
    place = lasting_place(path)
    is_earlier = place.info().is_file and _is_report(place.read_bytes())
    Target(place, is_file=True, overwrite=overwrite or is_earlier, inputs=list(inputs)).check()
    return place


def write_report(stats: Stats, path: str, overwrite: bool) -> None:
    place = check_report(path, overwrite, stats.inputs)
    facts = {"raymr_report": 1, "cause": likeliest_cause(stats), "plan": stats.plan.splitlines()}
    facts |= stats.to_dict() | {"functions": _how_functions_ran(stats)}
    is_html = path.lower().endswith(".html")
    save(place, _render_page(stats, facts) if is_html else json.dumps(facts, indent=1))


def _how_functions_ran(stats: Stats) -> list[dict[str, Any]]:
    """`in_python` gives each reason, with its number of records or keys if those were counted."""
    return [
        {
            "name": called.name,
            "as_columns": called.as_columns,
            "in_python": {called.obstacle: None} if called.obstacle else dict(called.in_python),
        }
        for called in stats.tally.findings(HowCalled)
    ]


def _is_report(content: bytes) -> bool:
    return content.startswith(b'{\n "raymr_report"') or b"<title>raymr run</title>" in content[:300]


def _render_page(stats: Stats, facts: dict[str, Any]) -> str:
    lanes = defaultdict(list)
    for number, stage in enumerate(facts["stages"]):
        stage["slowest"] = max((span["end"] - span["start"] for span in stage["spans"]), default=0)
        for span in stage["spans"]:
            lanes[span["actor"]].append(span | {"stage": number})
    setbacks = [span for lane in lanes.values() for span in lane if span["status"] != "done"]
    marks = [mark for mark in ticks(stats.seconds) if mark <= stats.seconds]
    return render(
        "run.html",
        run=facts,
        where=stats.where,
        lanes=dict(sorted(lanes.items(), key=lambda lane: (len(lane[0]), lane[0]))),
        setbacks=setbacks,
        marks=marks,
        activities={activity_name(name): seconds for name, seconds in stats.tally.seconds.items()},
    )
