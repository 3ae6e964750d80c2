"""What to do next about a failure. Words from the log reach a command only quoted, or if they are harmless."""

import re
import shlex
from typing import NamedTuple

from deice.logs.accounts import INTERMITTENT
from deice.logs.text import first
from deice.logs.tools import calls_in
from deice.model import Failure

_SOME_BUILD = "YOUR_BUILD_COMMAND"
_LOOKED_AT = 300_000
_BUILDS = (
    (r"^(?:\$ )?swift build|/\.build/", "swift build"),
    (r"clippy_lints|^(?:\$ )?cargo clippy", "cargo clippy"),
    (r"could not compile `|^(?:\$ )?cargo |^Compiling [\w-]+ v\d", "cargo build"),
    (r"^ninja: |^FAILED: ", "ninja"),
    (r"^g?make(?:\[\d+\])?: ", "make"),
)
_BUNDLE = r"(?:diagnostic msg: |Preprocessed source stored into )(\S+\.(?:sh|out))\b"
_HARMLESS = re.compile(r"[\w@%+=:,./*-]+", re.A)


class Build(NamedTuple):
    """What a whole log says of how to get its failures again."""

    command: str = _SOME_BUILD
    has_module: bool = False  # Of XLA.
    is_repl: bool = False
    quoted_error: str | None = None


def read_build(log: str) -> Build:
    log = log[:_LOOKED_AT]
    tools = (command for pattern, command in _BUILDS if re.search(pattern, log, re.M))
    calls = (call for call in calls_in(log) if len(call) < 30 and "-replay" not in call)
    harmless = (" ".join(call) for call in calls if all(map(_HARMLESS.fullmatch, call)))
    return Build(
        command=next(tools, None) or next(harmless, _SOME_BUILD),
        has_module=bool(re.search(r"^(?:\d+ )?HloModule ", log, re.M)),
        is_repl=bool(re.search(r"^1> \w", log, re.M)),
        quoted_error=first(r"' (\w[\w ]{20,})", log),  # Errors quote a name, and then say what is wrong with it.
    )


def _match(message: str) -> str:
    """The option that names an error by the longest run of plain words in its message."""
    return "--match " + shlex.quote(max(re.findall(r"[\w ]+", message) or ["error"], key=len).strip()[:60])


def _not_a_bug(failure: Failure, build: str) -> str:
    if failure.kind == "resource":
        if re.search(r"space left|quota|SIGXFSZ", failure.message):
            return "free some disk space, and build again"
        if failure.toolchain in ("xla", "triton"):
            return "use smaller shapes or blocks, or a device with more memory"
        return "build with fewer jobs (-j1) or more memory"
    if failure.kind == "environment":
        if re.search(r"qemu|rosetta|hardware|Illegal instruction", failure.message):
            return "build on another machine, without an emulator, and with a compiler made for its CPU"
        if failure.toolchain == "xla":
            return "check that the GPU's driver and CUDA libraries match the installed jaxlib"
        return "check the compiler's installation, remove the build folder and caches, and build again"
    if re.match(r"SIG[A-Z]+|crash$", failure.message):
        return f"debug that program; if it was running a compiler: deice run -- {build}"
    return f"fix the error; if you are sure that the code is valid: deice run {_match(failure.message)} -- {build}"


def next_step(failure: Failure, excerpt: str, build: Build, path: str) -> str:
    """The command to run, or for a failure that is no bug, the thing to do."""
    if not failure.compiler_bug:
        return _not_a_bug(failure, build.command)
    if failure.kind == "rejects-valid":
        if INTERMITTENT.search(failure.message):
            return f"deice run --runs 50 {_match(build.quoted_error or 'ERROR_TEXT')} -- {build.command}"
        return f"deice run {_match(failure.message)} -- {build.command}"
    if failure.toolchain == "rustc" and re.search("incremental compilation error|unstable fingerprints", excerpt):
        return "cargo clean, which gets past it; before that, for a report: deice run -- cargo build"
    if failure.toolchain == "msvc":
        return "add /P to the failing cl command, and report the .i file that it writes with that command"
    if build.has_module:
        return "save the HloModule as module.hlo, then: deice run module.hlo"
    if failure.toolchain == "xla":
        return "run with XLA_FLAGS=--xla_dump_to=dump, then: deice run dump/MODULE.before_optimizations.txt"
    if option := {"wrong-code": "--wrong-result", "hang": "--hang 60"}.get(failure.kind, ""):
        return f"deice run {option} -- {build.command}"
    if bundle := first(_BUNDLE, excerpt):
        return f"deice run --from {shlex.quote(bundle)}"
    is_whole = build.is_repl or ("Program arguments:" in excerpt and build.command == _SOME_BUILD)
    return f"deice run --from {shlex.quote(path)}" if is_whole and path != "-" else f"deice run -- {build.command}"
