"""Shrink a stored case: its files first, then its flags."""

from pathlib import Path

from msgspec.structs import replace

from deice.journey.common import complete, tail, time_limit
from deice.journey.script import command_line, repro_script
from deice.journey.shrink import shrink, tokens_in
from deice.journey.validity import only_valid, other_validator, own_validator, without_new_errors
from deice.logs import same_failure
from deice.model import Case, Files, Findings, NothingToDo, Options, Oracle, Reduced, Untestable, Verdict
from deice.oracles import LocalOracle, cached
from deice.store import CaseFolder
from deice.toolchains import toolchain_of


def reduce(case: Path | str, *, options: Options | None = None) -> Findings:
    """Shrink the case in a folder, starting from its smallest files so far. What is stored always reproduces."""
    return complete(_reduce(Path(case), options or Options()))


async def _reduce(path: Path, options: Options) -> Findings:
    with CaseFolder.open(path) as folder:
        async with time_limit(options):
            await _Reduction(folder, options).run()
        return folder.findings


class _Reduction:
    def __init__(self, folder: CaseFolder, options: Options) -> None:
        self.folder = folder
        self.options = options
        self.case = folder.reduced()
        self.runner = cached(LocalOracle(options.progress))
        self.valid: bool | None = None

    async def run(self) -> None:
        case, runner, progress = self.case, self.runner, self.options.progress
        for step in case.steps:
            progress.step(f"Checking {command_line(step)}")
        first = await runner(case)
        if first.verdict is Verdict.UNTESTABLE:
            raise Untestable(f"the case cannot be tested here:{tail(first.log)}")
        if not first.same:
            raise NothingToDo(f"the case no longer shows its failure:{tail(first.log)}")
        test = confirm = without_new_errors(runner, first)
        validator = await own_validator(case, runner)
        if not validator and (validator := await other_validator(case, runner)):
            test = only_valid(test, runner, validator)  # A front end that crashes has not seen all of the input.
        if validator:
            confirm, self.valid = only_valid(confirm, runner, validator), True
        cheap = await self._cheapened(without_new_errors(runner, first))

        progress.step("Reducing")
        await shrink(
            case.files,
            lambda files, _: test(cheap.with_files(files)),
            lambda files: confirm(case.with_files(files)),
            self._store_files,
            self.options,
        )
        progress.step("Dropping flags")
        await self._drop_empty_files(confirm)
        await self._drop_flags(confirm)
        if not validator and await other_validator(self.case, runner):
            self.valid = True
        self._store(self.case)

    async def _cheapened(self, oracle: Oracle) -> Case:
        """The cheapest way to run the case that still tells its failure from others."""
        failure = self.case.failure
        assert failure
        for cheap in toolchain_of(self.case.compiler).cheapen(self.case):
            trial = await oracle(replace(cheap, failure=None))
            if trial.same and trial.failure:
                # Without a symboliser a backtrace names other frames, or none.
                is_alike = same_failure(replace(trial.failure, frames=failure.frames), failure)
                if is_alike and (trial.failure.signature or not failure.signature):
                    return replace(cheap, failure=trial.failure)
        return self.case

    async def _drop_empty_files(self, confirm: Oracle) -> None:
        case = self.case
        left = case.with_files({name: data for name, data in case.files.items() if data.strip() or name == case.main})
        if left != case and (await confirm(left)).same:
            self._store(left)

    async def _drop_flags(self, confirm: Oracle) -> None:
        groups = toolchain_of(self.case.compiler).flags(self.case)
        argv, dropped = self.case.steps[-1].argv, set[int]()
        pending = [groups] if groups else []
        while pending:
            some = pending.pop()
            gone = dropped.union(*some)
            candidate = self.case.with_argv(*(word for index, word in enumerate(argv) if index not in gone))
            if (await confirm(candidate)).same:
                dropped = gone
                self._store(candidate)
            elif len(some) > 1:
                pending += [some[: len(some) // 2], some[len(some) // 2 :]]

    def _store_files(self, files: Files) -> None:
        self._store(self.case.with_files(files))

    def _store(self, case: Case) -> None:
        self.case = case
        argv = case.steps[-1].argv
        findings = replace(
            self.folder.findings,
            reduced=Reduced(tuple(f"reduced/{name}" for name in case.files), tokens_in(case.files), self.valid),
            flags=tuple(" ".join(argv[i] for i in group) for group in toolchain_of(case.compiler).flags(case)),
        )
        self.folder.save(reduced=case, findings=findings, extras=repro_script(case))
