"""The programs on which a test depends, told apart well enough to know that two machines have the same."""

import asyncio
import contextlib
import functools
import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence

from deice.model import Step
from deice.toolchains import identify, toolchain_for, xla

SCRIPT_BYTES = 1 << 16
_WORD = re.compile(r"(?:[\w./+@-]|\$\{\w+\}|\$)+")
_SHELLS = ("sh", "bash")
_known: dict[tuple[str, int, int], str] = {}


def _found(name: str) -> str | None:
    """A relative path is one of the case's own files, which travel with it."""
    name = os.path.expandvars(name)
    return shutil.which(name) if os.path.isabs(name) or "/" not in name else None


def _script_text(path: str) -> str:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        start = file.read(SCRIPT_BYTES)
        return "" if b"\0" in start else os.fsdecode(start)
    return ""


def _named_in(text: str) -> Iterator[str]:
    """A shell calls tools such as grep too, whose builds may differ."""
    for word in _WORD.findall(re.sub(r"(?m)^\s*#.*", "", text)):
        if (path := _found(word)) and (word.startswith("$") or "/" in word or toolchain_for(path)):
            yield word


@functools.lru_cache(maxsize=1024)
def _programs_of(argv: tuple[str, ...]) -> frozenset[str]:
    if os.path.basename(argv[0]) not in _SHELLS or argv[1:2] != ("-c",):
        return frozenset(argv[:1])
    names = set(_named_in(argv[-1]))
    if (script := argv[-1].strip("'")) and os.path.isabs(script) and os.path.isfile(script):
        names = {script}  # Its path may hold spaces.
    return frozenset(names.union(*(_named_in(_script_text(_found(name) or "")) for name in names)))


def programs_of(steps: Sequence[Step]) -> dict[str, bool]:
    """What the steps run and, for a script, the compilers and paths that it names. True marks a Python for XLA."""
    return {name: xla.STORED_RUNNER in step.argv for step in steps for name in sorted(_programs_of(step.argv))}


def _digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


async def fingerprint(name: str, is_xla: bool) -> str | None:
    """A driver can stay the same while the compiler behind it changes, so what it says of itself counts too."""
    if not (path := _found(name)):
        return None
    status = os.stat(path)
    if (key := (path, status.st_mtime_ns, status.st_size)) not in _known:
        compiler = await xla.describe(path) if is_xla else await identify(path) if toolchain_for(path) else None
        _known[key] = f"{await asyncio.to_thread(_digest, path)} {compiler.banner if compiler else ''}"
    return _known[key]
