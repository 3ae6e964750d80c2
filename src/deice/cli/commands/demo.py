"""`deice demo`."""

import argparse

from deice.cli.arguments import Commands, add_command, add_out, add_stats

ORDER = 20


def register(commands: Commands) -> None:
    parser = add_command(commands, "demo", _demo, "the whole journey on a bundled example", "deice demo")
    add_out(parser)
    add_stats(parser)


def _demo(arguments: argparse.Namespace) -> int:
    from deice.cli.display import present
    from deice.journey.demo import demo

    return present(arguments, lambda options: demo(arguments.out, options=options))
