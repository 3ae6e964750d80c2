"""What to do next about a failure. Words from the log reach a command only quoted, or if they are harmless."""

import re
import shlex

from deice.logs.text import first
from deice.logs.tools import command_in
from deice.model import Failure

_LOOKED_AT = 300_000
_BUILDS = (
    (r"^(?:\$ )?swift build|/\.build/", "swift build"),
    (r"could not compile `|^(?:\$ )?cargo |^Compiling [\w-]+ v\d", "cargo build"),
    (r"^ninja: |^FAILED: ", "ninja"),
    (r"^g?make(?:\[\d+\])?: ", "make"),
)
_BUNDLE = r"(?:diagnostic msg: |Preprocessed source stored into )(\S+\.(?:sh|out))\b"
_HARMLESS = re.compile(r"[\w@%+=:,./*-]+", re.A)


def _build(log: str) -> str:
    if build := next((command for pattern, command in _BUILDS if re.search(pattern, log, re.M)), None):
        return build
    for words in filter(None, map(command_in, re.findall(r"^(?!0\. ).* -.*", log, re.M)[:200])):
        if len(words) < 30 and all(map(_HARMLESS.fullmatch, words)):
            return " ".join(words)
    return "YOUR_BUILD_COMMAND"


def _not_a_bug(failure: Failure, build: str) -> str:
    if failure.kind == "resource":
        is_disk = re.search(r"space left|quota|SIGXFSZ", failure.message)
        return "free some disk space, and build again" if is_disk else "build with fewer jobs (-j1) or more memory"
    if failure.kind == "environment":
        if re.search(r"qemu|rosetta|hardware|Illegal instruction", failure.message):
            return "build on another machine, without an emulator, and with a compiler made for its CPU"
        return "check the compiler's installation, remove the build folder and caches, and build again"
    return f"fix the error; if you are sure that the code is valid: deice run --match {_pattern(failure)} -- {build}"


def _pattern(failure: Failure) -> str:
    """The longest run of plain words in the message."""
    return shlex.quote(max(re.findall(r"[\w ]+", failure.message) or ["error"], key=len).strip()[:60])


def next_step(failure: Failure, excerpt: str, log: str, path: str) -> str:
    """The command to run, or for a failure that is no bug, the thing to do."""
    log = log[:_LOOKED_AT]
    build = _build(log)
    if not failure.compiler_bug:
        return _not_a_bug(failure, build)
    if failure.kind == "rejects-valid":
        if failure.message not in re.findall(r"error: (.*)", log):  # It is only described, and does not always show.
            return f"deice run --runs 50 --match 'error' -- {build}"
        return f"deice run --match {_pattern(failure)} -- {build}"
    if failure.toolchain == "msvc":
        return "add /P to the failing cl command, and report the .i file that it writes with that command"
    if failure.toolchain == "xla" or re.search(r"^(?:\d+ )?HloModule ", log, re.M):
        option = " --wrong-result" if failure.kind == "wrong-code" else ""
        if "HloModule " in log:
            return f"save the HloModule as module.hlo, then: deice run{option} module.hlo"
        return f"run with XLA_FLAGS=--xla_dump_to=dump, then: deice run{option} dump/MODULE.before_optimizations.txt"
    if option := {"wrong-code": "--wrong-result", "hang": "--hang 60"}.get(failure.kind, ""):
        return f"deice run {option} -- {build}"
    if bundle := first(_BUNDLE, excerpt):
        return f"deice run --from {shlex.quote(bundle)}"
    is_whole = re.search(r"^\d+> \w", log, re.M) or ("Program arguments:" in excerpt and build.startswith("YOUR"))
    return f"deice run --from {shlex.quote(path)}" if is_whole and path != "-" else f"deice run -- {build}"
