"""The phrases by which compilers announce a failure. A new format is one more row."""

from dataclasses import dataclass
from enum import Enum

from deice.model import Kind


class Role(Enum):
    CAUSE = "says what went wrong, and starts a report"
    OPENING = "starts a report, whose cause may follow"
    DUMP = "starts the stack dump, of which a report has one"
    ECHO = "says again that the compiler failed"
    HERALD = "a build tool says that its next lines are those of a compiler that died; there may be none"
    EXCUSE = "says that the failure just reported was not the compiler's fault"


@dataclass(frozen=True)
class Phrase:
    """`needle` is plain text that no colour code splits. `rest` must match right after it, within the line.

    The message is the group `message` of `rest`, or else all from the needle on; the groups `file` and `line` are a
    place in the compiler's source. `head` must be found in the part of the line before the needle.
    `in_error` allows the phrase inside the text of an ordinary diagnostic, where others are the user's words.
    """

    needle: str
    kind: Kind
    rest: str = ".*"
    toolchain: str | None = None
    role: Role = Role.CAUSE
    head: str = ""
    in_error: bool = False


_START = r"^\s*(?:\d+\.\s+)?$"
_PLACE = r"(?P<file>[^\s:]+):(?P<line>\d+)"
_MSVC = r"(?:[Ee]rror|Fehler|erreur|errore|[^\x00-\x7f]) +`?$"
_GPU_SETUP = "CUDA_ERROR_|libdevice|[Cc][Uu][Dd][Nn][Nn]|CUBLAS|cu[Ss]olver|NCCL|launch ptxas|Unsupported .version"
OBJECT = r"\.(?:o|obj|spv|ptx|cubin)"
_NO_PLACE = r"^(?!.*:\d+:\d+: )"
_NUMBERED = r"^\s*\d+\.\s+$"
# GCC's words for an internal error, in some of its translations.
_GCC_ICE = (
    "internal compiler error", "erreur interne du compilateur", "interner Compiler-Fehler",
    "error interno del compilador", "внутренняя ошибка компилятора", "编译器内部错误",
)  # fmt: skip
_SIGNALS = (
    "Segmentation fault",
    "Bus error",
    "Illegal instruction",
    "Floating point exception",
    "Trace/B",
    "Abort trap",
    "Aborted (core dumped)",
)

