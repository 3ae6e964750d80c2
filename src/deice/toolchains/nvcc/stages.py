"""The programs that nvcc would run, read from `--dryrun`."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from deice.model import Case, Step
from deice.process import run, scratch_folder
from deice.toolchains.toolchain import Stage

_OWN_PROGRAMS = ("cudafe++", "cicc", "ptxas", "fatbinary", "nvlink", "bin2c")
# The other variables that nvcc prints only serve to build its commands.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "NVVMIR_LIBRARY_DIR")


def read_dry_run(log: str, env: Mapping[str, str]) -> list[Stage]:
    """The output looks like a shell script but is none: its assignments are not quoted."""
    variables: dict[str, str] = {}
    stages = []
    for line in re.findall(r"^#\$ (.*)", log, re.M):
        if assignment := re.fullmatch(r"(\w+)=(.*)", line):
            variables[assignment[1]] = assignment[2]
        elif not line.startswith(("rm ", "--")):
            program, *words = shlex.split(line)
            program = re.sub(r"\$(\w+)", lambda name: variables.get(name[1], name[0]), program)
            name = Path(program).name
            if name not in _OWN_PROGRAMS:
                name = "preprocess" if "-E" in words else "host-compiler"
            inherited = {key: variables[key] for key in _INHERITED if key in variables}
            stages.append(Stage(name, Step((program, *words), {**env, **inherited})))
    return stages


async def dry_run(argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> list[Stage]:
    """`--keep` names the files between the stages after the input, the same in every run."""
    return read_dry_run((await run([*argv, "--dryrun", "--keep"], cwd, env, timeout=60)).log, env)


async def stages(case: Case) -> list[Stage]:
    step = case.steps[-1]
    with scratch_folder(case.files) as folder:
        found = await dry_run(step.argv, folder, step.env)
        prefix = f"{folder.resolve()}/"
    return [
        Stage(stage.name, Step(tuple(word.replace(prefix, "") for word in stage.step.argv), stage.step.env))
        for stage in found
    ]


def value_of(stage: Stage, option: str) -> str:
    """The value that a stage is given for an option, after `=` or as the next word."""
    match = re.search(rf"\0{option}[=\0]([^\0]*)", "\0".join(stage.step.argv))
    return match[1] if match else ""
