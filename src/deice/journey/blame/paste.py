"""A workaround as the line to paste into the build system that was captured."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from deice.journey.blame.lab import Change
from deice.model import Compiler

_SYSTEMS = {"gmake": "make", "ctest": "cmake", "bazelisk": "bazel"}
# make and ninja often run what another tool wrote, and that tool's files are the ones to edit.
_GENERATORS = {"cmake": "CMakeFiles/", "meson": r"\.p/.*\.o$"}
# By language: make's variables for the compiler and its flags, and CMake's and Meson's names for the language.
_C = "CC", "CFLAGS", "C", "c"
_CPP = "CXX", "CXXFLAGS", "CXX", "cpp"
_LANGUAGES = {"nvcc": ("NVCC", "NVCCFLAGS", "CUDA", "cuda"), "swift": ("SWIFTC", "SWIFTFLAGS", "Swift", "swift")}


@dataclass(frozen=True)
class Build:
    """What the user ran, and the compiler call, the source file and the package that failed in it."""

    command: tuple[str, ...]
    call: tuple[str, ...]
    toolchain: str
    source: str
    package: str | None

    @property
    def _system(self) -> str:
        name = Path(self.command[0]).name
        is_swiftpm = name == "swift" and self.command[1:2] in (("build",), ("test",), ("run",))
        name = "swiftpm" if is_swiftpm else _SYSTEMS.get(name, name)
        generators = (
            generator for generator, sign in _GENERATORS.items() if any(map(re.compile(sign).search, self.call))
        )
        return next(generators, name) if name in ("make", "ninja") else name

    @property
    def _names(self) -> tuple[str, str, str, str]:
        return _LANGUAGES.get(self.toolchain, _C if self.source.endswith(".c") else _CPP)

    def line(self, change: Change) -> str:
        """Only added flags have a line: where a flag that must go was set, only the user knows. A later -O wins."""
        if self.toolchain == "xla" and change.add:
            return "set XLA_FLAGS=" + shlex.quote(" ".join(word.replace("--flag=", "--") for word in change.add))
        paste = self._adding(change.add) if change.add else None
        return f"{change}; {paste}" if paste else str(change)

    def _adding(self, flags: tuple[str, ...]) -> str | None:
        _, variable, _, language = self._names
        target = Path(self.source).stem.replace("$", "$$").replace(" ", "\\ ") + ".o"
        source, listed, joined = json.dumps(self.source).replace("$", "\\$"), json.dumps(flags), shlex.join(flags)
        passed_on = [word for flag in flags for word in ("-Xswiftc", flag)]
        level = flags[0].partition("-Copt-level=")[2]
        profile = f"profile.{'release' if {'--release', '-r'} & set(self.command) else 'dev'}"
        package = f".package.{json.dumps(self.package)}" if self.package else ""
        return {
            "make": f"in the Makefile: {target} %/{target}: override {variable} += {joined}",
            "cmake": f"in CMakeLists.txt: set_property(SOURCE {source} APPEND PROPERTY COMPILE_OPTIONS {joined})",
            "meson": f"in the target in meson.build: {language}_args: {list(flags)}",
            "bazel": f"in the target in BUILD: copts = {listed}",
            "swiftpm": f"run: {shlex.join([*self.command[:2], *passed_on, *self.command[2:]])}",
            "cargo": f"in Cargo.toml, under [{profile}{package}]: opt-level = {level}"
            if level
            else f"run: RUSTFLAGS={shlex.quote(' '.join(flags))} {shlex.join(self.command)}",
        }.get(self._system)

    def using(self, compiler: Compiler, caveat: str) -> str:
        variable, _, language, _ = self._names
        path, command = shlex.quote(compiler.path), shlex.join(self.command)
        version = compiler.version
        if compiler.toolchain == "xla":
            return f"use jaxlib {version}{caveat}; run: pip install 'jax<={version}' jaxlib=={version}"
        paste = {
            "make": f"run: {command} {variable}={path}",
            "cmake": f"configure a fresh folder with -DCMAKE_{language}_COMPILER={path}",
            "meson": f"set up a fresh folder with {variable}={path}",
            "swiftpm": f"run: {shlex.join([str(Path(compiler.path).with_name('swift')), *self.command[1:]])}",
            "cargo": f"run: RUSTC={path} {command}",
        }.get(self._system if compiler.toolchain == self.toolchain else "")
        where, how = ("", f"; {paste}") if paste else (f" ({compiler.path})", "")
        return f"use {compiler.toolchain} {version}{where}{caveat}{how}"
