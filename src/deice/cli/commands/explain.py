"""`deice explain`."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from deice.cli.arguments import Commands, add_command

if TYPE_CHECKING:
    from deice.journey.explain import Explanation

ORDER = 25
_SHOWN_FRAMES = 3
_VERDICTS = {
    "assertion": "an assertion failed",
    "signal": "it crashed",
    "ice": "an internal error",
    "verifier": "the code that was generated is invalid",
    "fatal-error": "it gave up with a fatal error",
    "rejects-valid": "it rejects code that seems valid",
    "wrong-code": "the compiled code gives a wrong result",
    "hang": "it does not finish",
    "user-error": "an error in the code or the command",
    "resource": "it was killed, or ran out of memory or disk",
    "environment": "the machine or the build's state is at fault",
}


def register(commands: Commands) -> None:
    summary = "read logs: is this a compiler bug, and which one?"
    parser = add_command(commands, "explain", _explain, summary, "make 2>&1 | deice explain -")
    parser.add_argument("paths", metavar="LOG", nargs="+", help="a log file, or - for standard input")


def _explain(arguments: argparse.Namespace) -> int:
    from deice.cli.display import print_json
    from deice.cli.progress import printable
    from deice.journey.explain import explain, group_by_bug
    from deice.model import NothingToDo

    paths = list(dict.fromkeys(arguments.paths + arguments.command))
    found = explain(paths)
    if arguments.json:
        print_json([_as_json(explanation) for explanation in found])
    else:
        blocks = ["\n".join(_lines(group, len(paths) > 1)) for group in group_by_bug(found)]
        silent = [path for path in paths if path not in {explanation.log for explanation in found}]
        if found:
            print(printable("\n\n".join(blocks + [f"No failure found in {_text(path)}." for path in silent])))
    if not found:
        raise NothingToDo("no failure found; to look for one in a build, use `deice run -- COMMAND`")
    return 0 if any(explanation.failure.compiler_bug for explanation in found) else NothingToDo.status


def _text(path: str) -> str:
    """A file's name need not be valid UTF-8."""
    return path.encode(errors="replace").decode()


def _as_json(explanation: "Explanation") -> dict[str, object]:
    import msgspec

    return {
        **msgspec.to_builtins(explanation.failure),
        "log": _text(explanation.log),
        "count": explanation.count,
        "phase": explanation.phase,
        "origin": explanation.origin,
        "report_to": explanation.upstream.url if explanation.upstream else None,
        "next": _text(explanation.next_step),
        "notes": explanation.notes,
    }


def _lines(group: list["Explanation"], name_logs: bool) -> Iterator[str]:
    one = max(group, key=lambda explanation: len(explanation.failure.frames))
    failure, origin = one.failure, one.origin
    tool = "" if failure.toolchain == "unknown" else f" in {failure.toolchain}"
    verdict = f"Compiler bug{tool}" if failure.compiler_bug else "Not a compiler bug"
    yield f"{verdict}: {_VERDICTS[failure.kind]}."
    package = " ".join(filter(None, [origin.package, origin.version]))
    place = ":".join(str(part) for part in (origin.file, origin.line) if part)
    count = sum(explanation.count for explanation in group)
    facts = [
        ("Message", failure.message + (f" ({at})" if (at := failure.location) and at not in failure.message else "")),
        ("Phase", ", ".join(filter(None, [one.phase, failure.pass_]))),
        ("Frames", ", ".join(failure.frames[:_SHOWN_FRAMES])),
        ("Your code", " ".join(filter(None, [place, package and f"(package {package})"]))),
        ("Signature", failure.signature or ("none: too little evidence to match it" if failure.compiler_bug else "")),
        ("Seen", f"{count} times" if count > 1 else ""),
        ("Logs", ", ".join(explanation.log for explanation in group) if name_logs else ""),
        *(("Note", note) for note in one.notes),
        ("Report to", one.upstream.url if one.upstream else ""),
        ("Next", one.next_step),
    ]
    yield from (f"  {label + ':':11}{_text(text)}" for label, text in facts if text)
