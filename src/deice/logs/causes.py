"""What went wrong, for the phrases that keep part of it on other lines."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from deice.logs.reports import Report, Sighting
from deice.logs.text import LONGEST_LINE, base_name, first, lines_after, lines_before, squeezed
from deice.model import Kind

_PROGRESS = re.compile(r"\[ *\d+(?:/\d+|%)\] ")  # Of another job in a parallel build.
_GCC_SIGNALS = r"Segmentation fault|Abort|Bus error|Floating point|.*(?:egment|Speicherzugriff|сегмент|段错误)"


@dataclass
class Cause:
    """`detail` tells apart the bugs that share a message."""

    kind: Kind
    message: str
    location: str | None = None
    pass_: str | None = None
    detail: str = ""
    is_cut: bool = False  # The start of a message may be that of many.


def _next_line(report: Report, seen: Sighting, skip: str = "$") -> str:
    lines = map(squeezed, lines_after(report.log, seen.end, 8))
    return next((line for line in lines if line and not re.match(skip, line) and not _PROGRESS.match(line)), "")


def _last_before(report: Report, seen: Sighting, words: str) -> str:
    """The text from the last `words` on. Templates' names or a function's dump may put them far above."""
    at = report.log.rfind(words, report.floor, seen.start)
    return report.log[at : min(at + LONGEST_LINE, seen.start)] if at >= 0 else ""


def _assertion(cause: Cause, report: Report, seen: Sighting) -> None:
    is_wrapped = not seen.head.strip() and seen.phrase.needle == "Assertion "
    head = " ".join(lines_before(report.log, seen.start, 3))[:1000] if is_wrapped else seen.head
    cause.location = cause.location or first(r"(?<![\w.+-])([\w.+-]+\.\w+:\d+)[:\]]", head)
    if seen.phrase.needle == "Assertion `":  # A terminal has wrapped the line, or the log ends in it.
        rest = first(r"\A([^\n]*(?:\n[^\n]*){,2}?)' failed", "\n".join(lines_after(report.log, seen.end, 3)))
        cause.message, cause.is_cut = cause.message + (rest or "").replace("\n", ""), rest is None
    if seen.phrase.needle == "Non-OK-status: " and "tatus: " not in cause.message:
        cause.detail = re.sub(r"[\d.]+", "", _next_line(report, seen))[:60]
    if seen.phrase.needle == "Check failed: ":  # The values that were compared belong to the input.
        cause.message = re.sub(r" \([^()]* vs\. .*", "", cause.message)
    if seen.phrase.toolchain == "xla" or seen.phrase.needle == "Check failed: ":
        condition = _condition(cause.message)
        cause.message, cause.detail = condition, " ".join(re.findall(r"\b[A-Z_]{7,}(?=:)", cause.message))


def _assertion_frame(cause: Cause, report: Report, seen: Sighting) -> None:
    """A debugger shows the assertion as the arguments of a frame."""
    if match := re.search(
        r'file=[^"]*"([^"]*)",\s+line=(?:line@entry=)?(\d+)', report.log[seen.start : seen.end + LONGEST_LINE]
    ):
        cause.location = f"{base_name(match[1])}:{match[2]}"
    cause.message = cause.message.replace('\\"', '"')


def _assertion_box(cause: Cause, report: Report, seen: Sighting) -> None:
    """The form of Windows' C library."""
    text = "\n".join(lines_after(report.log, seen.end, 8))
    cause.message = first(r"^Expression: (.*\S)", text) or cause.message
    if match := re.search(r"^File: (.*?)(?:, |\n)Line:? (\d+)", text, re.M):
        cause.location = f"{base_name(match[1])}:{match[2]}"


def _condition(text: str) -> str:
    """The C++ expression at the start of a failed check, without the words and values that follow it."""
    depth = 0
    for gap in re.finditer(r"[(\[]|[)\]]|(?<=[\w)\]\"]) (?=[\w\"%(:])(?!is OK)", text):
        depth += (gap[0] in "([") - (gap[0] in ")]")
        if gap[0] == " " and depth == 0:
            condition = text[: gap.start()]
            if condition.endswith(" is"):
                continue
            is_bare = re.fullmatch(r"false|0|[\w.:>-]*(?:ok\(\)| is OK)|.*OkStatus\(\).*", condition)
            return text if is_bare else condition
    return text


def _unreachable(cause: Cause, report: Report, seen: Sighting) -> None:
    said = squeezed("".join(lines_before(report.log, seen.start, 1)))
    is_message = said and len(said) < 200 and not re.search(r"[%=]|^[\[$#^(]|\s-\w|:\d+|generated\.$", said)
    cause.message = said if is_message else "UNREACHABLE executed"


