"""`deice run` and `deice capture`."""

import argparse
from typing import Any

from deice.cli.arguments import Commands, add_command, add_out, add_stats

ORDER = 10


def register(commands: Commands) -> None:
    run = add_command(
        commands,
        "run",
        _run,
        "from a failing command to a small reproducer",
        "deice run -- g++ -O2 -c mesh.cpp",
        "%(prog)s [options] -- COMMAND...",
    )
    add_stats(run)
    capture = add_command(
        commands,
        "capture",
        _capture,
        "freeze a failing command as a case",
        "deice capture --out bug -- g++ -O2 -c mesh.cpp",
        "%(prog)s [options] -- COMMAND...",
    )
    for parser in (run, capture):
        add_out(parser)
        parser.add_argument("--match", metavar="REGEX", help="the failure is this ordinary diagnostic, not a crash")


def _capture_options(arguments: argparse.Namespace) -> dict[str, Any]:
    from deice.model import Check

    return {"out": arguments.out, "check": Check("match", arguments.match) if arguments.match else Check("crash")}


def _run(arguments: argparse.Namespace) -> int:
    from deice.cli.display import present
    from deice.journey.run import run

    return present(arguments, lambda options: run(arguments.command, options=options, **_capture_options(arguments)))


def _capture(arguments: argparse.Namespace) -> int:
    from deice.cli.display import present
    from deice.journey.capture import capture

    return present(
        arguments, lambda options: capture(arguments.command, options=options, **_capture_options(arguments))
    )
