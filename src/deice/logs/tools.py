"""Which compiler a report comes from."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from deice.logs.phrases import OBJECT
from deice.logs.reports import Report
from deice.logs.text import LONGEST_LINE, base_name, first

# Compilers that embed another come before it.
_PROGRAMS = {
    "lldb": r"lldb(?:-\w+)?",
    "swift": r"swiftc?|swift-frontend|sil-opt|sourcekit-lsp",
    "rustc": r"rustc|rustdoc|clippy-driver",
    "triton": r"triton[\w-]*",
    "amdllpc": r"amdllpc|lgc",
    "dxc": r"dxc",
    "nvcc": r"nvcc|cicc|cudafe\+\+|nvlink",
    "ptxas": r"ptxas",
    "glslang": r"glslang(?:Validator)?|glslc",
    "spirv-opt": r"spirv-opt",
    "spirv-val": r"spirv-val",
    "xla": r"hlo-opt|run_hlo_module",
    "clang": r"(?:[\w.-]+-)?clang(?:\+\+|-cl|-tidy|d)?",
    "llc": r"llc",
    "opt": r"opt",
    "llvm": r"llvm-\w+|ld\.lld|lld(?:-link)?|wasm-ld|lli|\w+-opt|mlir-\w+|flang(?:-new)?",
    "gcc": r"(?:[\w.-]+-)?(?:gcc|g\+\+|gfortran)|cc1(?:plus)?|lto1|f951",
    "msvc": r"cl|CL",
}
_MARKERS = {
    "lldb": ("lldb_private::", "lldb version"),
    "swift": ("swift::", "Swift version", "swift-frontend", "/swift/lib/", "/swift/include/"),
    "rustc": ("rustc_", "rustc-LLVM", "/rustc/", "ould not compile `"),
    "triton": ("triton::", "/triton/", "libtriton", "/.triton/", "Triton"),
    "amdllpc": ("amdllpc",),
    "amdvlk": ("amdvlk", "Llpc::", "lgc::", "/llpc/"),
    "dxc": ("DirectXShaderCompiler", "dxcompiler", "hlsl::"),
    "xla": ("xla::", "xla/", "jaxlib", "hlo_", "Hlo", "XLA"),
    "spirv-opt": ("spvtools::", "/source/opt/", "spirv-opt"),
    "glslang": ("glslang::", "/glslang/", "spv::Builder", "SpvBuilder"),
    "clang": ("clang::", "clang version", "/clang/lib/", "/clang/include/", "libclang", "clang: ", "clang++: "),
    "llvm": ("llvm::", "LLVM", "/llvm/", "llvm-project", "mlir::", "Stack dump:", "machine code", "UNREACHABLE"),
}
_MENTION = re.compile(
    r"(?<![\w.-])(swiftc?|rustc|triton|amdllpc|dxc|nvcc|ptxas|glslang|spirv-opt|xla|clang|llc|llvm|gcc|g\+\+"
    r"|msvc)(?!\w)",
    re.I,
)


def toolchain_named(program: str) -> str | None:
    """The toolchain of a program, given by its name or path."""
    name = re.sub(r"(?:-[\d.]+)?(?:\.exe)?$", "", base_name(program.strip("\"'"))[:80])
    return next((tool for tool, pattern in _PROGRAMS.items() if re.fullmatch(pattern, name)), None)


def toolchain_marked(text: str) -> str | None:
    """The compiler that frames, paths or a version give away."""
    text = text.replace("\\", "/")
    return next((tool for tool, markers in _MARKERS.items() if any(map(text.__contains__, markers))), None)


def toolchain_of_modules(text: str) -> str | None:
    """The compiler that is the module of a backtrace's frames, which need have no names."""
    modules = re.findall(r"^(?:#\d+ 0x\w+ .*[\\/]|\d+ )([\w.+-]+?)(?:\+| )0x|^([\w.+-]+)!", text, re.M)
    return (
        next(filter(None, (toolchain_named("".join(names)) for names in modules[:50])), None) if modules[1:] else None
    )


