"""A sweep's config, as the list of its points."""

import json
import math
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from raymr.base.arguments import require_at_least
from raymr.config.document import Value
from raymr.config.jobs import JOB_SETTINGS, Job, read, read_options, read_settings
from raymr.engine.settings import Settings
from raymr.generate import KINDS
from raymr.options import INPUTS, Option, options_of

MAX_POINTS = 10_000
REPEATS = Option("repeats", int, 3, "timed runs of each point")
COUNT = Option("count", bool, False, "count the rows instead of writing them")


@dataclass(frozen=True)
class Point:
    case: str
    job: Job
    options: dict[str, Any]
    generate: dict[str, Any]
    settings: dict[str, Any]
    count: bool
    axes: dict[str, Any]

    @property
    def question(self) -> str:
        """Points with the same question must give the same answer."""
        return json.dumps([self.job.name, self.options, self.generate, self.count], sort_keys=True)

    @property
    def inputs(self) -> list[str]:
        """The names of the options that take the job's input."""
        return [name for name in self.job.options if name in INPUTS] or self.job.required[:1]


class Sweep(NamedTuple):
    output: str | None
    repeats: int
    settings: dict[str, Any]
    points: list[Point]


def read_sweep(document: Value) -> Sweep:
    fields = document.fields(["output", "repeats", "settings", "cases"], required=["cases"])
    repeats = read_options(fields, [REPEATS]).get("repeats", REPEATS.default)
    with fields.get("repeats", document).blamed():
        require_at_least(1, repeats=repeats)
    cases = fields["cases"].items()
    points = [point for number, case in enumerate(cases, 1) for point in _points(number, case)]
    output = fields["output"].text() if "output" in fields else None
    return Sweep(output, repeats, read_settings(fields.get("settings")), points)


def _points(number: int, case: Value) -> list[Point]:
    job = Job.named_in(case)
    allowed = JOB_SETTINGS | {"count": COUNT} | job.options
    fields = case.fields(["job", "name", "generate", "grid", "input", *allowed])
    if "input" in fields and "input" not in job.options:  # it serves for each of the job's inputs
        if not (inputs := [name for name in job.options if name in INPUTS]):
            fields["input"].fail(
                f"{job.name} has no parameter `input`. Use its own parameter's name."
            )
        fields |= dict.fromkeys(inputs, fields["input"])
    fixed = read_options(fields, allowed.values())
    grid = _axes(fields["grid"].fields(allowed), allowed) if "grid" in fields else {}
    generate = _generator_axes(fields["generate"]) if "generate" in fields else {}
    if math.prod(map(len, [*grid.values(), *generate.values()])) > MAX_POINTS:
        case.fail(f"this case has over {MAX_POINTS:,} points.")
    name = f"{number}. {fields['name'].text() if 'name' in fields else job.name}"
    varied = [key for axes in (generate, grid) for key, values in axes.items() if len(values) > 1]
    points = []
    for made, chosen in _combinations(generate, grid):
        given = fixed | chosen
        options = {key: value for key, value in given.items() if key in job.options}
        settings = {
            key: value for key, value in given.items() if key in JOB_SETTINGS.keys() - options
        }
        axes = {key: (made | chosen)[key] for key in varied}
        points.append(Point(name, job, options, made, settings, given.get("count", False), axes))
        _check(case, points[-1])
    return points


def _check(case: Value, point: Point) -> None:
    if point.generate and (not point.inputs or point.options.keys() & point.inputs):
        case.fail("give either `generate` or an input, to a job that takes one.")
    options = point.options | dict.fromkeys(point.inputs if point.generate else (), "generated")
    for name in point.job.required:
        if name not in options:
            case.fail(f"{name!r} is missing. Give it, or `generate`.")
    with case.blamed():
        Settings(**point.settings)
        if point.job.is_built_in:
            point.job.build(options)


def _combinations(*groups: dict[str, list[Any]]) -> Any:
    for values in product(*(axis for group in groups for axis in group.values())):
        rest = iter(values)
        yield [{name: next(rest) for name in group} for group in groups]


def _axes(fields: dict[str, Value], options: dict[str, Option]) -> dict[str, list[Any]]:
    return {
        name: [read(item, options[name]) for item in (value.items() if value.is_list else [value])]
        for name, value in fields.items()
    }


def _generator_axes(value: Value) -> dict[str, list[Any]]:
    kind = value.fields(None, required=["kind"])["kind"]
    names = [item.text() for item in (kind.items() if kind.is_list else [kind])]
    if unknown := [name for name in names if name not in KINDS]:
        kind.fail(f"unknown kind {unknown[0]!r}. Known: {', '.join(KINDS)}.")
    first, *others = ({o.name: o for o in options_of(KINDS[name])[1:]} for name in names)
    options = {name: o for name, o in first.items() if all(name in other for other in others)}
    options["kind"] = Option("kind", str, None, "")
    return _axes(value.fields(options), options)
