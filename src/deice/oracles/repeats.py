"""Oracles for a failure that may show on only some runs."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

from msgspec.structs import replace

from deice.model import Case, Oracle, Rate, Trial, Verdict
from deice.oracles.odds import keeps_rate, runs_to_show
from deice.oracles.wrappers import brief, cached, key_of

FIRST_DOUBT, DOUBT_GROWTH = 6, 4
FIRST_CONFIDENCE, LAST_CONFIDENCE = 0.8, 0.97
ENOUGH_FAILURES, MOST_RUNS, MEASURING_SECONDS = 10, 400, 30
_FINAL = (Verdict.REJECTED, Verdict.UNTESTABLE)


class Unsteady(Exception):
    """A case that showed the failure has now passed, or failed in another way."""


class Watchful:
    """A cache for a failure that is thought to be steady, which now and then makes sure that it is.

    Only passes and other crashes could be an intermittent failure's doing, so only they lead to a second look, and ever
    more rarely: a thousand passes cost four runs.
    """

    def __init__(self, oracle: Oracle, known: Case) -> None:
        self._oracle, self._cached, self._known = oracle, cached(oracle), known
        self._passes, self._doubt = 0, FIRST_DOUBT

    async def __call__(self, case: Case) -> Trial:
        trial = await self._cached(case)
        if trial.same:
            self._known = case
        self._passes += trial.verdict in (Verdict.PASS, Verdict.DIFFERENT) and trial.seconds > 0
        if self._passes >= self._doubt:
            self._doubt *= DOUBT_GROWTH
            await self.look_again(self._known)
        return trial

    async def look_again(self, case: Case) -> None:
        trial = await self._oracle(case)
        is_error = trial.failure is not None and trial.failure.kind == "user-error"
        if is_error or trial.verdict in (Verdict.PASS, Verdict.DIFFERENT):
            raise Unsteady


@dataclass
class _Count:
    failures: int = 0
    runs: int = 0
    trial: Trial = field(default_factory=lambda: Trial(Verdict.PASS))  # The most telling so far.

    @property
    def rate(self) -> Rate:
        return Rate(self.failures, self.runs)


class Tally:
    """The cache for an intermittent failure. It keeps counts, not verdicts, so that no pass is final."""

    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle
        self._counts: defaultdict[bytes, _Count] = defaultdict(_Count)

    async def _once(self, case: Case, count: _Count) -> Trial:
        trial = await self._oracle(case)
        if trial.verdict is not Verdict.UNTESTABLE:
            count.runs += 1
            count.failures += trial.same
            if trial.same or (not count.failures and trial.verdict is not Verdict.PASS):
                count.trial = brief(trial)
        return trial

    async def until_it_fails(self, case: Case, runs: int, most: int | None = None) -> Trial:
        """Up to `runs` more runs, and `most` in all. An ordinary error is taken to be steady."""
        count = self._counts[key_of(case)]
        trial, limit = count.trial, min(count.runs + runs, most or runs)
        while not trial.same and trial.verdict not in _FINAL and count.runs < limit:
            trial = await self._once(case, count)
        return count.trial if trial.verdict is Verdict.PASS and count.trial.verdict is not Verdict.PASS else trial

    def test(self, rate: float) -> Oracle:
        """Misses the failure now and then, since the search asks again about what matters."""
        runs, most = runs_to_show(rate, FIRST_CONFIDENCE), runs_to_show(rate, LAST_CONFIDENCE)
        return lambda case: self.until_it_fails(case, runs, most)

    def confirm(self, rate: float) -> Oracle:
        """Accepts a case only if it fails about as often as `rate`."""

        async def test(case: Case) -> Trial:
            count, seconds = self._counts[key_of(case)], 0.0
            while (is_kept := keeps_rate(count.rate, rate)) is None:
                trial = await self._once(case, count)
                seconds += trial.seconds
                if trial.verdict is Verdict.UNTESTABLE or (trial.verdict is Verdict.REJECTED and not count.failures):
                    return trial
            return replace(count.trial, seconds=seconds) if is_kept else Trial(Verdict.PASS, seconds=seconds)

        return test

    async def measure(self, case: Case) -> Rate:
        """Run until the rate is known to about a third of itself, or roughly if runs are slow."""
        count, deadline = self._counts[key_of(case)], time.monotonic() + MEASURING_SECONDS
        while count.failures < ENOUGH_FAILURES and count.runs < MOST_RUNS:
            is_late = time.monotonic() > deadline + (0 if count.failures > 1 else 3 * MEASURING_SECONDS)
            if is_late or (await self._once(case, count)).verdict is Verdict.UNTESTABLE:
                break
        return count.rate
