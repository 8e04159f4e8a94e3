"""What each command does with its arguments."""

from raymr import jobs
from raymr.cli.flags import Parser, parse
from raymr.delivery import Delivery
from raymr.engine.session import connect
from raymr.engine.settings import Settings


def run(command: str, arguments: list[str]) -> None:
    if command in jobs.JOBS:
        run_job(command, arguments)
    else:
        generate(arguments)


def run_job(name: str, arguments: list[str]) -> None:
    job = jobs.load(name)
    options, delivery, settings = parse(name, arguments, job, Delivery, Settings)
    with connect(**settings):
        Delivery(**delivery).deliver(job(**options))


def generate(arguments: list[str]) -> None:
    from raymr.sweep.generate import KINDS

    example = "Example: raymr generate ints --rows 1e6 -o ints.txt"
    parser = Parser(prog="raymr generate", description="Write seeded test data.", epilog=example)
    parser.add_argument(
        "kind", choices=KINDS, help="`raymr generate KIND --help` lists its options"
    )
    kind = parser.parse_args(arguments[:1]).kind
    (options,) = parse(f"generate {kind}", arguments[1:], KINDS[kind])
    KINDS[kind](**options)
