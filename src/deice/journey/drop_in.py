"""The stand-in for creduce and cvise: a script judges, and the files shrink in place."""

import itertools
import os
import shlex
import shutil
import tempfile
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from deice.journey.common import complete, tail, time_limit
from deice.journey.hang import with_place
from deice.journey.hints import hinted, watch
from deice.journey.intermittent import Repetition
from deice.journey.limits import refuse_if_large
from deice.journey.rename import with_short_names
from deice.journey.shrink import Confirm, Test, shrink, tokens_in
from deice.journey.validity import without_new_errors
from deice.languages import generic, language_of
from deice.model import (
    BadInput,
    Case,
    Check,
    Files,
    Findings,
    NothingToDo,
    Options,
    Oracle,
    Reduced,
    Step,
    Trial,
    Verdict,
)
from deice.oracles import LocalOracle, cached
from deice.oracles.stuck import impatient
from deice.outline import Language
from deice.store import replace_file, write_files

FIRST_RUN_SECONDS = 300


@dataclass(frozen=True)
class ScriptOptions:
    """The options of creduce and cvise that deice honours."""

    commands: str | None = None  # Shell text to run in place of a script.
    timeout: float | None = None  # Replaces the adaptive limit on each run.
    backup: bool = True  # First copy each input to its name plus `.orig`.
    as_c: bool = True  # If not, C and C++ files are treated as plain text.
    also_interesting: int | None = None  # Copy the inputs to `deice-extra/` when the script exits with this.
    save_temps: bool = False  # Copy the inputs of every run to `deice-temps/`.
    rename: bool = False  # Shorten the names in the result.


def reduce_files(
    test: Path | str | None,
    inputs: Sequence[Path | str],
    *,
    script: ScriptOptions | None = None,
    options: Options | None = None,
) -> Findings:
    """Shrink files and folders in place while the script `test` exits 0.

    It runs with no arguments, in a fresh folder that holds the inputs.
    """
    return complete(_reduce_files(test, list(map(Path, inputs)), script or ScriptOptions(), options or Options()))


def _script_step(test: Path | str | None, commands: str | None) -> Step:
    if commands is not None:
        return Step((shutil.which("bash") or "/bin/sh", "-c", commands))
    if test is None or not os.path.isfile(test):
        raise BadInput(f"{test}: no such test script")
    if not os.access(test, os.X_OK):
        raise BadInput(f"{test} is not executable: run `chmod +x {shlex.quote(str(test))}`")
    with open(test, "rb") as script:
        if script.readline(1000).endswith(b"\r\n"):
            raise BadInput(f"{test} has Windows line ends (CRLF), which a shell cannot run")
    return Step(("/bin/sh", "-c", shlex.quote(os.path.abspath(test))))


def _paths_by_name(inputs: list[Path]) -> dict[str, Path]:
    """Each file by the name under which the script finds it: its relative path, or else its base name."""
    paths: dict[str, Path] = {}
    for given in inputs:
        if not (given.is_file() or given.is_dir()):
            raise BadInput(f"{given}: no such file or folder")
        name = Path(given.resolve().name if given.name == ".." else given.name)
        name = name if given.is_absolute() or ".." in given.parts else given
        members = [path for path in sorted(given.rglob("*")) if path.is_file()] if given.is_dir() else [given]
        for path in members:
            key = str(name / path.relative_to(given))
            if paths.setdefault(key, path.resolve()) != path.resolve():
                raise BadInput(f"two inputs would both be named {key}: give them by relative paths")
            if path is not given and not path.resolve().is_relative_to(given.resolve()):
                raise BadInput(f"{path} is a link that leaves {given}, and deice will not change what it points at")
    if not paths:
        raise BadInput("there is no file to reduce")
    refuse_if_large(sum(path.stat().st_size for path in paths.values()))
    return paths


def _with_base_names(files: Files) -> Files:
    """creduce shows each input under its base name, and cvise under its relative path, so give both."""
    counts = Counter(name.rpartition("/")[2] for name in files) + Counter(name.partition("/")[0] for name in files)
    aliases = {base: data for name, data in files.items() if counts[base := name.rpartition("/")[2]] == 1}
    return {**files, **aliases}


def _back_up(path: Path) -> None:
    """An older backup is never overwritten."""
    path = path.resolve() if path.is_dir() else path
    for suffix in itertools.chain([".orig"], (f".orig.{number}" for number in itertools.count(1))):
        copy = path.with_name(path.name + suffix)
        if not os.path.lexists(copy):
            if path.is_dir():
                shutil.copytree(path, copy, symlinks=True)
            else:
                replace_file(copy, path.read_bytes(), mode_from=path)
            return
        if copy.is_file() and path.is_file() and copy.read_bytes() == path.read_bytes():
            return


