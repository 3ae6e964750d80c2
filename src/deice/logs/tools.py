"""Which compiler a report comes from."""

import re

from deice.logs.reports import Report
from deice.logs.text import base_name, first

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
    "rustc": ("rustc_", "rustc-LLVM", "/rustc/", "could not compile `"),
    "triton": ("triton::", "/triton/", "libtriton", "/.triton/"),
    "amdllpc": ("amdllpc",),
    "amdvlk": ("amdvlk", "Llpc::", "lgc::", "/llpc/"),
    "dxc": ("DirectXShaderCompiler", "dxcompiler", "hlsl::"),
    "xla": ("xla::", "xla/", "jaxlib"),
    "glslang": ("glslang::", "/glslang/", "spv::Builder"),
    "spirv-opt": ("spvtools::", "/source/opt/", "spirv-opt"),
    "clang": ("clang::", "clang version", "/clang/lib/", "/clang/include/", "libclang", "clang: ", "clang++: "),
    "llvm": ("llvm::", "LLVM", "/llvm/", "llvm-project", "mlir::", "Stack dump:", "machine code", "UNREACHABLE"),
}


def toolchain_named(program: str) -> str | None:
    """The toolchain of a program, given by its name or path."""
    name = re.sub(r"(?:-[\d.]+)?(?:\.exe)?$", "", base_name(program.strip("\"'"))[:80])
    return next((tool for tool, pattern in _PROGRAMS.items() if re.fullmatch(pattern, name)), None)


def toolchain_in(report: Report, text: str) -> str | None:
    """The compiler that a report names or gives away, if any."""
    said = next(filter(None, (sighting.phrase.toolchain for sighting in [report.chief, *report.sightings])), None)
    if said and said != "swift":
        return said
    programs = (
        first(r"Program arguments: +(.{,400}?(?= -| @|$| \S+\.\w+\b))", text),
        first(r"^\s*([^\s:]+): ", report.chief.head),
        first(r"(?:\(core dumped\)|fault|error|instruction|exception) +(\S+)", report.chief.message),
    )
    if named := next(filter(None, map(toolchain_named, filter(None, programs))), None):
        return named
    marked = next((tool for tool, markers in _MARKERS.items() if any(map(text.__contains__, markers))), None)
    return marked if marked == "lldb" else said or marked
