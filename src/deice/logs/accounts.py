"""Failures that no crash announces: ordinary errors, and what a person says of a compiler in their own words."""

import re

from deice.logs.diagnostics import read_diagnostics
from deice.logs.frames import read_frames
from deice.logs.identity import NO_MESSAGE, signed
from deice.logs.text import first
from deice.logs.tools import toolchain_marked, toolchain_mentioned, toolchain_of_modules
from deice.model import Diagnostic, Failure, Kind

_NOW_AND_THEN = r"(?:intermittent|sporadic|non-?deterministic|flaky|random)(?:ly|ally)?"
INTERMITTENT = re.compile(
    rf"\b{_NOW_AND_THEN} (?:compil\w+ (?:error|failure)|fails? to compile)|fails? to compile {_NOW_AND_THEN}", re.I
)
_SYMPTOMS: tuple[tuple[Kind, str], ...] = (
    ("verifier", r"\bverifiers? (?:complains|fails|error|rejects)|fails (?:to verify|verification)|invalid SPIR-V"),
    ("wrong-code", r"\bmiscompil|\b(?:wrong|incorrect)[ -](?:code|results?|output)\b|\bRunAndCompare\b"),
    ("hang", r"\b(?:compil\w+|build) (?:hangs|never (?:finishes|ends|terminates))|\bhangs (?:forever|when compiling)"),
    ("signal", r"\bcompiler (?:crash|segfault)|\b(?:crashes|segfaults) (?:the compiler|(?:when|while) compiling)"),
)
_OTHER_ERROR = (
    r"(undefined reference to .*|Undefined symbols? .*|error LNK\d+.*|[^\s:]+: command not found|\w+Error: .*"
    r"|\d+ (?:catastrophic )?errors? detected in the compilation of .*)"
)
# GCC's first words of an internal error, which a log that is cut short may end with.
_BACK_END = re.compile(
    r"unrecognizable insn|unable to find a register to spill|insn does not satisfy|could not split insn"
)
_OF_A_CRASH = re.compile(
    r"\binsn\b|to spill|ompiler file|work around|repro here|Technical Support|"
    r"^Compiling |compilation of rule|exited with code|MLIR pass"
)
_UNDEFINED = re.compile(r"(?i)(?:unresolved|undefined) ")
_GENERATED = re.compile(r"cudafe1\.stub\.c$")


def _line_at(text: str, at: int) -> str:
    start = max(text.rfind("\n", 0, at), text.rfind(". ", 0, at), at - 200) + 1
    return re.split(r"\n|\. ", text[start : at + 200])[0].strip()


def described_failure(text: str) -> Failure | None:
    """A compiler bug that the text describes but does not show. It has no signature, as words are no evidence."""
    toolchain = toolchain_mentioned(text)
    if match := INTERMITTENT.search(text):  # The same input is either valid or not.
        return Failure(toolchain or "unknown", "rejects-valid", True, _line_at(text, match.start()))
    if toolchain and not read_diagnostics(text, most=1):
        for kind, pattern in _SYMPTOMS:
            if match := re.search(pattern, text, re.I):
                return Failure(toolchain, kind, True, _line_at(text, match.start()))
    return None


def bare_backtrace(text: str) -> Failure | None:
    """A compiler's frames, with no word of a crash. They have a signature only if they start at the top."""
    frames = read_frames(text)
    toolchain = toolchain_marked(" ".join(frames)) or toolchain_of_modules(text)
    if not toolchain:
        return None
    toolchain = (toolchain == "llvm" and toolchain_marked(text)) or toolchain
    asserted = re.search(r"\b(?:__assert_fail|__assert_rtn|_wassert|llvm_assert)\b", text)
    kind: Kind = "ice" if toolchain == "rustc" else "assertion" if asserted else "signal"
    failure = Failure(toolchain, kind, True, NO_MESSAGE, frames)
    return signed(failure) if re.search(r"^(?:\* )?(?:frame )?#?0:? ", text, re.M) else failure


def own_errors(text: str) -> list[Diagnostic]:
    """The errors that point at a place or a name in the user's source, and are not part of a crash's report."""
    errors = (error for error in read_diagnostics(text) if error.places or _UNDEFINED.match(error.message))
    return [error for error in errors if not _OF_A_CRASH.search(error.message)]


def ordinary_error(text: str) -> tuple[Failure, Diagnostic] | None:
    """The first error. One in the launch code that nvcc itself writes is nvcc's fault."""
    errors = read_diagnostics(text, most=1)
    other = first(rf"(?<!\S){_OTHER_ERROR}", text)
    if other and not (errors and errors[0].places):
        errors = (Diagnostic(other[:500]),)
    if not errors:
        return None
    error = errors[0]
    if error.places and _GENERATED.search(error.places[0].file):
        return Failure("nvcc", "rejects-valid", True, error.message), error
    if _BACK_END.match(error.message):
        return Failure("gcc", "ice", True, error.message), error
    return Failure(toolchain_mentioned(text) or "unknown", "user-error", False, error.message), error