def _broken_ir(cause: Cause, report: Report, seen: Sighting) -> None:
    """The verifier prints the rule, and then the values that break it."""
    cause.pass_ = first(r'after pass "(.*?)"', cause.message)
    for line in map(squeezed, lines_before(report.log, seen.start, 40)):
        is_value = re.search(r"[%@=]|!\d|^(?:in function|label|ptr|ret|br|i\d+|<unknown>|error:|note:)(?:\W|$)", line)
        if line.count(" ") >= 2 and not is_value and re.match(r"[A-Za-z!#']", line):
            cause.message = line
            return


def _broken_machine_code(cause: Cause, report: Report, seen: Sighting) -> None:
    cause.pass_ = first(r"# After (.*\S)", _last_before(report, seen, "# After "))


def _broken_spirv(cause: Cause, report: Report, seen: Sighting) -> None:
    cause.detail = first(r"^(?:%\S+ = )?(OpExtInst \S+ \S+ \w+|Op\w+)", _next_line(report, seen)) or ""
    cause.detail = re.sub(r" %\S+", "", cause.detail)
    cause.pass_ = first(r"Validation failed after pass (\S+)", report.text[:5000])


def _gcc(cause: Cause, report: Report, seen: Sighting) -> None:
    if re.search(r"\bin \S*$|\bin \S+, (?:at? ?\S*)?$", cause.message) and not re.search(r":\d+$", cause.message):
        whole = seen.rest["message"] + _next_line(report, seen)  # A terminal has wrapped the line.
        whole = re.sub(r", ?at ?", ", at ", whole)
        cause.message = whole if re.search(r", at \S+:\d+$", whole) else cause.message
    cause.location = first(r"([\w.-]+\.(?:cc?|h|md|def):\d+)$", cause.message)
    cause.is_cut = bool(re.fullmatch(r"in ?\S*(?: at?\b ?\S*)?", cause.message)) and not cause.location
    cause.pass_ = first(r"\A pass: (\S+)$", _last_before(report, seen, " pass: "))
    error = _last_before(report, seen, "error: ").removeprefix("error: ")
    said, _, dump = error.partition("\n")
    if re.match(r"['‘]?verify_\w+['’]? failed", cause.message):
        cause.kind, cause.detail = "verifier", said
    elif re.search(r"\binsn\b|spill", said):
        cause.detail = " ".join(_rtl_codes(dump))
    elif cause.message.startswith("Illegal instruction"):  # GCC has no traps: it, or GMP, is built for another CPU.
        cause.kind = "environment"
    elif re.match(_GCC_SIGNALS, cause.message):
        cause.kind = "signal"
    elif "(program " in cause.message:  # Any other signal came from outside, in whatever language it is named.
        cause.kind = "resource"


def _rtl_codes(insn: str) -> list[str]:
    return [code + mode for code, mode in re.findall(r"\(([a-z_]+)(?:/\w)*(:\w+)?(?= )", insn)[1:5]]


def _rust_panic(cause: Cause, report: Report, seen: Sighting) -> None:
    said = "\n".join([seen.rest[0], *lines_after(report.log, seen.end, 6)])
    if old := re.match(r"'(.*?)', (\S+?):(\d+)", said, re.S):
        message, path, line = old.groups()
    elif new := re.match(r"(.+?):(\d+):\d+:\s*(.*)", said):
        path, line, message = new.groups()
    else:
        return
    cause.message, cause.location = squeezed(message.partition("\n")[0]), f"{base_name(path)}:{line}"
    cause.detail = "" if cause.message.startswith("Box<") else _rust_source(path)
    if cause.message.startswith("Box<"):  # The compiler's own diagnostic has the real message.
        for other in report.sightings:
            if other.phrase.needle == "internal compiler error" and other.message != "unexpected panic":
                cause.message = other.message
                _rust_bug(cause, report, other)
                return
    is_compiler = re.search(r"rustc_|clippy|rustdoc", path) or re.search(r"thread '(?:rustc|.*cgu)", seen.head)
    if not is_compiler and not any(other.phrase.toolchain == "rustc" for other in report.sightings if other != seen):
        cause.kind = "user-error"


def _rust_source(path: str) -> str:
    """A file of rustc, from its crate on; nothing for the standard library, whose panics are everyone's."""
    path = path.replace("\\", "/")
    return first(r"((?:rustc_|clippy_|rustdoc)[\w/]*\.rs)$", path) or ""


def _rust_bug(cause: Cause, report: Report, seen: Sighting) -> None:
    if match := re.match(r"(\S+\.rs):(\d+)(?::\d+)?: (.*)", cause.message):
        cause.message, cause.location, cause.detail = (
            match[3],
            f"{base_name(match[1])}:{match[2]}",
            _rust_source(match[1]),
        )