_NOT_BUGS = (
    Phrase("Killed", "resource", r"(?: \(program [\w+-]+\)| signal terminated program [\w+-]+)"),
    Phrase("Terminated", "resource", r"(?: \(program [\w+-]+\)| signal terminated program [\w+-]+)"),
    Phrase(" signal terminated program ", "resource", toolchain="gcc", head=r"fatal error: [^:]+$"),
    Phrase("unable to execute command: Killed", "resource"),
    Phrase("Killed", "resource", r"(?:: 9)?(?=$| +\S*(?:cc|\+\+|clang|swift|rustc|ptxas))", head=r"^$|\d+ +$|\] $"),
    Phrase("SIGKILL", "resource", r"(?:: kill)?", head=r"signal:? (?:9, )?$|died with <Signals\.$"),
    Phrase("terminated with signal 9", "resource", head="collect2: .*ld $", in_error=True),
    Phrase(" failed: (Killed)", "resource", "", head="Compiling .*$"),  # Bazel
    Phrase("out of memory", "resource", head=rf"^(?:[\w+.-]+: ?)?$|{_NO_PLACE}.*(?:ERROR|error|fatal) *: *$",
           in_error=True),
    Phrase("virtual memory exhausted", "resource"),
    Phrase("Cannot allocate memory", "resource", "$", head=": $"),
    Phrase("Memory allocation failure", "resource", toolchain="nvcc"),
    Phrase("memory allocation of ", "resource", r"\d+ bytes failed"),
    Phrase("std::bad_alloc", "resource", "(?='?$)", head=r"instance of '$|what\(\): +$|of type $"),
    Phrase("No space left on device", "resource", r"(?=$| \(os error|['\")])", head=r"[:\]] ['\"]?$", in_error=True),
    Phrase("Disk quota exceeded", "resource", r"(?=$| \(os error)", head=": $", in_error=True),
    Phrase("RESOURCE_EXHAUSTED: ", "resource", toolchain="xla"),
    Phrase("out of resource: ", "resource", toolchain="triton"),
    *(Phrase(code, "resource", " ?:.*", "msvc", head=_MSVC) for code in ("C1002", "C1060", "C1076", "C3859",
           "LNK1102")),
    Phrase("The bug is not reproducible, so it is likely a hardware or OS problem", "environment", role=Role.EXCUSE),
    Phrase("qemu: uncaught target signal", "environment", role=Role.EXCUSE),
    Phrase("rosetta error: ", "environment", role=Role.EXCUSE),
    Phrase("has been modified since the ", "environment", "(?:precompiled header|module file|AST file).*",
           in_error=True),
    Phrase("module compiled with Swift ", "environment", r"[\d.]+ cannot be imported.*", "swift", in_error=True),
    Phrase("PCH was compiled with module cache path", "environment", in_error=True),
    Phrase("compiled by an incompatible version of rustc", "environment", toolchain="rustc", in_error=True),
    Phrase("generated with LTO version ", "environment", toolchain="gcc", head="bytecode stream .*$", in_error=True),
    Phrase("generated with GCC compiler older", "environment", toolchain="gcc", head="bytecode stream .*$",
           in_error=True),
    Phrase("IO failure on output stream", "environment", in_error=True, head=_NO_PLACE),
    Phrase("INTERNAL: ", "environment", rf"(?!RET_CHECK)(?P<message>.*(?:{_GPU_SETUP}).*)", "xla", head=r"^$|Error: $"),
    Phrase("error while loading shared libraries: ", "environment"),
    Phrase("While running user code", "user-error", "", "swift", Role.EXCUSE, _START),
    Phrase("llvm::MCJIT::runFunction(", "user-error", "", role=Role.EXCUSE, head=r"0x[0-9a-f]+ +$"),
)  # fmt: skip

_ASSERTIONS = (
    Phrase("Assertion ", "assertion", r"[`'‘](?P<message>.*)['’] failed", head=r":\d+: |^\s*$|[\])]: $"),
    Phrase("Assertion `", "assertion", r"(?P<message>[^`]*)$", head=r":\d+: .*: $"),  # cut short
    Phrase("Assertion failed: ", "assertion",
           r"\((?P<message>.*)\), function .*?(?:, file| at) (?P<file>[^,:]+)(?:, line |:)(?P<line>\d+)"),
    Phrase("Assertion failed: ", "assertion", r"(?P<message>.*), file (?P<file>.+), line (?P<line>\d+)"),
    Phrase("Assertion failed: ", "assertion", r"\((?P<message>.*)\), function"),
    Phrase("Assertion failed: ", "assertion", r"(?P<message>.*) \((?P<file>[^\s:]+): .*: (?P<line>\d+)\)$"),
    Phrase("__assert_fail (assertion=", "assertion", r'[^"]*"(?P<message>.*?)"(?:\.\.\.)?,(?: file=|$)',
           role=Role.ECHO),
    Phrase("Assertion failed!", "assertion", "$"),
    Phrase("Fatal error: ", "assertion", r"(?P<message>.*)", "swift",
           head=r"^(?:Optimizer|SIL|ASTGen)/\w+\.swift:\d+: $"),
    Phrase("Check failed: ", "assertion", r"(?P<message>.*)", head=r"\w:\d+\] $"),
    Phrase("Non-OK-status: ", "assertion", r"(?P<message>.*)", role=Role.OPENING, head=r"\w:\d+\] $"),
    Phrase("RET_CHECK failure ", "assertion", rf"\({_PLACE}\) (?P<message>.*)", "xla"),
)  # fmt: skip

