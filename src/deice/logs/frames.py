"""The frames of a backtrace that say where a compiler failed."""

import re

import itanium_demangler

_FRAME = re.compile(
    r"^\s*#\d+ 0x[0-9a-f]+ (?P<symbolised>[^(\s].*)"
    r"|^\d+ +\S+ +0x[0-9a-f]+ (?P<exported>.*?)(?: \+ \d+)?$"
    r"|^\S+\((?P<mangled>\w+)\+0x[0-9a-f]+\) ?\[0x[0-9a-f]+\]"
    r"|^0x[0-9a-f]+ (?P<gcc>[^\s?].*)",
    re.M,
)
_NOISE = re.compile(
    r"llvm::sys::|llvm::report_fatal|llvm::llvm_unreachable|.*CrashRecovery|.*(?:Signal|Error)Handler"
    r"|_*(?:GI_+)?(?:libc_|pthread_kill|restore_rt|sigtramp|assert|(?:start|abort|raise|gsignal|main)$)"
    r"|crash_signal|internal_error|fancy_abort|diagnostic_|\w+_check_failed"
)
_NESTED = re.compile(r"<[^<>]*>|\([^()]*\)")
KEPT_FRAMES = 5


def demangle(name: str) -> str:
    """A mangled C++ name in its source form; any other name as it is."""
    if not name.startswith("_Z"):
        return name
    try:
        return str(itanium_demangler.parse(name) or name)
    except Exception:  # The library raises errors of many types for the manglings that it does not know.
        return name


def bare_name(text: str) -> str:
    """A C++ name without its return type, template arguments and parameters."""
    text = text.replace("(anonymous namespace)::", "")
    count = 1
    while count:
        text, count = _NESTED.subn(lambda group: "\0" if group[0][0] == "(" else "", text)
    words = text.split("\0")[0].split()
    return words[-1].lstrip("*&") if words else ""


def read_frames(log: str) -> tuple[str, ...]:
    """The first named frames below the crash handler."""
    frames: list[str] = []
    for match in _FRAME.finditer(log):
        text = match[match.lastgroup or 0]
        if not text.endswith(")"):
            text = re.sub(r" \S+:\d+(?::\d+)?$", "", text)
        name = bare_name(demangle(text.split(" (")[0]))
        if name and not _NOISE.match(name) and name not in frames:
            frames.append(name)
            if len(frames) == KEPT_FRAMES:
                break
    return tuple(frames)
