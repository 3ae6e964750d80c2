"""Run the user's command, and freeze its failure as a case."""

import itertools
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from deice.journey.common import complete, tail, until_it_fails
from deice.journey.script import repro_script
from deice.logs import same_bug
from deice.model import BadInput, Case, Check, Findings, NothingToDo, Options, Origin, Rate, Trial, Verdict
from deice.oracles import LocalOracle, judge
from deice.process import run, scratch_folder
from deice.store import CaseFolder, Command
from deice.toolchains import Call, Frozen, identify, toolchain_of

CRASH = Check("crash")


def capture(
    command: Sequence[str], out: Path | str | None = None, *, check: Check = CRASH, options: Options | None = None
) -> Findings:
    """Run `command` in the working folder and store its failure as a case in `out`, by default `deice-case`.

    Raises `NothingToDo` if the command passes, or fails for a reason that is not a compiler bug.
    """
    return complete(_capture(command, Path(out) if out else unused_case_name(), check, options or Options()))


def unused_case_name() -> Path:
    names = itertools.chain(["deice-case"], (f"deice-case-{number}" for number in itertools.count(2)))
    return next(Path(name) for name in names if not os.path.lexists(name))


def _refuse_bad_input(command: Sequence[str], out: Path, check: Check) -> None:
    if not command:
        raise BadInput("no command was given: put it after `--`")
    if not shutil.which(command[0]):
        raise BadInput(f"{command[0]}: no such program")
    CaseFolder.refuse_if_used(out)
    try:
        re.compile(check.pattern)
    except re.error as error:
        raise BadInput(f"--match is not a regular expression: {error}") from error


async def _capture(command: Sequence[str], out: Path, check: Check, options: Options) -> Findings:
    _refuse_bad_input(command, out, check)
    program = os.path.abspath(command[0]) if os.sep in command[0] else command[0]
    call = Call([program, *command[1:]], Path.cwd())
    probe = Case({}, (), check, compiler=await identify(program))
    options.progress.step("Running the command")
    seen, runs = await _observe(call, probe, options)
    assert seen.failure
    options.progress.note(f"Found: {seen.failure.summary()}")

    options.progress.step("Capturing")
    toolchain = toolchain_of(probe.compiler)
    env = {name: os.environ[name] for name in toolchain.variables if name in os.environ}
    case, frozen = await _freeze(call, env, probe, seen, options)
    findings = Findings(
        failure=case.failure, origin=_origin(frozen, seen), rate=Rate(1, runs), stage=toolchain.stage(case)
    )
    originals = {**frozen.sources, "log.txt": seen.log.encode()}
    return CaseFolder.create(out, case, Command(tuple(command), env), findings, originals, repro_script(case)).findings


async def _observe(call: Call, probe: Case, options: Options) -> tuple[Trial, int]:
    """Run the command as the user would, showing the output of its first run."""
    echoes = itertools.chain([options.progress.output], itertools.repeat(None))

    async def once() -> Trial:
        with scratch_folder() as folder:  # It takes the crash bundles that a compiler leaves in TMPDIR.
            env = {"TMPDIR": str(folder), "LANGUAGE": "en"}
            return judge(probe, await run(call.argv, call.cwd, env, echo=next(echoes)))

    trial, runs = await until_it_fails(once)
    if trial.same:
        return trial, runs
    if trial.failure is None:
        wanted = "does not print what --match names" if probe.check.kind == "match" else "passes"
        raise NothingToDo(f"the command {wanted} ({runs} runs), so there is nothing to reduce")
    if trial.failure.kind == "resource":
        raise NothingToDo(f"this is not a compiler bug: the machine ran short ({trial.failure.message})")
    if probe.check.kind == "match":
        raise NothingToDo(f"the command fails, but not with what --match names: {trial.failure.message}")
    if ("No such file or directory" in trial.log and "no input files" in trial.log) or "no such file" in trial.log:
        raise BadInput(trial.failure.message)
    raise NothingToDo(
        f"this is an ordinary error, not a compiler crash: {trial.failure.message}\n"
        "If the compiler is wrong to say so, name the message with --match REGEX."
    )


async def _freeze(call: Call, env: dict[str, str], probe: Case, seen: Trial, options: Options) -> tuple[Case, Frozen]:
    """The first frozen form of the call that fails in the same way, away from the project."""
    assert seen.failure
    oracle, trial = LocalOracle(options.progress), Trial(Verdict.PASS)
    async for frozen in toolchain_of(probe.compiler).freeze(call):
        steps = tuple(replace(step, env=env | step.env) for step in frozen.steps)
        case = replace(probe, files=frozen.files, steps=steps)
        trial = await oracle(case)
        is_alike = trial.failure and (probe.check.kind != "crash" or same_bug(trial.failure, seen.failure))
        if trial.same and is_alike and len(trial.diagnostics) <= len(seen.diagnostics):
            return replace(case, failure=trial.failure), frozen
    raise BadInput(f"the failure does not show once its inputs are copied out of the project:{tail(trial.log)}")


def _origin(frozen: Frozen, seen: Trial) -> Origin:
    line = next((place.line for place in seen.clues.places if place.file == frozen.source), None)
    return Origin(frozen.source, line)
