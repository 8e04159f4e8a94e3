"""What each command does with its arguments. Each imports only what it needs."""

import logging
from dataclasses import dataclass
from typing import Annotated

from raymr import jobs
from raymr.cli.flags import Parser, parse
from raymr.terminal import others_off_stdout


def run(command: str, arguments: list[str]) -> None:
    if command in jobs.JOBS:
        run_job(command, arguments)
    else:
        {"run": run_config, "sweep": run_sweep, "generate": generate}[command](arguments)


def run_job(name: str, arguments: list[str]) -> None:
    from raymr.delivery import Delivery
    from raymr.engine.session import connect
    from raymr.engine.settings import Settings

    if name == "stream":
        from raymr.cli.hadoop import translate_arguments

        arguments = translate_arguments(arguments)
    job = jobs.load(name)
    options, delivery, settings = parse(name, arguments, job, Delivery, Settings)
    with others_off_stdout(), connect(**settings):
        Delivery(**delivery).deliver(job(**options))


def run_config(arguments: list[str]) -> None:
    from raymr.config.run import run

    (options,) = parse("run", arguments, run)
    with others_off_stdout():
        run(**options)


def run_sweep(arguments: list[str]) -> None:
    from raymr.progress import Progress, chosen_progress
    from raymr.sweep.runner import sweep

    # One line a point is enough. The jobs' own messages and progress would bury it.
    logging.getLogger("raymr").setLevel(logging.WARNING)
    logging.getLogger("raymr.sweep").setLevel(logging.INFO)
    chosen_progress.set(Progress)
    (options,) = parse("sweep", arguments, sweep)
    with others_off_stdout():
        sweep(**options)


@dataclass(frozen=True)
class Replacing:
    overwrite: Annotated[bool, "replace the file if it exists"] = False


def generate(arguments: list[str]) -> None:
    from raymr.generate import KINDS
    from raymr.io.results.target import Target, lasting_place

    example = "Example: raymr generate ints --rows 1e6 -o ints.txt"
    parser = Parser(prog="raymr generate", description="Write seeded test data.", epilog=example)
    parser.add_argument(
        "kind", choices=KINDS, help="`raymr generate KIND --help` lists its options"
    )
    kind = parser.parse_args(arguments[:1]).kind
    options, replacing = parse(f"generate {kind}", arguments[1:], KINDS[kind], Replacing)
    Target(lasting_place(options["output"]), True, Replacing(**replacing).overwrite).check()
    KINDS[kind](**options)
