"""Several failures of one build, grouped by bug."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

from deice.journey.capture.freeze import Captured, Sighting
from deice.logs import same_bug
from deice.model import DeiceError, Progress

MOST_ATTEMPTS = 3


@dataclass
class _Bug:
    sightings: list[Sighting] = field(default_factory=list)
    captured: Captured | None = None
    error: DeiceError | None = None  # Why none of its calls could be frozen.

    def describe(self) -> str:
        files = dict.fromkeys(filter(None, (each.likely_input for each in self.sightings)))
        return self.sightings[0].failure.summary() + (f", compiling {', '.join(files)}" if files else "")


class Bugs:
    def __init__(self, progress: Progress, freeze: Callable[[Sighting, Progress], Awaitable[Captured]]) -> None:
        self.progress, self.freeze = progress, freeze
        self._bugs: list[_Bug] = []

    def __bool__(self) -> bool:
        return bool(self._bugs)

    async def add(self, sighting: Sighting) -> bool:
        """File a failing call under its bug, and freeze it if it is the first. Say whether that bug is frozen."""
        bug = next((bug for bug in self._bugs if same_bug(bug.sightings[0].failure, sighting.failure)), None)
        if not bug:
            self._bugs.append(bug := _Bug())
        bug.sightings.append(sighting)
        if not bug.captured and len(bug.sightings) <= MOST_ATTEMPTS:
            self.progress.step(f"Capturing a failure of {Path(sighting.call.argv[0]).name}")
            try:
                bug.captured = await self.freeze(sighting, self.progress)
            except DeiceError as error:
                bug.error = bug.error or error
        return bool(bug.captured)

    def first(self, log: str) -> Captured:
        """The first frozen bug; the rest are listed. One that `log` hides, as a configure check does, is last."""

        def rank(bug: _Bug) -> tuple[bool, bool, bool]:
            first = bug.sightings[0]
            lines = [line for line in first.trial.log.splitlines() if "error" in line or first.failure.message in line]
            return not bug.captured, not first.probe.compiler, not any(line.split(": ")[-1] in log for line in lines)

        first, *rest = sorted(self._bugs, key=rank)
        if not first.captured:
            assert first.error
            raise first.error
        self.progress.note(f"Found: {first.describe()}")
        for bug in rest:
            self.progress.note(f"Another bug in this build, not worked on: {bug.describe()}")
        return first.captured
