"""From clang, rustc and swiftc down to the LLVM IR that their back end or their optimiser fails on."""

import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from deice.model import Case, NothingToDo, Step
from deice.process import run
from deice.toolchains import c_arguments, identify
from deice.toolchains.llvm_passes import to_one_pass
from deice.toolchains.llvm_tools import home_of, tool_of_version
from deice.toolchains.lowering import output_of

_NO_PASSES = ("-Xclang", "-disable-llvm-passes")


@dataclass(frozen=True)
class _FrontEnd:
    """`optimised` and `raw` write IR, after and before LLVM's optimiser, to the file `ir`."""

    ir: str
    optimised: Sequence[str]
    raw: Sequence[str]
    level: str  # As in -O2, without the -O.
    llvm_flags: Sequence[str]
    llvm_version: str
    folders: Sequence[Path]  # Where its own opt and llc would be.
    clang: Sequence[str] = ()  # A clang with the same LLVM, which reads IR where those are missing.


async def _to_ir(case: Case, front: _FrontEnd) -> AsyncIterator[Case]:
    if text := await output_of(case, front.optimised, front.ir):
        name, level = "llc", f"-O{front.level if front.level.isdigit() else 2}"
        code = ("-relocation-model=pic", "-filetype=obj")
        variants, clang_flags = [(level,), (level, *code)], [*_NO_PASSES]
    elif text := await output_of(case, front.raw, front.ir):
        name, variants, clang_flags = "opt", [(f"-passes=default<O{front.level}>",)], []
    else:
        return  # The front end itself fails.

    def child(*argv: str) -> Case:
        return Case({front.ir: text}, (Step((*argv, front.ir, "-o", "/dev/null")),), case.check)

    tool = await tool_of_version(name, front.llvm_version, *front.folders)
    for flags in variants if tool else ():
        whole = child(tool or name, *flags, *front.llvm_flags)
        if name == "opt":
            async for narrower in to_one_pass(whole):
                yield narrower
        yield whole
    if front.clang:
        passed_on = [word for flag in front.llvm_flags for word in ("-mllvm", flag)]
        yield child(*front.clang, f"-O{front.level}", *clang_flags, *passed_on, "-c")
    if not tool:
        raise NothingToDo(f"there is no {name} of LLVM {front.llvm_version.partition('.')[0]}, the compiler's own")


def _last(pattern: str, argv: Sequence[str], default: str) -> str:
    return [default, *re.findall(pattern, " ".join(argv))][-1]


def _without(argv: Sequence[str], alone: str, with_value: str) -> list[str]:
    """The arguments less the options that match `alone`, and less those that match `with_value` and their values."""
    values = {index + 1 for index, word in enumerate(argv) if re.fullmatch(with_value, word)}
    return [word for i, word in enumerate(argv) if i not in values and not re.fullmatch(f"{alone}|{with_value}", word)]


def _values_of(option: str, argv: Sequence[str]) -> list[str]:
    return [value for word, value in pairwise(argv) if word == option]


async def from_clang(case: Case) -> AsyncIterator[Case]:
    assert case.compiler
    if case.main.endswith((".ll", ".bc")):
        return
    program, *words = case.steps[-1].argv
    ir = f"{Path(case.main).stem}.ll"
    groups = c_arguments.without(c_arguments.grouped(words), c_arguments.OUTPUTS, c_arguments.LINKER)
    kept = c_arguments.flat([group for group in groups if group not in c_arguments.MODES])
    emit = [program, *kept, "-fno-crash-diagnostics", "-S", "-emit-llvm", "-o", ir]
    target = c_arguments.flat([group for group in groups if re.match(r"--?target|-m(?!llvm)|-arch|-fPI", group[0])])
    level = _last(r"(?<!\S)-O(\w*)", words, "0")
    level = {"": "1", "g": "1", "fast": "3", "4": "3"}.get(level, level)
    llvm_flags, folders = _values_of("-mllvm", words), [home_of(program)]
    front = _FrontEnd(
        ir, emit, [*emit, *_NO_PASSES], level, llvm_flags, case.compiler.version, folders, [program, *target]
    )
    async for child in _to_ir(case, front):
        yield child


async def from_rustc(case: Case) -> AsyncIterator[Case]:
    argv, ir = case.steps[-1].argv, f"{Path(case.main).stem}.ll"
    program = argv[:2] if argv[1].startswith("+") else argv[:1]
    said = (await run([*program, "-vV"], env=case.steps[-1].env)).log
    if not (about := re.search(r"^host: (\S+).*^LLVM version: (\S+)", said, re.M | re.S)):
        raise NothingToDo("this rustc names no version of LLVM")
    sysroot = (await run([*program, "--print", "sysroot"], env=case.steps[-1].env)).log.strip()
    emit = [*_without(argv, r"--(?:emit|out-dir)=.*", "-o|--emit|--out-dir"), f"--emit=llvm-ir={ir}"]
    emit += ["-Ccodegen-units=1"]
    level = _last(r"opt-level=(\w)", argv, "3" if "-O" in argv else "0")
    llvm_flags = [flag for word in argv if "llvm-args=" in word for flag in word.partition("llvm-args=")[2].split()]
    folders = [Path(sysroot, "lib/rustlib", about[1], "bin")]
    front = _FrontEnd(ir, emit, [*emit, "-Cno-prepopulate-passes"], level, llvm_flags, about[2], folders)
    async for child in _to_ir(case, front):
        yield child


async def from_swiftc(case: Case) -> AsyncIterator[Case]:
    """Swift does not name its LLVM, but the clang that comes with it has the same one."""
    argv, ir = case.steps[-1].argv, f"{Path(case.main).stem}.ll"
    home = home_of(argv[0])
    if not (clang := await identify(str(home / "clang"))):
        raise NothingToDo("no clang lies beside this Swift to say which LLVM it has")
    modes = r"-c|-S|-emit-(?:object|assembly|bc|ir|irgen|executable|library|module)"
    emit = [*_without(argv, modes, r"-o|-emit-[\w-]+-path|-num-threads"), "-o", ir]
    level = {"": "2", "size": "s", "unchecked": "2"}.get(_last(r"(?<!\S)-O(\w*)", argv, "none"), "0")
    optimised, raw, llvm_flags = [*emit, "-emit-ir"], [*emit, "-emit-irgen"], _values_of("-Xllvm", argv)
    front = _FrontEnd(ir, optimised, raw, level, llvm_flags, clang.version, [home], [clang.path])
    async for child in _to_ir(case, front):
        yield child