_LLVM = (
    Phrase("UNREACHABLE executed", "fatal-error", r"(?: at (?P<file>.+):(?P<line>\d+))?!?$"),
    Phrase("llvm_unreachable_internal ", "fatal-error",
           r'\(msg=[^"]*"(?P<message>.*)", file=[^"]*"(?P<file>.*)", line=(?:line@entry=)?(?P<line>\d+)'),
    Phrase("*** Bad machine code: ", "verifier", r"(?P<message>.*?)(?: \*\*\*)?$"),
    Phrase("machine code errors", "verifier", "", role=Role.ECHO, head=r"Found \d+ $", in_error=True),
    Phrase("Broken module found", "verifier", in_error=True, head=_NO_PLACE),
    Phrase("Broken function found", "verifier", in_error=True, head=_NO_PLACE),
    Phrase("LLVM ERROR: ", "fatal-error", r"(?P<message>.*)"),
    Phrase("LLVM error : ", "fatal-error", r"(?P<message>.*)"),
    Phrase("error in backend: ", "fatal-error", r"(?P<message>.*)", head=r"error: $|^$", in_error=True),
    Phrase("terminate called after throwing an instance of ", "signal"),
    Phrase("Stack dump:", "signal", " *$", role=Role.DUMP, head=r"(?:^|[.:\]] )\s*$"),
    Phrase("Program arguments: ", "signal", "", role=Role.ECHO, head=r"\b0\.\s+$"),
    Phrase("Running pass ", "signal", "['\"]", role=Role.ECHO, head=_NUMBERED),
    Phrase("<eof> parser at end of file", "signal", "", "clang", Role.ECHO, _NUMBERED),
    Phrase(": current parser token ", "signal", "", "clang", Role.ECHO, r"^\s*\d+\.\s.*:\d+"),
    Phrase("PrintStackTrace", "signal", "", role=Role.ECHO, head=r"0x[0-9a-f]+ +llvm::sys::$|_ZN4llvm3sys15$"),
    Phrase("RunSignalHandlers", "signal", "", role=Role.ECHO, head=r"0x[0-9a-f]+ +llvm::sys::$|_ZN4llvm3sys17$"),
    Phrase("PLEASE submit a bug report", "signal", role=Role.OPENING, head=r"^\s*$"),
    Phrase("PLEASE submit a bug report", "signal", role=Role.ECHO),
    Phrase("unable to execute command: ", "signal", "(?:Segm|Abort|Illegal|Bus|Trace|Floating).*", role=Role.ECHO),
    Phrase("frontend command failed ", "fatal-error", r"with exit code 70\b", "clang", Role.ECHO, "clang $"),
    Phrase("frontend command failed ", "signal", "(?:due to|with exit code).*", "clang", Role.ECHO, "clang $"),
    Phrase("llvm::report_fatal_error", "fatal-error", "", role=Role.ECHO, head=r"0x[0-9a-f]+ +(?:in )?$"),
    Phrase("ERROR: AddressSanitizer: ", "signal", r"[\w-]+", role=Role.ECHO, head="==$"),
)  # fmt: skip