def _msvc(cause: Cause, report: Report, seen: Sighting) -> None:
    if match := re.search(r"\([^'\"“\n(]{,30}['\"“]([^'\"”\n]+\.c(?:pp)?)['\"”][^\d\n]{,12}(\d+)", report.text[:3000]):
        cause.location = f"{base_name(match[1])}:{match[2]}"


def _nvcc_stage(cause: Cause, report: Report, seen: Sighting) -> None:
    cause.message = f"{seen.head.split()[-1]} {cause.message}"


def _edg(cause: Cause, report: Report, seen: Sighting) -> None:
    cause.message = cause.message.removeprefix(": ")
    if match := re.search(r'([\w.]+)", line (\d+)|([\w.]+), line (\d+)', cause.message):
        cause.location = ":".join(filter(None, match.groups()))


def _said_below(cause: Cause, report: Report, seen: Sighting) -> None:
    skip = r"\*\*\*|\| \*\*\*|module '.*' with|Please submit|Stack dump|#?\d+[. ]"
    cause.message = re.sub(r"^\| |^<unknown>:0: note: ", "", _next_line(report, seen, skip)) or cause.message
    if rule := first(r"^SIL verification failed: (.*)", cause.message):
        cause.kind, cause.message, cause.location = "verifier", rule, None


def _dxil(cause: Cause, report: Report, seen: Sighting) -> None:
    """The validator also finds mistakes in the source, and then it gives their place."""
    said = _next_line(report, seen)
    cause.kind = (
        "user-error" if re.search(r":\d+:\d+:? error: |uninitialized|[Rr]oot [Ss]ignature", said) else "verifier"
    )
    cause.message = re.sub(r"^.*?error: ", "", said) or cause.message


def _dxc(cause: Cause, report: Report, seen: Sighting) -> None:
    """DXC puts its own words before the message of `llvm_unreachable`."""
    if place := first(r"^UNREACHABLE executed at (.*:\d+)", _next_line(report, seen)):
        cause.kind, cause.location = "fatal-error", base_name(place)


def _failed_pipeline(cause: Cause, report: Report, seen: Sighting) -> None:
    """MLIR says why a pass failed before Python says that it did."""
    if said := first(r"error: (operand #\d+ does not dominate.*|failed to legalize.*|'[\w.]+' op .*)", report.context):
        cause.kind = "ice" if said.startswith("failed") else "verifier"
        cause.message, cause.detail = said, first(r"'([\w.]+)'", said) or ""


def _logged_fatal(cause: Cause, report: Report, seen: Sighting) -> None:
    """Abseil's `LOG(FATAL)` gives its place and message on a line above."""
    for line in lines_before(report.log, seen.start, 10):
        if match := re.search(r"(?:^| )F[\d :.]* (?:\S*/)?([\w.]+:\d+)\] (.*)", line[:1000]):
            cause.location, cause.message = match[1], squeezed(match[2])
            return


def _exception(cause: Cause, report: Report, seen: Sighting) -> None:
    cause.message = "SIGABRT: uncaught " + seen.rest[0].strip("'")


_READERS: dict[str, Callable[[Cause, Report, Sighting], None]] = {
    "UNREACHABLE executed": _unreachable,
    "Assertion failed!": _assertion_box,
    "__assert_fail (assertion=": _assertion_frame,
    "error: validation errors": _dxil,
    "*** Check failure stack trace": _logged_fatal,
    "Internal Compiler error": _dxc,
    "PassManager::run failed": _failed_pipeline,
    "Failures have been detected while processing an MLIR pass": _failed_pipeline,
    "Broken module found": _broken_ir,
    "Broken function found": _broken_ir,
    "*** Bad machine code: ": _broken_machine_code,
    "terminate called after throwing an instance of ": _exception,
    "panicked at ": _rust_panic,
    "died due to signal ": _nvcc_stage,
    "died with status 0x": _nvcc_stage,
    "nternal error": _edg,
    "*** DESERIALIZATION FAILURE ": _said_below,
    "Abort: function ": _said_below,
    "Begin Error in Function: ": _said_below,
    "fatal error encountered ": _said_below,
}
_TOOL_READERS = {
    ("gcc", "ice"): _gcc,
    ("rustc", "ice"): _rust_bug,
    ("msvc", "ice"): _msvc,
    ("dxc", "verifier"): _broken_spirv,
    ("spirv-val", "verifier"): _broken_spirv,
}


def cause_of(report: Report) -> Cause:
    seen = report.chief
    phrase, groups = seen.phrase, seen.rest.groupdict()
    location = f"{base_name(groups['file'])}:{groups['line']}" if groups.get("file") else None
    cause = Cause(phrase.kind, seen.message, location)
    reader = _READERS.get(phrase.needle) or _TOOL_READERS.get((phrase.toolchain or "", phrase.kind))
    if reader := reader or (_assertion if phrase.kind == "assertion" else None):
        reader(cause, report, seen)
    return cause
