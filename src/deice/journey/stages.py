"""Run a driver's stages one by one, to learn which of them fails and which wrote its input."""

import re
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from deice.model import Case, Files
from deice.oracles.local import STEADY_ENV
from deice.process import Finished, run, scratch_folder
from deice.toolchains import toolchain_of
from deice.toolchains.toolchain import Stage


def _contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


async def run_stages(stages: Sequence[Stage], folder: Path) -> AsyncIterator[tuple[Stage, Finished, Files]]:
    """Each stage with its result and the files that it wrote, up to the first that fails."""
    before = _contents(folder)
    for stage in stages:
        finished = await run(stage.step.argv, folder, {"TMPDIR": str(folder), **STEADY_ENV, **stage.step.env})
        after = _contents(folder)
        yield stage, finished, {name: data for name, data in after.items() if before.get(name) != data}
        if finished.status != 0:
            return
        before = after


async def failing_stage(case: Case) -> tuple[str, str | None]:
    """The stage that fails, and the one that wrote what it failed on, unless that is the user's own source."""
    toolchain = toolchain_of(case.compiler)
    if toolchain.stages:
        writers: dict[str, str] = {}
        with scratch_folder(case.files) as folder:
            async for stage, finished, written in run_stages(await toolchain.stages(case), folder):
                is_matched = case.check.kind == "match" and re.search(case.check.pattern, finished.log, re.M)
                if finished.status != 0 or is_matched:
                    return stage.name, _writer(writers, stage, finished.log)
                writers |= {name: stage.name for name in written if stage.name != "preprocess"}
    return toolchain.stage(case), None


def _writer(writers: dict[str, str], stage: Stage, log: str) -> str | None:
    """The first error may lie in a file that the stage's input only includes."""
    error = next((line for line in log.splitlines() if re.search(r"\berror\b", line)), "")
    named = [name for name in writers if name in error]
    given = [word for word in stage.step.argv if word in writers and not word.endswith(".module_id")]
    return next((writers[name] for name in named + given), None)
