"""The guard against undefined behaviour: other builds of a program, each of which must behave as predicted."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from deice.model import Case, Failure, Step, Trial, Verdict
from deice.oracles.compare import RUN, Comparer, Outcome, agree, ends_badly
from deice.process import Finished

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
        expected = (await self._comparer.expected(case)).ran
        assert expected
        purposes: dict[str, list[Probe]] = {}
        for probe in self._probes(case):
            purposes.setdefault(probe.purpose, []).append(probe)
        chosen, warned = {}, set[str]()
        for purpose, probes in purposes.items():
            known = self.chosen.get(purpose)
            if not is_thorough and (known is None or probes[known].is_costly):
                continue
            for index in range(len(probes)) if known is None else [known]:
                probe = probes[index]
                outcome = await self._comparer.outcome(case.files, probe.steps, probe.start, probe.slowdown)
                if outcome.ran or known is not None:
                    if reason := self._fault(case, probe, outcome, expected):
                        failure = Failure("unknown", "user-error", False, reason)
                        return Trial(Verdict.REJECTED, failure, (), outcome.built.seconds, reason)
                    chosen[purpose] = index
                    warned |= {match[3] for match in _WARNING.finditer(outcome.built.log)}
                    break
        self.chosen |= chosen
        self._tolerated = warned if self._tolerated is None else self._tolerated
        return None

    def _fault(self, case: Case, probe: Probe, outcome: Outcome, expected: Finished) -> str | None:
        if not (ran := outcome.ran):
            return f"{probe.steps[-1].argv[0]} cannot build it"
        report = ran.stderr.decode(errors="replace")
        if found := _FINDING.search(report):
            place = re.search(rf"(?:{'|'.join(re.escape(name.split('/')[-1]) for name in case.files)}):\d+", report)
            return f"undefined behaviour{f' at {place[0]}' if place else ''}: {found[found.lastindex or 0]}"
        forbidden = probe.proofs | (set() if self._tolerated is None else probe.doubts - self._tolerated)
        warnings = list(_WARNING.finditer(outcome.built.log))
        for place_, text, name in (warning.groups() for warning in warnings):
            if name in forbidden:
                return f"undefined behaviour at {place_}: {text}"
        if agree(ran, expected) != probe.is_cure:
            return None
        hints = [f"; see {warning[1]}: {warning[2]}" for warning in warnings if warning[3] in probe.doubts]
        ending = f" (it {how})" if (how := ends_badly(ran)) else ""
        return probe.complaint + ending + "".join(hints[-1:])
