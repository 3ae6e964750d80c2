"""The fewest flags with which a case still fails."""

from deice.bisection import minimal_subset
from deice.model import Case, Oracle
from deice.toolchains import toolchain_of


async def with_fewest_flags(case: Case, oracle: Oracle) -> Case:
    """A flag that a named reference has too stays, since it may decide what the program means."""
    argv, shared = case.steps[-1].argv, {word for step in case.check.reference for word in step.argv}
    groups = [group for group in toolchain_of(case.compiler).flags(case) if argv[group[0]] not in shared]

    def keeping(kept: list[list[int]]) -> Case:
        gone = set[int]().union(*groups).difference(*kept)
        return case.with_argv(*(word for index, word in enumerate(argv) if index not in gone))

    async def still_fails(kept: list[list[int]]) -> bool:
        return (await oracle(keeping(kept))).same

    return keeping(await minimal_subset(groups, still_fails))
