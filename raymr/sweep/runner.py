"""`raymr sweep`: measuring every point of a config."""

import inspect
import json
import logging
import tempfile
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

from raymr.base.errors import RaymrError, RunError
from raymr.config.document import Value
from raymr.config.jobs import beside
from raymr.config.sweep import Point, read_sweep
from raymr.engine.session import connect
from raymr.engine.settings import Settings
from raymr.generate import KINDS
from raymr.io.results.target import lasting_place, save
from raymr.io.storage.files import modified_time
from raymr.io.storage.listing import expand_wildcards
from raymr.io.storage.place import Place
from raymr.reports.sweep import Record, sweep_page, sweep_table
from raymr.sweep import answers
from raymr.sweep.measuring import describe_machine, measure
from raymr.sweep.results import BAD, SweepResults
from raymr.terminal import show

log = logging.getLogger("raymr.sweep")

DEFAULT_ROWS = inspect.signature(KINDS["matrix"]).parameters["rows"].default


def sweep(
    config: Annotated[str, "a YAML file with `cases`"],
    *,
    output: Annotated[str | None, "the folder for results.json and report.html"] = None,
    overwrite: Annotated[bool, "measure every point again, instead of continuing"] = False,
    **settings: Annotated[Any, Settings],  # noqa: ANN401
) -> None:
    """Time a grid of jobs and settings, check each answer, and write JSON and an HTML report.

    Example: raymr sweep configs/workers.yaml -o results/workers
    """
    document = Value.load(config)
    # This is relative to the current folder, and the config's `output` to the config's.
    folder = lasting_place(output) if output else None
    with beside(config):
        plan = read_sweep(document)
        folder = folder or lasting_place(plan.output or "results")
        shared = plan.settings | settings
        names = [_point_id(point, shared, plan.repeats) for point in plan.points]
        results = SweepResults(folder / "results.json", names, overwrite)
        results.save()  # a folder that cannot be written should stop the sweep now
        spill_folder = Settings(**shared).spill_folder()
        with (
            tempfile.TemporaryDirectory(prefix="raymr-sweep-", dir=spill_folder) as scratch,
            connect(**shared),
        ):
            bench = Bench(Path(scratch), plan.repeats)
            for number, (name, point) in enumerate(zip(names, plan.points, strict=True), 1):
                if not results.is_done(name):
                    log.info(f"[{number}/{len(names)}] {point.case} {json.dumps(point.axes)}")
                    results.add({"id": name} | bench.measure_point(point))
    save(folder / "report.html", sweep_page(results.to_dict()))
    show(sweep_table(results.points))
    log.info(f"Wrote {(folder / 'results.json').name} and {(folder / 'report.html').name}.")
    if bad := sum(point["status"] in BAD for point in results.points):
        raise RunError(f"{bad} of {len(names)} points are wrong or failed.")


def _point_id(point: Point, settings: dict[str, object], repeats: int) -> str:
    """A point is measured again when anything that it depends on has changed."""
    given = [point.options[name] for name in point.inputs if name in point.options]
    paths = [path for value in given for path in (value if isinstance(value, list) else [value])]
    if not point.job.is_built_in:
        paths.append(inspect.getsourcefile(point.job.function))
    matches = [
        match
        for path in paths
        if isinstance(path, str)
        for match in expand_wildcards(Place.of(path))
    ]
    files = [state for match in matches for state in _file_states(match.place)]
    facts = [point.case, point.axes, point.question, settings | point.settings, repeats, files]
    return sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


def _file_states(place: Place) -> Iterator[tuple[str, int | None, int | None]]:
    info = place.info()
    if info.is_file:
        yield info.base_name, info.size, modified_time(info, place)
    else:
        yield from (state for name in place.children() for state in _file_states(place / name))


class Bench:
    """Holds the generated input, which consecutive points share, and the reference answers."""

    def __init__(self, scratch: Path, repeats: int) -> None:
        self.scratch = scratch
        self.repeats = repeats
        self.generated: dict[str, Path] = {}
        self.references: dict[str, answers.Digest | None] = {}

    def measure_point(self, point: Point) -> Record:
        record = {
            "case": point.case,
            "job": point.job.name,
            "axes": point.axes,
            "question": point.question,
            "settings": point.settings,
            **describe_machine(),
        }
        try:
            options = point.options | self._generate_inputs(point)
            with connect(**point.settings):
                measured = measure(point, options, self.repeats, self.scratch)
            if point.question not in self.references:
                size = measured["bytes_read"]
                rows = measured["answers"][0].rows
                with connect(engine="inline", partitions=None):
                    self.references[point.question] = answers.reference_digest(
                        point, options, size, rows
                    )
        except Exception as error:  # one point must not cost the others
            cause = (
                error.message.for_command_line() if isinstance(error, RaymrError) else str(error)
            )
            log.warning(f"Failed: {cause}")
            return record | {"status": "failed", "error": cause}
        return record | measured | {"reference": self.references[point.question]}

    def _generate_inputs(self, point: Point) -> dict[str, str]:
        if not point.generate:
            return {}
        recipes = [point.generate]
        if len(point.inputs) == 2:  # the right side has the left's shape, turned, and other cells
            recipes.append(_right_side(point.generate, "transpose" in point.options))
        paths = (str(self._generate(recipe)) for recipe in recipes)
        return dict(zip(point.inputs, paths, strict=True))

    def _generate(self, recipe: dict[str, Any]) -> Path:
        key = json.dumps(recipe, sort_keys=True)
        if key not in self.generated:
            options = dict(recipe)
            kind = options.pop("kind")
            path = self.scratch / f"{kind}-{len(self.generated)}{_suffix_for(recipe)}"
            KINDS[kind](str(path), **options)
            self.generated[key] = path
        return self.generated[key]


def _suffix_for(recipe: Mapping[str, object]) -> str:
    if recipe["kind"] != "matrix":
        return ".txt"
    return ".npy" if recipe.get("dense") else ".mtx"


def _right_side(left: dict[str, Any], transposed: bool) -> dict[str, Any]:
    rows = left.get("rows", DEFAULT_ROWS)
    turned = {} if transposed else {"rows": left.get("cols") or rows, "cols": rows}
    return left | turned | {"seed": left.get("seed", 0) + 1}
