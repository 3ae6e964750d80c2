"""The guard against undefined behaviour: other builds of a program, each of which must behave as predicted."""

import re
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass

from deice.model import Case, Failure, Step, Trial, Verdict
from deice.oracles.compare import RUN, Comparer, Outcome, agree

_FINDING = re.compile(
    r"runtime error: (.*)|(\w+Sanitizer: [\w-]+)"
    r"|^==\d+== ((?:Conditional jump|Use of uninit|Invalid|Syscall param|Source and dest|Mismatched).*)"
    r"|(unsafe precondition.*|misaligned pointer.*)",
    re.M,
)
_WARNING = re.compile(r"^(\S+:\d+):\d+: warning: (.*) \[-W([\w+-]+)[^\]]*\]$", re.M)


@dataclass(frozen=True)
class Probe:
    """One build, and how it is run. Of the probes with one `purpose`, the first that can be built is used.

    It must give the reference's result, unless it is a `cure`: the failing build made to tolerate something, which
    must still give a wrong result.
    """

    purpose: str
    steps: tuple[Step, ...]
    complaint: str  # What it means if the result is not as predicted.
    start: Step = RUN
    slowdown: float = 3
    is_costly: bool = False
    is_cure: bool = False
    proofs: frozenset[str] = frozenset()  # Warnings that prove undefined behaviour.
    doubts: frozenset[str] = frozenset()  # Warnings that a reduction must not bring in.


class UndefinedGuard:
    """Remembers which probes this machine can build: from then on, every case must get through them."""

    def __init__(self, probes: Callable[[Case], Sequence[Probe]], comparer: Comparer) -> None:
        self._probes = probes
        self._comparer = comparer
        self.chosen: dict[str, int] = {}  # For each purpose, which of its probes.
        self._tolerated: set[str] | None = None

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
            chosen[probe.purpose] = index
            warnings = {name: f"{place}: {text}" for place, text, name in _WARNING.findall(outcome.built.log)}
            doubts |= {name: said for name, said in warnings.items() if name in probe.doubts}
            forbidden = probe.proofs | (probe.doubts - self._tolerated if self._tolerated is not None else set())
            if named := _finding(case, outcome) or next((warnings[name] for name in warnings if name in forbidden), ""):
                return _rejection(f"undefined behaviour at {named}")
            if not outcome.ran or agree(outcome.ran, expected) == probe.is_cure:
                faults.append(probe.complaint)
                if not is_first:
                    break
        if faults:
            return _rejection("".join([faults[0], *(f"\n  See {said}" for said in doubts.values())]))
        self.chosen |= chosen
        self._tolerated = set(doubts) if is_first else self._tolerated
        return None

    async def _outcomes(self, case: Case, is_thorough: bool) -> AsyncIterator[tuple[int, Probe, Outcome]]:
        purposes: dict[str, list[Probe]] = {}
        for probe in self._probes(case):
            purposes.setdefault(probe.purpose, []).append(probe)
        for purpose, probes in purposes.items():
            known = self.chosen.get(purpose)
            if is_thorough or (known is not None and not probes[known].is_costly):
                for index in range(len(probes)) if known is None else [known]:
                    probe = probes[index]
                    outcome = await self._comparer.outcome(case.files, probe.steps, probe.start, probe.slowdown)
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
