"""`results.json`: a sweep's measured points, and the verdict on each one's answer."""

import json

from raymr.base.errors import InputError
from raymr.io.results.target import save
from raymr.io.storage.place import Place
from raymr.reports.sweep import Record
from raymr.sweep.answers import Digest
from raymr.sweep.measuring import describe_machine

VERSION = 1
BAD = ("wrong", "failed")


class SweepResults:
    """Points that the config no longer has are kept apart, unless it starts `afresh`."""

    def __init__(self, place: Place, wanted: list[str], afresh: bool) -> None:
        self.place = place
        self.wanted = wanted
        self.records = {record["id"]: record for record in _load_records(place)}
        if afresh:
            self.records.clear()

    @property
    def points(self) -> list[Record]:
        return [self.records[name] for name in self.wanted if name in self.records]

    def is_done(self, name: str) -> bool:
        return name in self.records and self.records[name]["status"] != "failed"

    def add(self, record: Record) -> None:
        self.records[record["id"]] = record
        measured = (point for point in self.points if "answers" in point)
        _judge([point for point in measured if point["question"] == record["question"]])
        self.save()

    def save(self) -> None:
        save(self.place, json.dumps(self.to_dict(), indent=1))

    def to_dict(self) -> dict[str, object]:
        others = [record for name, record in self.records.items() if name not in self.wanted]
        return {
            "format_version": VERSION,
            **describe_machine(),
            "points": self.points,
            "other_points": others,
        }


def _load_records(place: Place) -> list[Record]:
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
    right = known or _majority(answers)
    if known:
        basis = "reference"
    elif len(points) > 1:
        basis = "other points"
    else:
        basis = "repeats"
    for point in points:
        agrees = right and all(right.agrees(Digest(*answer)) for answer in point["answers"])
        point["status"] = "ok" if agrees else "wrong"
        point["checked_against"] = basis


def _majority(answers: list[Digest]) -> Digest | None:
    for answer in answers:
        if 2 * sum(map(answer.agrees, answers)) > len(answers):
            return answer
    return None
