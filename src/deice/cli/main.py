"""The `deice` program: parse the arguments, run one command, and turn its end into an exit status."""

import argparse
import gc
import importlib
import pkgutil
import signal
import sys
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

from deice.cli import commands
from deice.version import __version__

INTERRUPTED = 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="deice",
        description="From a compiler crash to a small reproducer, in one command.",
        epilog="example: deice run -- g++ -O2 -c mesh.cpp",
    )
    parser.add_argument("--version", action="version", version=f"deice {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    names = (module.name for module in pkgutil.iter_modules(commands.__path__))
    for module in sorted(
        (importlib.import_module(f"{commands.__name__}.{name}") for name in names), key=lambda m: m.ORDER
    ):
        module.register(subparsers)
    return parser


def _interrupt(number: int, frame: FrameType | None) -> NoReturn:
    """Stop at once, even in the middle of outlining a large file: asyncio's own handler would wait for that."""
    signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    split = words.index("--") if "--" in words else len(words)
    parser = _parser()
    arguments, extra = parser.parse_known_args(words[:split])
    # Options may stand between a command's positional arguments, which argparse leaves over.
    if extra and (not hasattr(arguments, "paths") or any(word.startswith("-") for word in extra)):
        parser.error(f"unrecognized arguments: {' '.join(extra)} (a command to run goes after `--`)")
    if extra:
        arguments.paths += extra
    arguments.command = words[split + 1 :]

    from deice.model import DeiceError

    gc.set_threshold(200_000)  # Outlines are many small objects that die together.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _interrupt)
    try:
        return int(arguments.handler(arguments))
    except DeiceError as error:
        print(f"deice: {error}", file=sys.stderr)
        return error.status
    except KeyboardInterrupt:
        print("deice: interrupted; the best result so far is kept", file=sys.stderr)
        return INTERRUPTED


def reduce_main() -> int:
    """`deice-reduce`, for tools that take a reducer's path."""
    return main(["reduce", *sys.argv[1:]])