_SWIFT = (
    Phrase("command failed due to ", "signal", "(?:signal|exception).*", "swift", Role.OPENING,
           r"error: (?!clang|linker|assembler)[\w-]+ $"),
    Phrase("failed due to signal: ", "signal", toolchain="swift", role=Role.OPENING, head="[Cc]ommand $"),
    Phrase("Please submit a bug report (https://swift.org", "signal", toolchain="swift", role=Role.OPENING),
    Phrase("While verifying SIL function ", "verifier", "", "swift", Role.ECHO, _NUMBERED),
    Phrase("While ", "signal", "(?:evaluating request|type-checking|emitting|silgen|running pass #)", "swift",
           Role.ECHO, _NUMBERED),
    Phrase("*** DESERIALIZATION FAILURE ", "fatal-error", toolchain="swift"),
    Phrase("Abort: function ", "fatal-error", rf"\S+ at {_PLACE}", "swift"),
    Phrase("SIL verification failed: ", "verifier", r"(?P<message>.*)", "swift"),
    Phrase("SIL memory lifetime failure in ", "verifier", r"\S+: (?P<message>.*)", "swift"),
    Phrase("Begin Error in Function: ", "verifier", toolchain="swift"),
    Phrase("Unhandled coercion:", "fatal-error", toolchain="swift", head=_START),
    Phrase("Failed to reconstruct type for ", "fatal-error", toolchain="swift", head=_START),
    Phrase("fatal error encountered ", "fatal-error", "(?:during compilation|while).*", "swift", Role.OPENING,
           _NO_PLACE, in_error=True),
    Phrase("INTERNAL ERROR: ", "ice", r"(?P<message>.*)", "swift", head=r"\.swift:\d+:\d+: error: $", in_error=True),
    Phrase("failed to produce diagnostic for expression", "ice", "", "swift", head="error: $", in_error=True),
)  # fmt: skip

