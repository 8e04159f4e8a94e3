"""`raymr run`: a list of jobs."""

from dataclasses import replace
from typing import Annotated, Any, NamedTuple

from raymr.config.document import Value
from raymr.config.jobs import JOB_SETTINGS, Job, beside, read_options, read_settings
from raymr.delivery import Delivery
from raymr.engine.session import connect
from raymr.engine.settings import Settings
from raymr.io.results.target import lasting_place
from raymr.options import options_of


class Entry(NamedTuple):
    value: Value
    job: Job
    options: dict[str, object]
    delivery: Delivery
    settings: dict[str, Any]


def run(
    config: Annotated[str, "a YAML file with `jobs`, and perhaps `settings`"],
    *,
    overwrite: Annotated[bool, "let every job without a `mode` replace its earlier result"] = False,
    **settings: Annotated[Any, Settings],  # noqa: ANN401
) -> None:
    """Run a config's jobs in order, on one Ray. Settings given here override the file's.

    Example: raymr run configs/demo.yaml
    """
    fields = Value.load(config).fields(["settings", "jobs"], required=["jobs"])
    with beside(config):
        shared = read_settings(fields.get("settings"))
        entries = [_read_entry(value) for value in fields["jobs"].items()]
        _refuse_shared_outputs(entries)
        with connect(**shared | settings):
            for entry in entries:
                with entry.value.blamed(), connect(**entry.settings | settings):
                    delivery = entry.delivery
                    if overwrite and not delivery.mode:
                        delivery = replace(delivery, overwrite=True)
                    delivery.deliver(entry.job.build(entry.options))


def _refuse_shared_outputs(entries: list[Entry]) -> None:
    taken = set()
    for entry in entries:
        if output := entry.delivery.output:
            path = lasting_place(output).path
            if path in taken and not (entry.delivery.overwrite or entry.delivery.mode):
                entry.value.fail(f"an earlier job writes {output} too.")
            taken.add(path)


def _read_entry(value: Value) -> Entry:
    job = Job.named_in(value)
    delivery = [option for option in options_of(Delivery) if option.name not in job.options]
    known = ["job", *job.options, *(option.name for option in delivery), *JOB_SETTINGS]
    if job.name == "smooth" and "input" in value.fields(None):
        value.fail("smooth takes its input as `matrix`.")
    fields = value.fields(known, job.required)
    options = read_options(fields, job.options.values())
    asked = read_options(fields, delivery)
    settings = read_options(fields, JOB_SETTINGS.values())
    with value.blamed():
        Settings(**settings)
        entry = Entry(value, job, options, Delivery(**asked), settings)
        if job.is_built_in:  # building runs nothing
            entry.delivery.check(job.build(options))
    return entry
