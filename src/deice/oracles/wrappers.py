"""Oracles around another oracle."""

import hashlib
from collections.abc import Awaitable, Callable

import msgspec
from msgspec.structs import replace

from deice.model import Case, Oracle, Trial, Verdict

Guard = Callable[[Case, Trial], Awaitable[Trial | None]]
"""Looks at a case that showed the failure, and returns the trial that speaks against it, if any."""


def key_of(case: Case) -> bytes:
    """Names go through `repr`, since they need not be UTF-8."""
    about = repr((list(case.files), case.steps, case.check, case.failure))
    return hashlib.sha1(msgspec.msgpack.encode((about, list(case.files.values())))).digest()


def brief(trial: Trial) -> Trial:
    """A trial as it is remembered: small, and free of cost."""
    return replace(trial, log="", seconds=0.0, diagnostics=trial.diagnostics[:10])


def cached(oracle: Oracle) -> Oracle:
    """Never test one case twice."""
    trials: dict[bytes, Trial] = {}

    async def test(case: Case) -> Trial:
        key = key_of(case)
        if key in trials:
            return trials[key]
        trial = await oracle(case)
        if trial.verdict is not Verdict.UNTESTABLE:
            trials[key] = brief(trial)
        return trial

    return test


def guarded(oracle: Oracle, guard: Guard) -> Oracle:
    """Reject a case that shows the failure but that `guard` objects to. The guard runs on no other case."""

    async def test(case: Case) -> Trial:
        trial = await oracle(case)
        if trial.same and (objection := await guard(case, trial)):
            untestable = objection.verdict is Verdict.UNTESTABLE
            return objection if untestable else replace(objection, verdict=Verdict.REJECTED)
        return trial

    return test
