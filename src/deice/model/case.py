"""A failure frozen as data: every experiment is a changed copy of one `Case`."""

from collections.abc import Mapping
from typing import Literal

import msgspec
from msgspec.structs import replace

from deice.model.failure import Failure

Files = Mapping[str, bytes]
"""Contents by relative path, the main input first."""


class Step(msgspec.Struct, frozen=True, omit_defaults=True):
    """One process, run in a folder that holds the case's files. `stdin` names one of those files."""

    argv: tuple[str, ...]
    env: dict[str, str] = {}
    stdin: str | None = None


class Check(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a run of the steps is judged."""

    kind: Literal["crash", "match", "script"]
    pattern: str = ""


class Compiler(msgspec.Struct, frozen=True):
    """A compiler as it describes itself. `banner` is the line of its version output that names it."""

    toolchain: str
    path: str
    version: str
    banner: str


class Case(msgspec.Struct, frozen=True):
    """Files, the steps that are run on them in order until one fails, and the failure to look for."""

    files: Files
    steps: tuple[Step, ...]
    check: Check
    failure: Failure | None = None
    compiler: Compiler | None = None

    @property
    def main(self) -> str:
        return next(iter(self.files))

    def with_files(self, files: Files) -> "Case":
        return replace(self, files=files)

    def with_last_step(self, step: Step) -> "Case":
        return replace(self, steps=(*self.steps[:-1], step))

    def with_argv(self, *argv: str) -> "Case":
        """A copy whose last step has these arguments."""
        return self.with_last_step(replace(self.steps[-1], argv=argv))
