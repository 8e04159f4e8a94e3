"""A sweep's config, as the list of its points."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from raymr.base.arguments import require_at_least
from raymr.config.document import Value
from raymr.config.jobs import JOB_SETTINGS, Job, by_name, read_option, read_options, read_settings
from raymr.engine.settings import Settings
from raymr.generate import KINDS
from raymr.options import INPUTS, Option, options_of

MAX_POINTS = 10_000
REPEATS = Option("repeats", int, 3, "timed runs of each point")
COUNT = Option("count", bool, False, "count the rows instead of writing them")

# The values that each option takes in turn.
Axes = dict[str, list[object]]


@dataclass(frozen=True)
class Point:
    case: str
    job: Job
    options: dict[str, object]
    generate: dict[str, Any]  # the generator's `kind` and options
    settings: dict[str, Any]
    count: bool
    axes: dict[str, object]  # the options in which the points of its case differ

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
    points = [point for number, case in enumerate(cases, 1) for point in _read_points(number, case)]
    output = fields["output"].text() if "output" in fields else None
    return Sweep(output, repeats, read_settings(fields.get("settings")), points)


def _read_points(number: int, case: Value) -> list[Point]:
    job = Job.named_in(case)
    allowed = JOB_SETTINGS | {"count": COUNT} | job.options
    fields = case.fields(["job", "name", "generate", "grid", "input", *allowed])
    if "input" in fields and "input" not in job.options:  # it serves for each of the job's inputs
        inputs = [name for name in job.options if name in INPUTS]
        if not inputs:
            fields["input"].fail(
                f"{job.name} has no parameter `input`. Use its own parameter's name."
            )
        fields |= dict.fromkeys(inputs, fields["input"])
    fixed = read_options(fields, allowed.values())
    grid = _read_axes(fields["grid"].fields(allowed), allowed) if "grid" in fields else {}
    generate = _read_generator_axes(fields["generate"]) if "generate" in fields else {}
    if math.prod(map(len, [*grid.values(), *generate.values()])) > MAX_POINTS:
        case.fail(f"this case has over {MAX_POINTS:,} points.")
    name = f"{number}. {fields['name'].text() if 'name' in fields else job.name}"
    varied = [key for axes in (generate, grid) for key, values in axes.items() if len(values) > 1]
    points = []
    for recipe, chosen in product(_combinations(generate), _combinations(grid)):
        given = fixed | chosen
        options = {key: value for key, value in given.items() if key in job.options}
        settings = {
            key: value for key, value in given.items() if key in JOB_SETTINGS.keys() - options
        }
        axes = {key: (recipe | chosen)[key] for key in varied}
        point = Point(name, job, options, recipe, settings, given.get("count", False), axes)
        _check_point(case, point)
        points.append(point)
    return points


def _check_point(case: Value, point: Point) -> None:
    if point.generate and (not point.inputs or point.options.keys() & point.inputs):
        case.fail("give either `generate` or an input, to a job that takes one.")
    options = dict(point.options)
    if point.generate:
        options |= dict.fromkeys(point.inputs, "generated")
    for name in point.job.required:
        if name not in options:
            case.fail(f"{name!r} is missing. Give it, or `generate`.")
    with case.blamed():
        Settings(**point.settings)
        if point.job.is_built_in:
            point.job.build(options)


def _combinations(axes: Axes) -> Iterator[dict[str, Any]]:
    for values in product(*axes.values()):
        yield dict(zip(axes, values, strict=True))


def _read_axes(fields: dict[str, Value], options: dict[str, Option]) -> Axes:
    return {
        name: [read_option(item, options[name]) for item in value.one_or_more()]
        for name, value in fields.items()
    }


def _read_generator_axes(value: Value) -> Axes:
    """With several kinds, only the options that all of them have are allowed."""
    kind = value.fields(None, required=["kind"])["kind"]
    names = [item.text() for item in kind.one_or_more()]
    if unknown := [name for name in names if name not in KINDS]:
        kind.fail(f"unknown kind {unknown[0]!r}. Known: {', '.join(KINDS)}.")
    first, *others = (by_name(options_of(KINDS[name])[1:]) for name in names)  # 0 is the output
    options = {
        name: option for name, option in first.items() if all(name in other for other in others)
    }
    options["kind"] = Option("kind", str, None, "")
    return _read_axes(value.fields(options), options)
