"""`results.json`: a sweep's measured points, and the verdict on each one's answer."""

import json
from typing import Any

from raymr.base.errors import InputError
from raymr.io.results.target import save
from raymr.io.storage.place import Place
from raymr.sweep.answers import Digest
from raymr.sweep.measuring import machine

VERSION = 1
BAD = ("wrong", "failed")

Record = dict[str, Any]


class SweepResults:
    """Points that the config no longer has are kept apart, unless it starts `afresh`."""

    def __init__(self, place: Place, wanted: list[str], afresh: bool) -> None:
        self.place, self.wanted = place, wanted
        self.records = {record["id"]: record for record in _load(place)}
        if afresh:
            self.records.clear()

    @property
    def points(self) -> list[Record]:
        return [self.records[name] for name in self.wanted if name in self.records]

    def is_done(self, name: str) -> bool:
        return name in self.records and self.records[name]["status"] != "failed"

    def add(self, record: Record) -> None:
        self.records[record["id"]] = record
        _judge([p for p in self.points if p["question"] == record["question"] and "answers" in p])
        self.save()

    def save(self) -> None:
        save(self.place, json.dumps(self.to_dict(), indent=1))

    def to_dict(self) -> dict[str, Any]:
        others = [record for name, record in self.records.items() if name not in self.wanted]
        return {
            "format_version": VERSION,
            **machine(),
            "points": self.points,
            "other_points": others,
        }


def _load(place: Place) -> list[Record]:
    if not place.exists():
        return []
    try:
        stored = json.loads(place.read_bytes())
        if stored["format_version"] <= VERSION:
            return stored["points"] + stored["other_points"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{place.name} is not from a sweep. Choose another output.") from None
    raise InputError(f"{place.name} has format version {stored['format_version']}. Upgrade raymr.")


def _judge(points: list[Record]) -> None:
    """These points must agree. Without a reference, an answer stands if most runs gave it."""
    answers = [Digest(*answer) for point in points for answer in point["answers"]]
    known = next((Digest(*point["reference"]) for point in points if point["reference"]), None)
    common = next((a for a in answers if 2 * sum(map(a.agrees, answers)) > len(answers)), None)
    for point in points:
        right = known or common
        agrees = right and all(right.agrees(Digest(*answer)) for answer in point["answers"])
        point["status"] = "ok" if agrees else "wrong"
        point["checked_against"] = (
            "reference" if known else "other points" if points[1:] else "repeats"
        )
