"""`--report`: where one run's time went."""

import json
import statistics
from collections import defaultdict
from typing import Any

from raymr.engine.stats import Stats
from raymr.reports import render, ticks


def is_report(content: bytes) -> bool:
    return content.startswith(b'{\n "raymr_report"') or b"<title>raymr run</title>" in content[:300]


def run_report(stats: Stats, plan: str, as_html: bool) -> str:
    facts: dict[str, Any] = {"raymr_report": 1, "plan": plan.splitlines()} | stats.to_dict()
    if not as_html:
        return json.dumps(facts, indent=1)
    lanes = defaultdict(list)
    for number, stage in enumerate(facts["stages"]):
        stage["slowest"] = max((span["end"] - span["start"] for span in stage["spans"]), default=0)
        if sizes := stage["partition_bytes"]:
            stage["skew"] = max(sizes) / max(statistics.fmean(sizes), 1)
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
    )
