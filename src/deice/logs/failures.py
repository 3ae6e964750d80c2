"""From a log and an exit status to a `Failure`."""

import re

from deice.logs.causes import cause_of
from deice.logs.diagnostics import read_diagnostics
from deice.logs.frames import read_frames
from deice.logs.identity import NO_MESSAGE, signed
from deice.logs.phrases import Role
from deice.logs.reports import Report, read_reports
from deice.logs.text import first, plain
from deice.logs.tools import toolchain_in
from deice.model import Failure

NOT_BUGS = ("user-error", "resource", "environment")
_LONGEST_MESSAGE = 500
_SIGNAL_NUMBERS = {4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}
_STOPPED_FROM_OUTSIDE = {9: "SIGKILL", 15: "SIGTERM", 24: "SIGXCPU", 25: "SIGXFSZ"}
_SIGNAL_WORDS = {
    "SIGSEGV": (
        "Segmentation fault",
        "ACCESS_VIOLATION",
        "0xC0000005",
        "0xc0000005",
        "-1073741819",
        "overflowed its stack",
        "EXC_BAD_ACCESS",
        "SEGV",
        "egment",
        "Speicherzugriff",
        "сегмент",
        "段错误",
    ),
    "SIGABRT": ("Abort",),
    "SIGILL": ("Illegal instruction",),
    "SIGBUS": ("Bus error", "signal 10"),
    "SIGFPE": ("Floating point exception",),
    "SIGTRAP": ("Trace/",),
}
_PASS = re.compile(r"""unning pass (?:#\d+ SIL\w+ )?['"](.{,200}?)['"](?: on|\.?$)""", re.M)
_NOT_A_PASS = re.compile(r"Pass ?Manager|PassAdaptor|[Vv]erif|^(?:function|cgscc|module|loop(?:-mssa)?|devirt)\b[<(]")
_ADDRESS = re.compile(r"\b0x(?!0*[0-9a-fA-F]{1,3}\b|[cC]0000)[0-9a-fA-F]{6,}\b")


def _signal_of(status: int) -> str | None:
    return (_SIGNAL_NUMBERS | _STOPPED_FROM_OUTSIDE).get(-status if status < 0 else status - 128)


def _signal_said(text: str) -> str | None:
    for name, phrases in _SIGNAL_WORDS.items():
        if name in text or any(phrase in text for phrase in phrases):
            return name
    if match := re.search(r"[Ss]ignal:? (\d{1,2})\b|(?:code|Error)[ =](1\d\d)\b", text):
        return _signal_of(-int(match[1]) if match[1] else int(match[2]))
    return None


def _signal_in(report: Report, text: str, status: int) -> str | None:
    at = text.find("*** Signal ")  # Swift's own backtracer
    lines = [sighting.message for sighting in report.sightings] + [text[at : at + 20] if at >= 0 else ""]
    return next(filter(None, map(_signal_said, lines)), None) or _signal_of(status)


def _pass_in(text: str) -> str | None:
    names = [name for name in _PASS.findall(text) if not _NOT_A_PASS.search(name)]
    return re.sub(r"<.*", "", names[-1]) if names else first(r"\[`(\w+)` on '", text)  # MLIR's form


def failure_of(report: Report, status: int = 1, toolchain: str = "unknown") -> Failure:
    """The failure that one report describes."""
    cause, text = cause_of(report), report.text
    named = toolchain_in(report)
    if named == "spirv-val" and toolchain in ("spirv", "spirv-opt") and not (cause.pass_ or report.having(Role.ECHO)):
        return Failure(toolchain, "user-error", False, cause.message)  # spirv-opt checks its input.
    is_writers = named == "spirv-val" and report.having(Role.ECHO)  # deice has checked what this toolchain wrote.
    toolchain = toolchain if toolchain != "unknown" and (is_writers or named in (None, "llvm")) else named or "unknown"
    chief = report.chief.phrase
    if chief.role is Role.ECHO and chief.kind in ("verifier", "fatal-error") and not cause.location:
        # Only the stack dump hints at the kind, and it is not so if the compiler died of a bad pointer there.
        cause.kind = "signal" if _signal_in(report, text, status) == "SIGSEGV" else cause.kind
        cause.message = NO_MESSAGE
    if cause.kind == "signal":
        died = _signal_in(report, text, status)
        if died in _STOPPED_FROM_OUTSIDE.values():
            return Failure(toolchain, "resource", False, f"stopped from outside by {died}")
        if not cause.message.startswith(("'", "SIG")):
            cause.message = died or NO_MESSAGE
    message = _ADDRESS.sub("0x?", cause.message)[:_LONGEST_MESSAGE]
    if cause.kind in NOT_BUGS:
        return Failure(toolchain, cause.kind, False, message)
    failure = Failure(
        toolchain, cause.kind, True, message, read_frames(text), cause.pass_ or _pass_in(text), cause.location
    )
    return failure if cause.is_cut else signed(failure, cause.detail)


def read_failure(log: str, status: int = 1, toolchain: str = "unknown") -> Failure | None:
    """The failure that a run shows, or None if it passed. `toolchain` is used where the log names none."""
    if status == 0:
        return None
    log, died = plain(log), _signal_of(status)
    if died in _STOPPED_FROM_OUTSIDE.values():
        reason = "killed, probably for lack of memory" if died == "SIGKILL" else f"stopped from outside by {died}"
        return Failure(toolchain, "resource", False, reason)
    if reports := read_reports(log):
        # Whatever else a starved compiler says cannot be trusted.
        starved = (report for report in reports if report.chief.phrase.kind == "resource")
        return failure_of(next(starved, reports[0]), status, toolchain)
    if died:
        return signed(Failure(toolchain, "signal", True, died, read_frames(log)))
    errors = read_diagnostics(log, most=1)
    return Failure(toolchain, "user-error", False, errors[0].message if errors else f"exit status {status}")
