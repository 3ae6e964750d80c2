"""A release build checks little, so before a failure is called gone, ask the compiler to verify its own work."""

from collections.abc import Sequence

from deice.model import Case, Compiler, Oracle, Trial
from deice.toolchains import toolchain_of


def missing_verifiers(compiler: Compiler | None, argv: Sequence[str]) -> list[str]:
    """A flag may be two words, as `-mllvm -verify-machineinstrs` is."""
    flags = map(str.split, toolchain_of(compiler).verifier_flags)
    return [word for words in flags if words[-1] not in argv for word in words]


async def with_verifiers(case: Case, oracle: Oracle) -> Trial | None:
    """The trial of the case with its toolchain's verifier flags added, if that shows a compiler bug."""
    argv = case.steps[-1].argv
    if not (added := missing_verifiers(case.compiler, argv)):
        return None
    trial = await oracle(case.with_argv(*argv, *added))
    return trial if trial.failure and trial.failure.compiler_bug else None
