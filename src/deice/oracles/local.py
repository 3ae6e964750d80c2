"""The oracle that runs a case on this machine."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from deice.model import Case, Progress, Trial, Untestable, Verdict, size_of
from deice.oracles.judge import judge
from deice.oracles.runner import in_folder
from deice.process import Finished, run
from deice.process.run import default_memory_cap
from deice.process.warm import run_warm
from deice.store.files import inside

# Messages are matched in English, and a case must not depend on the caller's locale.
STEADY_ENV = {"LC_ALL": "C"}


class LocalOracle:
    """Runs each test in a fresh folder.

    Unless `timeout` is given, a test may take ten times as long as recent tests that showed the
    failure, so that a candidate that hangs costs little.
    """

    def __init__(self, progress: Progress, timeout: float | None = None, memory: int | None = None) -> None:
        self.progress = progress
        self.fixed_timeout = timeout
        self.memory = memory or default_memory_cap()
        self._usual: dict[str, tuple[int, float]] = {}  # By program: the size and seconds of recent runs.

    async def __call__(self, case: Case) -> Trial:
        size = size_of(case.files)
        try:
            bare = LocalOracle(Progress(), memory=self.memory)  # It may be pickled for another machine.
            work = partial(bare.run_steps, case.with_files({}), timeout=self._timeout(case, size))
            finished = await in_folder(case.files, (*case.steps, *case.check.verify), work)
        except Untestable as error:
            return Trial(Verdict.UNTESTABLE, log=str(error))
        trial = judge(case, finished)
        self.observe(case, trial)
        return trial

    def observe(self, case: Case, trial: Trial) -> None:
        """Count a run, and learn from it how long a test usually takes."""
        size = size_of(case.files)
        self.progress.tested(size, trial.seconds)
        if trial.same:
            _, before = self._usual.get(case.steps[-1].argv[0], (0, 0.0))
            self._usual[case.steps[-1].argv[0]] = size, max(trial.seconds, 0.8 * before)

    async def run_steps(self, case: Case, folder: Path, timeout: float | None) -> Finished:
        """Run the steps in `folder` until one fails. The result is that of the last, with the time of all."""
        env = {"TMPDIR": str(folder), **({} if case.check.kind == "script" else STEADY_ENV)}
        seconds, patience = 0.0, case.check.seconds
        for step in (*case.steps, *case.check.verify):
            stdin = inside(folder, step.stdin) if step.stdin else None
            if step.server:
                finished = await run_warm(step, folder, env | step.env, timeout, self.memory)
            else:
                finished = await run(
                    step.argv,
                    folder,
                    env | step.env,
                    stdin=stdin,
                    timeout=timeout,
                    memory=self.memory,
                    patience=patience,
                    confined=step.confined,
                    until=step.until,
                )
            seconds += finished.seconds
            if finished.status != 0:
                break
        return replace(finished, seconds=seconds)

    def _timeout(self, case: Case, size: int) -> float | None:
        if case.check.seconds:
            return 60 + 20 * case.check.seconds  # The patience comes first, unless the work is spread over processes.
        if self.fixed_timeout or not (usual := self._usual.get(case.steps[-1].argv[0])):
            return self.fixed_timeout
        usual_size, seconds = usual
        return 2 + 10 * seconds * max(1, size / max(usual_size, 1))
