"""ptxas, NVIDIA's compiler from PTX to machine code."""

import re
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from deice.model import Case, Step
from deice.toolchains.c_arguments import Group, flat, is_input, without
from deice.toolchains.option_groups import grouped, positions
from deice.toolchains.toolchain import Call, Frozen, Toolchain

BANNER = re.compile(r"Cuda compilation tools, release .*, V(?P<version>[\d.]+)")
_TAKES_VALUE = frozenset(
    """-o -arch -O -m -e -maxrregcount -maxntid -minnctapersm -dlcm -dscm -flcm -fscm -fmad -regUsageLevel -Ofc
    -split-compile --output-file --gpu-name --opt-level --machine --entry --maxrregcount --maxntid --minnctapersm
    --def-load-cache --def-store-cache --force-load-cache --force-store-cache --fmad --register-usage-level
    --Ofast-compile --split-compile --allow-expensive-optimizations""".split()
)
_OUTPUT = re.compile(r"(?:-o|--output-file)(?:=|$)")
_LEVEL = re.compile(r"-O(?!fc)|--opt-level")
_DISCARD = ("-o", "/dev/null")


def _groups(argv: Sequence[str]) -> list[Group]:
    return without(grouped(argv[1:], _TAKES_VALUE), _OUTPUT)


async def _freeze(call: Call) -> AsyncIterator[Frozen]:
    groups = _groups(call.argv)
    options = flat([group for group in groups if not is_input(group)])
    for (source,) in filter(is_input, groups):
        if (call.cwd / source).is_file():
            name = re.sub(r"^-|[:,\n]", "_", Path(source).stem) + ".ptx"
            yield Frozen({name: (call.cwd / source).read_bytes()}, (Step((call.argv[0], *options, name)),), source)


def _front_end(case: Case) -> Case:
    """ptxas cannot stop after parsing, but most of its faults lie in what `-O0` skips."""
    argv = case.steps[-1].argv
    return case.with_argv(argv[0], *flat(without(_groups(argv), _LEVEL)), "-O0")


def _flags(case: Case) -> list[list[int]]:
    groups = grouped(case.steps[-1].argv[1:], _TAKES_VALUE)
    return positions(groups, lambda group: not is_input(group) and not _OUTPUT.match(group[0]))


PTXAS = Toolchain(
    name="ptxas",
    programs=re.compile(r"ptxas(?:-[\w.]+)?"),
    banner=BANNER,
    freeze=_freeze,
    stage=lambda case: "ptxas",
    front_end=_front_end,
    flags=_flags,
    hint=lambda call: Step((call.argv[0], *flat(_groups(call.argv)), *_DISCARD), call.env),
)
TOOLCHAINS = (PTXAS,)
