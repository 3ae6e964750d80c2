"""Hints under an opaque script: watch its first run, and call its compiler directly to read the errors."""

import os
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from deice.journey.shrink import Confirm, Test
from deice.journey.validity import kind_of, without_new_errors
from deice.model import Case, Check, Files, Oracle, Trial, Verdict
from deice.oracles import judge
from deice.process import scratch_folder
from deice.process.guardian import MARK
from deice.process.trace import Process, trace
from deice.toolchains import Call, identify, toolchain_for, toolchain_of

_NOT_THE_COMPILERS = frozenset([MARK, "TMPDIR", "PWD", "OLDPWD", "SHLVL", "_"])


async def watch(script: Case, timeout: float | None) -> tuple[Trial, Case | None]:
    """Run the script once. Return its verdict, and a case for the compiler call that it made, if there is one."""
    with scratch_folder(script.files) as folder:
        finished, processes = await trace(script.steps[0].argv, folder, {"TMPDIR": str(folder)}, timeout)
        calls = [process for process in processes if _compiles_an_input(process, script.files, folder)]
        for process in sorted(calls, key=lambda process: not process.status):  # One that failed says most.
            program = process.argv[0] if "/" not in process.argv[0] else str(Path(process.cwd, process.argv[0]))
            compiler = await identify(program)
            if hint := toolchain_of(compiler).hint:
                argv = [program, *(word.replace(f"{folder}/", "") for word in process.argv[1:])]
                env = {name: value for name, value in process.env.items() if os.environ.get(name) != value}
                env = {name: value for name, value in env.items() if name not in _NOT_THE_COMPILERS}
                case = Case(script.files, (hint(Call(argv, folder, env)),), Check("crash"), compiler=compiler)
                return judge(script, finished), case
    return judge(script, finished), None


def _compiles_an_input(process: Process, files: Files, folder: Path) -> bool:
    if not process.argv or not toolchain_for(process.argv[0]) or Path(process.cwd) != folder.resolve():
        return False
    return any(word.removeprefix(f"{folder}/").removeprefix("./") in files for word in process.argv[1:])


async def hinted(hint: Case, runner: Oracle, script: Confirm) -> Test:
    """A test that asks the compiler, which is quicker than the script and gives errors. Doubt is left to the script."""
    first = await runner(hint)
    if first.failure and first.failure.kind == "user-error" and first.diagnostics:
        return _with_errors_read(hint, runner, script, first)
    if first.verdict is Verdict.UNTESTABLE or (first.failure and not first.failure.compiler_bug):
        return lambda files, with_errors: script(files)
    crashes = replace(hint, failure=first.failure)
    compiler = without_new_errors(runner, first)

    async def test(files: Files, with_errors: bool) -> Trial:
        if not (with_errors or first.same):
            return await script(files)
        if files == hint.files and first.same:
            return replace(first, seconds=0.0)
        trial = await compiler(crashes.with_files(files))
        if not first.same:
            return await script(files) if trial.verdict is Verdict.PASS else trial
        # A script may be content with a crash that differs a little, or that comes after an error.
        is_doubtful = not trial.same and trial.failure and trial.failure.compiler_bug
        return await script(files) if is_doubtful and not with_errors else trial

    return test


def _with_errors_read(hint: Case, runner: Oracle, script: Confirm, first: Trial) -> Test:
    """The script wants an ordinary error, so only it can judge. The errors that come before that one say what broke."""
    wanted = kind_of(first.diagnostics[0])

    async def test(files: Files, with_errors: bool) -> Trial:
        trial = await script(files)
        if trial.same or not with_errors:
            return replace(trial, failure=first.failure) if trial.same else trial
        said = await runner(hint.with_files(files))
        errors = tuple(takewhile(lambda error: kind_of(error) != wanted, said.diagnostics))
        return replace(trial, diagnostics=errors, seconds=trial.seconds + said.seconds)

    return test
