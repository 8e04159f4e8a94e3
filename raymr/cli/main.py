"""The entry point: picking the command, and turning failures into messages and exit statuses."""

import argparse
import gc
import sys
from contextvars import copy_context

import raymr
from raymr.base.errors import RaymrError
from raymr.base.secrets import without_secrets
from raymr.cli.signals import stop_on_signals
from raymr.jobs import JOBS
from raymr.terminal import printable

COMMANDS = JOBS | {
    "run": "run the jobs that a YAML file lists",
    "sweep": "time a grid of jobs and settings, check the answers, and write a report",
    "generate": "write seeded test data",
}
# Exit statuses. A reader such as `head` closes the pipe on purpose, so that is no failure.
INTERRUPTED = 130
PIPE_CLOSED = 0


def main() -> None:
    stop_on_signals()
    # Looking for cycles among numba's modules, as they load and at exit, is a third of a small run.
    gc.set_threshold(200_000, 50, 100)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Returns the exit status. The command's way of showing progress ends with it."""
    return copy_context().run(_run, arguments)


def _run(arguments: list[str]) -> int:
    command = _command_parser().parse_args(list(map(without_secrets, arguments[:1]))).command
    try:
        from raymr.cli import commands, console

        with console.logging_to_stderr():
            commands.run(command, arguments[1:])
    except RaymrError as error:
        print(f"raymr: {printable(error.message.for_command_line())}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("raymr: stopped.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    return 0


def _command_parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:14}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="raymr",
        usage="raymr COMMAND [OPTION...]",
        description=f"{raymr.__doc__}\n\ncommands:\n{listing}",
        epilog="Example: raymr topk words.txt -k 3\nFor a command's options: raymr COMMAND --help",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=f"raymr {raymr.__version__}")
    return parser
