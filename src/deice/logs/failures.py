"""From a log and an exit status to a `Failure`."""

import re
import signal

from deice.logs.diagnostics import read_diagnostics
from deice.logs.frames import read_frames
from deice.logs.identity import signed
from deice.model import Failure, Kind

_RESOURCE = re.compile(
    r"Killed \(program \w+\)|Killed signal terminated program \w+|unable to execute command: Killed"
    r"|out of memory(?: allocating.*)?$|virtual memory exhausted.*|std::bad_alloc$|No space left on device",
    re.M,
)
_GCC_ICE = re.compile(r"^(?!\s*\d+ \|).*?\binternal compiler error: (.*)", re.M)
_ASSERTION = re.compile(r"([^\s:]+:\d+): .*Assertion [`'](.*)' failed")
_UNREACHABLE = re.compile(r"(?:(.*)\n)?UNREACHABLE executed at (\S+:\d+)!")
_FATAL = re.compile(r"(?:fatal error: |LLVM ERROR: )((?<=LLVM ERROR: ).*|error in backend: .*)")
_CLANG_DIED = re.compile(r"command failed (?:with exit code (\d+)|due to signal)")
_SIGNAL_WORDS = {
    "Segmentation fault": "SIGSEGV",
    "Abort": "SIGABRT",
    "Illegal instruction": "SIGILL",
    "Bus error": "SIGBUS",
    "Floating point exception": "SIGFPE",
    "Trace/": "SIGTRAP",
}
_CRASH_SIGNALS = {number: number.name for number in signal.Signals if number.name in _SIGNAL_WORDS.values()}


def _first(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text, re.M)
    return match[1] if match else None


def _signal_named(text: str) -> str | None:
    return next((name for words, name in _SIGNAL_WORDS.items() if words in text), None)


def _signal_of(status: int) -> str | None:
    return {int(number): name for number, name in _CRASH_SIGNALS.items()}.get(-status if status < 0 else status - 128)


def _gcc(log: str) -> Failure | None:
    if not (match := _GCC_ICE.search(log)):
        return None
    message = match[1].strip()
    died = _signal_named(message)
    pass_name = _first(r"^during \w+ pass: (\S+)", log)
    location = _first(r"at (\S+:\d+)$", message)
    return Failure("gcc", "signal" if died else "ice", True, died or message, read_frames(log), pass_name, location)


def _llvm(log: str, status: int) -> Failure | None:
    kind: Kind
    location = None
    if match := _ASSERTION.search(log):
        kind, message, location = "assertion", match[2], match[1].split("/")[-1]
    elif match := _UNREACHABLE.search(log):
        kind, message, location = "assertion", match[1] or "UNREACHABLE executed", match[2].split("/")[-1]
    elif match := _FATAL.search(log):
        kind, message = "fatal-error", match[1]
    elif (match := _CLANG_DIED.search(log)) or "Stack dump:" in log:
        code = int(match[1]) if match and match[1] else status
        kind, message = "signal", _signal_of(code) or _signal_named(log) or "crash"
    else:
        return None
    passes = re.findall(r"^\d+\.\s+Running pass ['\"](.*?)['\"] on", log, re.M)
    toolchain = "clang" if "clang" in log else "llvm"
    return Failure(toolchain, kind, True, message.strip(), read_frames(log), passes[-1] if passes else None, location)


def read_failure(log: str, status: int = 1, toolchain: str = "unknown") -> Failure | None:
    """The failure that a run shows, or None if it passed. `toolchain` is used where the log names none."""
    if status == 0:
        return None
    # A killed compiler's driver prints the same banner as a crashed one's, so kills are looked for first.
    if (match := _RESOURCE.search(log)) or status in (-signal.SIGKILL, 128 + signal.SIGKILL):
        return Failure(toolchain, "resource", False, match[0] if match else "killed, probably for lack of memory")
    if failure := _gcc(log) or _llvm(log, status):
        return signed(failure)
    if died := _signal_of(status):
        return signed(Failure(toolchain, "signal", True, died, read_frames(log)))
    errors = read_diagnostics(log)
    return Failure(toolchain, "user-error", False, errors[0].message if errors else f"exit status {status}")