def _saving(oracle: Oracle, wanted: ScriptOptions) -> Oracle:
    async def test(case: Case) -> Trial:
        trial = await oracle(case)
        for name, save in (
            ("deice-temps", wanted.save_temps),
            ("deice-extra", trial.status == wanted.also_interesting),
        ):
            if save:
                os.makedirs(name, exist_ok=True)
                write_files(Path(tempfile.mkdtemp(prefix="", dir=name)), case.files)
        return trial

    return test


async def _reduce_files(
    test: Path | str | None, inputs: list[Path], wanted: ScriptOptions, options: Options
) -> Findings:
    step, paths = _script_step(test, wanted.commands), _paths_by_name(inputs)
    if test and Path(test).resolve() in paths.values():
        raise BadInput(f"the test script {test} is among the files to reduce: move it out")
    stored = {name: path.read_bytes() for name, path in paths.items()}
    script = Case(_with_base_names(stored), (step,), Check("script"))
    local = LocalOracle(options.progress, wanted.timeout)
    repetition = Repetition(_saving(local, wanted), script, options.progress)
    history = [script]

    def case_of(files: Files) -> Case:
        return script.with_files(_with_base_names(files))

    def confirm(files: Files) -> Awaitable[Trial]:
        return repetition.confirm(case_of(files))

    def store(files: Files) -> None:
        history.append(case_of(files))
        for name, path in paths.items():
            if files[name] != stored[name]:
                replace_file(path, files[name], mode_from=path)
                stored[name] = files[name]

    def language(name: str) -> Language:
        return generic.LANGUAGE if not wanted.as_c and language_of(name).name == "c++" else language_of(name)

    async def work() -> None:
        once = await repetition.steadied(history[-1])
        cheap = await with_hints(lambda files: once(case_of(files)), repetition.is_steady or once != repetition.test)
        options.progress.step("Reducing")
        await shrink(dict(stored), cheap, confirm, store, options, language)

    async with time_limit(options):
        options.progress.step("Checking the script")
        with_hints = await _check_script(script, local, repetition, options)
        for path in inputs if wanted.backup else ():
            _back_up(path)
        await repetition.persist(work, history, lambda case: store(case.files))
        if wanted.rename:
            store(await with_short_names(dict(stored), confirm))
    return Findings(rate=repetition.measured, reduced=Reduced(tuple(map(str, paths.values())), tokens_in(stored)))


async def _check_script(
    script: Case, local: LocalOracle, repetition: Repetition, options: Options
) -> Callable[[Confirm, bool], Awaitable[Test]]:
    """Make sure that the script tells the input from nothing.

    Returns what makes the search's test, from the script's own and from whether that takes only one run.
    """
    trial, hint = await watch(script, local.fixed_timeout or FIRST_RUN_SECONDS) if options.hints else (None, None)
    if trial:
        local.observe(script, trial)
    if not (trial and trial.same):
        trial = await repetition.first(has_passed=trial is not None)
        if not trial.same:
            how = trial.failure.message if trial.failure else "in many runs"
            raise NothingToDo(f"the script does not accept the input ({how}). Its output:{tail(trial.log)}")
    if (empty := await repetition.test(script.with_files(dict.fromkeys(script.files, b"")))).same:
        raise NothingToDo(
            "the script accepts empty files too, so it tests nothing. It runs in a fresh folder, and must read "
            f"the inputs from there by their relative names. Its output:{tail(empty.log)}"
        )
    hinter, seconds = cached(LocalOracle(options.progress, timeout=2 + 2 * trial.seconds)), trial.seconds

    async def with_hints(test: Confirm, is_one_run: bool) -> Test:
        if hint is None:
            return lambda files, with_errors: test(files)
        if not repetition.is_steady:
            return await _sparing_repeats(hint, hinter, test, is_one_run)
        return await _sparing_the_wait(hint, hinter, seconds, options) or await hinted(hint, hinter, test)

    return with_hints


async def _sparing_repeats(hint: Case, hinter: Oracle, script: Confirm, is_one_run: bool) -> Test:
    """One run of the compiler finds an ordinary error, which the script would take for bad luck many times over."""
    first = await hinter(hint)
    if first.verdict not in (Verdict.SAME, Verdict.PASS):
        return lambda files, with_errors: script(files)

    async def test(files: Files, with_errors: bool) -> Trial:
        if with_errors or not is_one_run:
            trial = await without_new_errors(hinter, first)(hint.with_files(files))
            if trial.verdict is Verdict.REJECTED:
                return trial
        return await script(files)

    return test


async def _sparing_the_wait(hint: Case, hinter: Oracle, seconds: float, options: Options) -> Test | None:
    """If the script waits for a compiler that hangs, look at where that spins instead."""
    first = await hinter(hint)
    if first.verdict is not Verdict.REJECTED or not first.failure or first.failure.kind != "resource":
        return None
    runner = cached(LocalOracle(options.progress))
    hang = replace(hint, check=Check("hang", seconds=seconds))
    if not (first := await runner(hang)).same:
        return None
    hang = await with_place(replace(hang, failure=first.failure), options.progress)
    quick = without_new_errors(impatient(runner, hang), first)
    return lambda files, with_errors: quick(hang.with_files(files))
