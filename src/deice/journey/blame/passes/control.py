"""What the pass control of one compiler offers."""

import difflib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from deice.bisection import Mark, find_edge
from deice.journey.blame.lab import Change, Lab
from deice.model import Case


@dataclass(frozen=True)
class Guilt:
    """`off` are ways to turn this pass off alone, the best first. `without` does so where no flag can."""

    name: str
    function: str | None = None
    off: Sequence[Change] = ()
    diff: str = ""
    without: Case | None = None


@dataclass(frozen=True)
class Control:
    guilty: Callable[[Lab, Case], Awaitable[Guilt | None]]
    # The fewest flags that fail, once levels and pipelines are opened up into their parts.
    opened: Callable[[Lab, Case], Awaitable[Sequence[str] | None]] | None = None
    # A search for flags that avoid the failure, for when none is known to turn the guilty pass off.
    switches: Callable[[Lab, Case], Awaitable[Change | None]] | None = None


async def fewest_that_fail(count: int, probe: Callable[[int], Awaitable[Mark]]) -> int | None:
    """How many of `count` passes must run for the failure to show. None if it needs none of them."""
    edge = await find_edge(range(count, -1, -1), probe, patience=8)
    return None if edge.good is None else edge.bad


def diff_of(name: str, before: str, after: str) -> str:
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    return "".join(difflib.unified_diff(old, new, f"before {name}", f"after {name}", n=8))


def is_bad_output(case: Case) -> bool:
    """Whether the guilty pass ends and leaves something wrong behind, which a diff then shows."""
    return bool(case.failure and case.failure.kind in ("wrong-code", "verifier"))


def is_miscompiled(case: Case) -> bool:
    return bool(case.failure and case.failure.kind == "wrong-code")