_OTHERS = (
    Phrase("no errors encountered even though ", "ice", "", "rustc", Role.OPENING, r"(?:^note|error): $"),
    Phrase("internal compiler error", "ice", r"(?:\[E\d+\])?: (?P<message>.*)", "rustc", head=r"(?:^|\s)error: $"),
    *(Phrase(words, "ice", r"\s?(?:: |：)(?P<message>.*)", "gcc", head=r"^$|: $") for words in _GCC_ICE),
    Phrase("panicked at ", "ice", toolchain="rustc", head=r"thread '.*' (?:\(\d+\) )?$"),
    Phrase("the compiler unexpectedly panicked", "ice", "", "rustc", Role.ECHO),
    Phrase("query stack during panic", "ice", "", "rustc", Role.ECHO),
    Phrase("rustc interrupted by ", "signal", r"SIG\w+", "rustc"),
    Phrase("has overflowed its stack", "signal", "", "rustc", head=r"thread 'rustc' (?:\(\d+\) )?$"),
    Phrase("process didn't exit successfully: ", "signal", r"`\S*rustc .*\((?:signal: |exit code: 0xc0).*", "rustc",
           Role.ECHO),
    *(Phrase(code, "ice", r"(?: ?[:：] *|$)(?P<message>.*)", "msvc", head=_MSVC) for code in ("C1001", "LNK1000")),
    Phrase("INTERNAL COMPILER ERROR in ", "ice", "(?=')", "msvc", Role.ECHO),
    Phrase("died due to signal ", "signal", toolchain="nvcc", head=r"'[\w+.-]+' $"),
    Phrase("died with status 0x", "signal", toolchain="nvcc", head=r"'[\w+.-]+' $"),
    Phrase("Internal Compiler Error", "ice", r" \(\w+\): .*", "nvcc", head=_NO_PLACE, in_error=True),
    Phrase("nternal error", "assertion", r"(?P<message>: assertion failed.*)", "nvcc", head="[iI]$", in_error=True),
    Phrase("internal error: ", "ice", r"(?P<message>.*)", "nvcc", head=r"\(\d+\): $"),
    Phrase("Internal error", "ice", toolchain="nvcc", head=r"(?:ptxas|nvlink) .*: $"),
    Phrase("Internal compiler error", "ice", toolchain="nvcc", head=r"(?:ptxas|nvlink) .*: "),
    Phrase("Internal compiler error", "ice", r": (?P<message>.*)", "dxc"),
    Phrase("Internal Compiler error", "ice", r": (?P<message>.*)", "dxc"),
    Phrase("Internal Compiler Error", "ice", r"(?:: | in )(?P<message>.*)", role=Role.ECHO, head=r"^$|[Ee]rror: $"),
    Phrase("cast<X>() argument of incompatible type!", "assertion", "$", "dxc", head=r"error: (?:llvm::)?$"),
    Phrase("error: validation errors", "verifier", "$", "dxc", head="^$"),
    Phrase("generated SPIR-V is invalid: ", "verifier", r"(?P<message>.*)", "dxc"),
    Phrase("failed to legalize SPIR-V: ", "verifier", r"(?P<message>.*)", "dxc"),
    Phrase("failed to optimize SPIR-V: ", "verifier", r"(?P<message>.*)", "dxc"),
    Phrase("error: line ", "verifier", r"\d+: (?P<message>.*)", "spirv-val", head=r"^\s*(?:\w+: )?$"),
    Phrase("spirv-val refuses the output", "verifier", "", role=Role.ECHO),
    Phrase("INTERNAL ERROR: ", "ice", r"(?P<message>.*)", "glslang", head=_START),
    Phrase("during context [", "verifier", r".*?\]: (?P<message>.*)", "xla", head="INTERNAL: $"),
    Phrase("INTERNAL: ", "ice", r"(?!RET_CHECK)(?P<message>.*)", "xla",
           head=r"(?:(?:Xla|Jax)Runtime|Mosaic)Error: $|^XLA compile error: $"),
    Phrase("XLA run error: ", "ice", r"(?P<message>.*)", "xla", head="^$"),
    Phrase("differs from the reference", "wrong-code", "", "xla", head="^XLA wrong result: "),
    Phrase("PassManager::run failed", "ice", "", "triton", Role.ECHO, r"RuntimeError: $"),
    Phrase("Failures have been detected while processing an MLIR pass", "ice", "", role=Role.ECHO, in_error=True),
    Phrase("stop reason = ", "signal", r"(?:signal SIG(?:SEGV|ABRT|ILL|BUS)|EXC_BAD|hit program assert).*",
           role=Role.ECHO),
    Phrase("`ptxas` raised SIG", "signal", toolchain="ptxas", role=Role.ECHO),
    Phrase("ptxas exited with non-zero error code ", "signal", r"1[2-9]\d\b", "ptxas"),
    Phrase("MSB6006", "signal", r':? "(?i:cl|link)\.exe"\D+-10737\d+', "msvc", Role.ECHO, _MSVC, True),
    # A compiler may die without a word, and leave it to make, Ninja, Bazel or Python to say so.
    Phrase("] Error 13", "signal", "[24569]$", role=Role.ECHO, head=rf"\*\*\* \[.*{OBJECT}$"),
    Phrase("FAILED: [code=13", "signal", rf"[24569]\] \S+{OBJECT}\b", role=Role.HERALD),
    Phrase(" failed: (", "signal", r"(?:Segm|Abort|Illegal|Bus|Floating).*", role=Role.HERALD, head="Compiling .*$"),
    Phrase("died with <Signals.SIG", "signal", "(?:SEGV|ABRT|ILL|BUS|FPE)", role=Role.ECHO),
    Phrase("terminated with signal", "signal", r":? (?:SIG(?:SEGV|ABRT|ILL|BUS|FPE)|11\b|6\b).*", role=Role.ECHO),
    Phrase("*** Check failure stack trace", "fatal-error", "", role=Role.ECHO),
    Phrase("received signal SIG", "signal", "(?:SEGV|ABRT|ILL|BUS|FPE).*", role=Role.ECHO),
    Phrase("Fatal Python error: ", "signal", "(?:Segm|Abort|Illegal|Bus|Floating).*", role=Role.ECHO),
    *(Phrase(words, "signal", role=Role.ECHO, head=r"^\s*(?:\[\d+\].*)?$|\d+ +$|\] $") for words in _SIGNALS),
)  # fmt: skip

# Where two match one line, the earlier wins.
PHRASES = _NOT_BUGS + _ASSERTIONS + _LLVM + _SWIFT + _OTHERS
