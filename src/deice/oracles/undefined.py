"""The guard against undefined behaviour: other builds of a program, each of which must behave as predicted."""

import re
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass

from deice.model import Case, Failure, Step, Trial, Verdict
from deice.oracles.compare import FIRST_SLOWDOWN, RUN, Comparer, Outcome, agree

SHOWN_DOUBTS = 5
_FINDING = re.compile(
    r"runtime error: (.*)|(\w+Sanitizer: [\w-]+)"
    r"|^==\d+== ((?:Conditional jump|Use of uninit|Invalid|Syscall param|Source and dest|Mismatched).*)"
    r"|(unsafe precondition.*|misaligned pointer.*)",
    re.M,
)
_NO_ELEMENTS = re.compile("zero-size array|zero or negative size")  # GCC files these under -Wpedantic.
_WARNING = re.compile(r"^(\S+:\d+):\d+: warning: (.*) \[-W([\w+-]+)[^\]]*\]$", re.M)


@dataclass(frozen=True)
class Probe:
    """One build, and how it is run. Of the probes with one `purpose`, the first that can be built is used.

    It must give the reference's result, unless it is a `cure`: the failing build made to tolerate something, which
    must still give a wrong result. An optional probe counts only if the user's own program gets through it.
    """

    purpose: str
    steps: tuple[Step, ...]
    complaint: str  # What it means if the result is not as predicted.
    start: Step = RUN
    slowdown: float = 3
    runs: int = 1
    is_costly: bool = False
    is_optional: bool = False
    is_cure: bool = False
    proofs: frozenset[str] = frozenset()  # Warnings that prove undefined behaviour.
    doubts: frozenset[str] = frozenset()  # Warnings that a reduction must not bring in.


class UndefinedGuard:
    """Remembers which probes this machine can build: from then on, every case must get through them."""

    def __init__(self, probes: Callable[[Case], Sequence[Probe]], comparer: Comparer) -> None:
        self._probes = probes
        self._comparer = comparer
        self.chosen: dict[str, int] = {}  # For each purpose, which of its probes.
        self.waived: dict[str, str] = {}  # The complaints of optional probes, by purpose.
        self._tolerated: set[str] | None = None  # The doubtful warnings of the first case, by their text.

    async def cheap(self, case: Case, trial: Trial) -> Trial | None:
        return await self._objection(case, is_thorough=False)

    async def thorough(self, case: Case, trial: Trial) -> Trial | None:
        return await self._objection(case, is_thorough=True)

    async def _objection(self, case: Case, is_thorough: bool) -> Trial | None:
        """The first case is the user's own, so for that all probes are asked, in the hope of a name and a place."""
        expected, is_first = (await self._comparer.expected(case)).ran, self._tolerated is None
        assert expected
        chosen, faults, doubts = {}, list[str](), dict[str, str]()
        async for index, probe, outcome in self._outcomes(case, is_thorough):
            is_as_predicted = outcome.ran and not outcome.unlike and agree(outcome.ran, expected) != probe.is_cure
            if is_first and probe.is_optional and not is_as_predicted:
                self.waived[probe.purpose] = probe.complaint
                continue
            chosen[probe.purpose] = index
            if named := _finding(case, outcome):
                return _rejection(f"undefined behaviour at {named}")
            for place, text, name in _WARNING.findall(outcome.built.log):
                name = "zero-length-array" if _NO_ELEMENTS.search(text) else name
                is_new = self._tolerated is not None and text not in self._tolerated
                if name in probe.proofs or (name in probe.doubts and is_new):
                    return _rejection(f"undefined behaviour at {place}: {text}")
                if name in probe.doubts:
                    doubts[text] = f"\n  See {place}: {text}"
            if not is_as_predicted:
                faults.append(probe.complaint)
                if not is_first:
                    break
        if faults:
            return _rejection(faults[0] + "".join(list(doubts.values())[-SHOWN_DOUBTS:]))
        self.chosen |= chosen
        self._tolerated = set(doubts) if is_first else self._tolerated
        return None

    async def _outcomes(self, case: Case, is_thorough: bool) -> AsyncIterator[tuple[int, Probe, Outcome]]:
        purposes: dict[str, list[Probe]] = {}
        for probe in self._probes(case):
            if probe.purpose not in self.waived:
                purposes.setdefault(probe.purpose, []).append(probe)
        for purpose, probes in purposes.items():
            known = self.chosen.get(purpose)
            if is_thorough or (known is not None and not probes[known].is_costly):
                for index in range(len(probes)) if known is None else [known]:
                    probe = probes[index]
                    slowdown = probe.slowdown * (FIRST_SLOWDOWN if self._tolerated is None else 1)
                    outcome = await self._comparer.outcome(case.files, probe.steps, probe.start, slowdown, probe.runs)
                    if outcome.ran or known is not None:
                        yield index, probe, outcome
                        break


def _finding(case: Case, outcome: Outcome) -> str | None:
    """What a sanitizer or valgrind reports, at the first place that it names in the case's own files."""
    report = outcome.ran.stderr.decode(errors="replace") if outcome.ran else ""
    if not (found := _FINDING.search(report)):
        return None
    names = "|".join(re.escape(name.rpartition("/")[2]) for name in case.files)
    place = re.search(rf"\b(?:{names}):\d+", report)
    return f"{place[0] if place else 'run time'}: {found[found.lastindex or 0]}"


def _rejection(reason: str) -> Trial:
    return Trial(Verdict.REJECTED, Failure("unknown", "user-error", False, reason), log=reason)
