"""A release build checks little, so before a failure is called gone, ask the compiler to verify its own work."""

from deice.model import Case, Oracle, Trial
from deice.toolchains import toolchain_of


async def with_verifiers(case: Case, oracle: Oracle) -> Trial | None:
    """The trial of the case with its toolchain's verifier flags added, if that shows a compiler bug."""
    argv = case.steps[-1].argv
    added = [flag for flag in toolchain_of(case.compiler).verifier_flags if flag not in argv]
    if not added:
        return None
    trial = await oracle(case.with_argv(*argv, *added))
    return trial if trial.failure and trial.failure.compiler_bug else None