def toolchain_in(report: Report) -> str | None:
    """The compiler that a report names or gives away, if any."""
    is_lone = len(report.sightings) == 1  # Then it may be any program's, and what follows be another's.
    text = report.text[: report.sightings[-1].end - report.sightings[0].start + (400 if is_lone else 6000)]
    said = next(filter(None, (sighting.phrase.toolchain for sighting in [report.chief, *report.sightings])), None)
    if said and said not in ("swift", "clang"):
        return said
    programs = (
        first(r"Program arguments: +(.{,400}?(?= -| @|$| \S+\.\w+\b))", text),
        first(r"^\s*([^\s:]+): ", report.chief.head),
        first(r"\(program ([\w+]+)\)", report.chief.message),
        first(r"\): (\S+) failed: error executing", report.chief.message),
        first(r"Command '\[?'?([^'\s]+)", report.chief.head),
        first(r"(?:\(core dumped\)|fault|error|instruction|exception) +(\S+)", report.chief.message),
    )
    if named := next(filter(None, map(toolchain_named, filter(None, programs))), None):
        return named
    marked = toolchain_marked(text)
    return marked if marked in ("lldb", "swift") else said or marked


def _command_in(line: str) -> list[str] | None:
    """The words of a compiler call that a line shows, perhaps after a prompt or a few words."""
    words = line.partition("\n")[0].strip("`").split()
    for index, word in enumerate(words[:6]):
        is_first = index == 0 or words[index - 1].endswith((":", "$", "%", ">", "#", "+"))
        if is_first and toolchain_named(word) and any(word.startswith("-") for word in words[index + 1 : index + 3]):
            return words[index:]
    return None


def calls_in(text: str) -> Iterator[list[str]]:
    """The first compiler calls that a text shows."""
    lines = (line for line in text.split("\n") if " -" in line and not line.startswith("0. "))
    return filter(None, map(_command_in, islice(lines, 200)))


def toolchain_nearby(report: Report) -> str | None:
    """The compiler whose call comes just before a report. A crash that prints nothing leaves no other trace."""
    context = report.context.strip()
    line = context.rpartition("\n")[2]
    if (call := _command_in(line)) and not re.search(r"&&|;|\|", line):
        return toolchain_named(call[0])
    if report.chief.phrase.needle.startswith("FAILED") and (call := _command_in(report.text.partition("\n")[2])):
        return toolchain_named(call[0])
    if (_target_of(report) or "").endswith((".cu.o", ".cu.obj")):
        return "nvcc"
    if report.chief.phrase.kind == "assertion" and not report.chief.head:  # Its place is on the lines above.
        return toolchain_marked(context[-600:])
    if toolchain_in(report) != "llvm":
        return None
    embedder = toolchain_marked(context[-1000:]) or toolchain_mentioned(context[-1000:])
    return embedder if embedder in ("swift", "rustc", "triton", "xla", "amdllpc", "dxc") else None


def was_compiling(report: Report) -> bool:
    """Whether a program that the log does not name was making an object file, or asserts in LLVM's style."""
    chief = report.chief
    is_styled = re.search(r'&& "[^"]*"\)?, f.*\b[A-Z]\w+\.(?:cpp|h)\b', chief.rest.string)
    return bool(is_styled or _target_of(report))


def _target_of(report: Report) -> str | None:
    """The object file that the build tool was making when its command died."""
    lines = (report.log[seen.start : min(seen.end, seen.start + LONGEST_LINE)] for seen in report.sightings)
    return first(rf"(?:\*\*\* \[(?:\S+: )?|FAILED: \S+ )(\S+{OBJECT})\b", "\n".join(lines))


def toolchain_mentioned(text: str) -> str | None:
    """The compiler that a text calls or blames, or else the one that it names most often."""
    text = text[:200_000]
    if command := next(calls_in(text), None):
        return toolchain_named(command[0])
    if (blamed := first(r"\bbug in (\w+)", text)) and _MENTION.fullmatch(blamed):
        return toolchain_named(blamed.lower()) or blamed.lower()
    names = Counter(name.lower() for name in _MENTION.findall(text))
    return next((toolchain_named(name) or name for name, _ in names.most_common(1)), None)
