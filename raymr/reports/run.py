"""`--report`: where one run's time went."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from raymr.base.errors import InputError
from raymr.engine.stats import Stats
from raymr.io.results.target import Target, lasting_place, save
from raymr.io.storage.place import Place
from raymr.reports import render, ticks
from raymr.reports.causes import activity_name, likeliest_cause


def require_report_name(path: str) -> None:
    if not path.lower().endswith((".json", ".html")):
        raise InputError(f"A report is a .json or an .html file, not {path!r}.")


def check_report(path: str, overwrite: bool, inputs: Sequence[Place]) -> Place:
    require_report_name(path)
    place = lasting_place(path)
    is_earlier = place.info().is_file and _is_report(place.read_bytes())
    Target(place, True, overwrite or is_earlier, list(inputs)).check()
    return place


def write_report(stats: Stats, path: str, overwrite: bool) -> None:
    save(
        check_report(path, overwrite, stats.inputs), _report(stats, path.lower().endswith(".html"))
    )


def _is_report(content: bytes) -> bool:
    return content.startswith(b'{\n "raymr_report"') or b"<title>raymr run</title>" in content[:300]


def _report(stats: Stats, as_html: bool) -> str:
    facts: dict[str, Any] = {"raymr_report": 1, "cause": likeliest_cause(stats)}
    facts |= {"plan": stats.plan.splitlines()} | stats.to_dict()
    if not as_html:
        return json.dumps(facts, indent=1)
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
        lanes=dict(sorted(lanes.items(), key=lambda lane: (len(lane[0]), lane[0]))),
        setbacks=setbacks,
        marks=marks,
        activities={activity_name(name): own for name, own in stats.tally.seconds.items()},
    )
