"""Any other command: its inputs are the files that its arguments name."""

import re
from collections.abc import AsyncIterator
from pathlib import Path

from deice.model import Case, Step
from deice.toolchains.toolchain import Call, Frozen, Toolchain


async def freeze(call: Call) -> AsyncIterator[Frozen]:
    files: dict[str, bytes] = {}
    argv = [call.argv[0]]
    for before, word in zip(call.argv, call.argv[1:], strict=False):
        path = call.cwd / word
        if before == "-o":
            word = path.name
        elif not word.startswith("-") and len(word) < 1000 and path.is_file():
            word = path.name if path.name not in files else f"{len(files)}-{path.name}"
            files[word] = path.read_bytes()
        argv.append(word)
    if files:
        main = max(files, key=lambda name: len(files[name]))
        yield Frozen({main: files[main], **files}, (Step(tuple(argv)),), main)


def flags(case: Case) -> list[list[int]]:
    argv = case.steps[-1].argv
    return [[index] for index, word in enumerate(argv) if word.startswith("-") and word != "-o"]


_NOTHING = re.compile("(?!)")
TOOLCHAIN = Toolchain(
    "unknown", _NOTHING, _NOTHING, freeze, lambda case: Path(case.steps[-1].argv[0]).name, flags=flags
)
