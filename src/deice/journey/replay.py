"""Does a case still fail, and how often?"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from deice.journey.announce import announce
from deice.journey.checks import one_run
from deice.journey.common import complete, time_limit
from deice.journey.verify import with_verifiers
from deice.model import Findings, Options, Rate, Trial, Verdict
from deice.oracles.odds import runs_for
from deice.store import CaseFolder


@dataclass(frozen=True)
class Replay:
    """`trial` is a run that showed the failure if any did, else one that did not pass if any did not."""

    trial: Trial
    findings: Findings


def replay(case: Path | str, *, runs: int | None = None, options: Options | None = None) -> Replay:
    """Run the smallest form of a stored case `runs` times. The case is not changed.

    By default it runs once, or for an intermittent failure until that shows or a pass is believable.
    """
    return complete(_replay(Path(case), runs, options or Options()))


async def _replay(path: Path, runs: int | None, options: Options) -> Replay:
    with CaseFolder.open(path) as folder:
        case, findings = folder.reduced(), folder.findings
    announce(case, options.progress)
    oracle, counts = one_run(case, options.progress), Counter[Verdict]()
    examples = {Verdict.UNTESTABLE: Trial(Verdict.UNTESTABLE, log="the time limit came before any run had ended")}
    async with time_limit(options):
        for _ in range(runs or runs_for(case.check.rate)):
            trial = await oracle(case)
            examples[trial.verdict] = trial
            counts[trial.verdict] += 1
            if runs is None and trial.verdict is not Verdict.PASS:
                break
        if set(counts) == {Verdict.PASS} and (verified := await with_verifiers(case, oracle)):
            options.progress.note("It passes, but not with the compiler's verifiers on, so the bug is not gone.")
            examples[verified.verdict] = verified
            counts[verified.verdict] += 1
    telling = min(counts, key=lambda v: (v is not Verdict.SAME, v is Verdict.PASS), default=Verdict.UNTESTABLE)
    return Replay(examples[telling], replace(findings, rate=Rate(counts[Verdict.SAME], counts.total())))
