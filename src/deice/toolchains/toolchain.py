"""What deice knows about one compiler, as a record of optional parts."""

import re
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from deice.model import Case, Files, Step


@dataclass(frozen=True)
class Call:
    """One compiler process as the user ran it. `env` holds what it had beyond deice's own environment."""

    argv: Sequence[str]
    cwd: Path
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Frozen:
    """A call made independent of the project. `sources` are kept for the record, and `source` is the main one."""

    files: Files
    steps: tuple[Step, ...]
    source: str
    sources: Files = field(default_factory=dict)


@dataclass(frozen=True)
class Toolchain:
    name: str
    programs: re.Pattern[str]  # Its usual file names, which find its other versions.
    banner: re.Pattern[str]  # Finds `version` in what it says of itself.
    # Ways to freeze a call, the best first. The first that still fails is used.
    freeze: Callable[[Call], AsyncIterator[Frozen]]
    # The program that failed.
    stage: Callable[[Case], str]
    version_flag: str = "--version"
    variables: Sequence[str] = ()  # The environment variables that change what it does.
    # Cheaper ways to run a case, the cheapest first. The first that still fails is used while reducing.
    cheapen: Callable[[Case], Iterator[Case]] = lambda case: iter(())
    # A case that passes if the input is valid.
    front_end: Callable[[Case], Case] | None = None
    # The groups of the last step's arguments, by index, that the failure may not need.
    flags: Callable[[Case], list[list[int]]] = lambda case: []
    # From a call that a script made: a step that shows the same crash with all errors, and writes nothing.
    hint: Callable[[Call], Step] | None = None
