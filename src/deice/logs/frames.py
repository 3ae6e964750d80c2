"""The frames of a backtrace that say where a compiler failed."""

import re
from functools import lru_cache

import pycxxfilt

KEPT_FRAMES = 5
_DEEPEST = 300
_RECURSION = 240  # LLVM prints 256 frames at most.
_FRAME = re.compile(
    r"\n[ \t]*(?:"
    r"#(?P<number>\d{1,6}) +(?:0x[0-9a-fA-F]+|(?=[\w:]+ \())(?: in)? *(.*)"  # LLVM's symbolizer, gdb and the sanitizers
    r"|\d+ +\S+ +0x[0-9a-f]{8,} *(.*)"  # LLVM without it, and macOS
    r"|\d+: +(?:0x[0-9a-f]+ - )?([<\w]\S*::.*|_R\w+)"  # Rust
    r"|(?:@ +|\d+ +(?:\[\w+\] +)*)?0x[0-9a-f]+ +(?:\(unknown\) +|\d+ +)?([A-Za-z_(].*)"  # GCC, Abseil and Swift
    r"|[^\s(]+\((\w*)\+0x[0-9a-f]+\) ?\[0x"  # glibc
    r"|(?:\*? ?frame #\d+: 0x[0-9a-f]+ [^\s`]+`|[\w.+-]+!)([\w?(].*)"  # LLDB and Windows
    r"|[0-9a-f]{2} (?:[0-9a-f`]{8,17} ){1,2}[\w.+-]+!(.*)"  # WinDbg
    r"|0x[0-9A-F]{8,16}, .{,300}?, (\S.*?) \+ 0x"  # LLVM on Windows
    r")"
)
_XLA_TRACE = re.compile(r"\*\*\* Begin stack trace \*\*\*\s*tsl::CurrentStackTrace(?:\n?(?!\*\*\* End).+)*")
_AFTER_NAME = re.compile(
    r" \((?:[/.]|[A-Za-z]:\\|[^\s()]+\+0x).*| ?\+ ?(?:0x[0-9a-fA-F]+|\d+)\b.*| (?:at|from) \S+$| \S+:\d+$"
)
_OPERATOR = re.compile(r"\boperator ?(\(\)|\[\]|[-+*/%^&|~!=<>,]{1,3}| \w+)")
_DECORATION = re.compile(
    r"(?:\(anonymous namespace\)|`anonymous namespace'|\{anonymous\})::|\[abi:\w+\]|\[[0-9a-f]{8,}\]|::h[0-9a-f]{16}\b"
    r"|::\{+(?:closure|shim)[^{}]*\}+|\.llvm\.\d+|\.(?:cold|part|isra|constprop)\b[.\d]*|->"
)
_BRACKET = re.compile(r"([<>()])")
# The routines that report a failure, and the system's own.
_NOISE = re.compile(
    r"llvm::(?:sys::|report_\w*(?:fatal|alloc)|report(?:Fatal|GISel)|llvm_unreachable)|.*CrashRecovery"
    r"|.*(?:Signal|Error)Handler"
    r"|_*(?:GI_+)?(?:libc_|pthread_|restore_rt|sigtramp|sigaction|kernel_|assert|cxa_|gnu_cxx::__verbose|cxxabiv1"
    r"|(?:start|abort|raise|gsignal|main|killpg|clone3?|start_thread|thread_start|call_init|err|HandleAbort)$)"
    r"|crash_signal|internal_error|fancy_abort|(?:emit_)?diagnostic_|diagnostics::|_?fatal_insn|\w+_check_failed"
    r"|\w+_fail(?:ed|ure)?$|_*(?:ASSERT|ABORT)|.*\b(?:fatal|diagnoseFatal|outputDiagnosticInfo)$|.*PrintStackTrace"
    r"|absl::|xla::status_macros|(?:tsl|tensorflow|google)::.*(?:Log|StackTrace)|std::(?:terminate|__throw)"
    r"|_*rustc::|_*rust_|(?:std|core|alloc)::(?:panic|sys|backtrace|rt|fmt|io|option|result|slice|str|cell|boxed)"
    r"|rustc_driver\w*::(?:install_ice|report_ice|DEFAULT_HOOK|signal_handler)|rustc_middle::util::bug"
    r"|rustc_span::macros|backtrace::|clippy_driver::report|.*::panic_hook$"
    r"|rustc_errors::(?:Handler|DiagCtxt|diagnostic|Diag|\w+Bug)|rustc_middle::ty::context::tls|.*::(?:span_)?bug$"
    r"|unknown$|(?:\w+::)*llvm_assert|RaiseException|_?w?assert|common_assert|.*::CannotYetSelect"
    r"|.*[^\w:~\[\]()+*/%^&|!=<>,-]"
)


def demangle(name: str) -> str:
    """A mangled C++ or Rust name in its source form; any other name as it is."""
    if not name.startswith(("_Z", "__Z", "_R", "?")) or not name.isascii() or not name.isprintable():
        return name
    try:
        return pycxxfilt.demangle(name[1:] if name.startswith("__") else name) or name
    except ValueError:  # Cut short, or only like a mangled name.
        return name


def bare_name(text: str) -> str:
    """A C++ or Rust name without its return type, generic arguments and parameters."""
    text = _DECORATION.sub("", text)
    operator = _OPERATOR.search(text)
    text = _OPERATOR.sub("operator", text)
    if text.startswith("<"):  # Rust's `<Type as Trait>::method` is named after the type.
        text = re.sub(r"^(<+)(?:&|mut |dyn )*([\w:]*)", r"\2\1", text)
    depth = 0
    kept: list[str] = []
    for piece in _BRACKET.split(text):
        if piece == "(" and depth == 0 and kept and not kept[-1].endswith(("decltype", "decltype ")):
            break
        if piece in ("<", "(", ">", ")"):
            depth += 1 if piece in "<(" else -1
        elif depth == 0 and piece:
            kept.append(piece)
    words = "".join(kept).replace("::::", "::").split()
    name = words[-1].lstrip("*&").strip(":") if words else ""
    return name + operator[1].replace(" ", "_") if operator and name.endswith("operator") else name


@lru_cache(maxsize=4096)
def _frame_name(text: str) -> str:
    symbol, space, rest = _AFTER_NAME.sub("", text).strip().partition(" ")
    name = bare_name(demangle(symbol) + space + rest)
    return "" if _NOISE.match(name) else name


def read_frames(log: str) -> tuple[str, ...]:
    """The first named frames below the crash handler.

    A stack overflows at any point of its cycle, so the frames of a cycle are given in alphabetical order.
    """
    if unnumbered := _XLA_TRACE.search(log):
        log = re.sub(r"\n[ \t]*(?=\S*xla::|\S+ xla::)", "\n0x0 ", unnumbered[0])
    is_deep = log.count("\n") > _RECURSION
    names: list[str] = []
    last = -1
    for count, match in enumerate(_FRAME.finditer(f"\n{log}")):
        if match["number"]:
            if int(match["number"]) <= last:  # Another thread's frames, or another job's among this one's.
                break
            last = int(match["number"])
        if name := _frame_name(match[match.lastindex or 0][:1500]):
            names.append(name)
        if count == _DEEPEST or (not is_deep and len(set(names)) == KEPT_FRAMES):
            break
    if names and count >= _RECURSION:
        cycle = set(names[len(names) // 2 :])
        if cycle == set(names[len(names) // 4 : len(names) // 2]) and not cycle.isdisjoint(names[:10]):
            names = sorted(cycle)
    return tuple(dict.fromkeys(names))[:KEPT_FRAMES]
