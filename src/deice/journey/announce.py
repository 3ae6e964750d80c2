"""A case may be a colleague's, so say what it will run before running it."""

from msgspec.structs import replace

from deice.journey.script import command_line
from deice.model import Case, Progress


def announce(case: Case, progress: Progress) -> None:
    for step in (*case.steps, *case.check.verify, *case.check.reference):
        for argv in filter(None, (step.argv, step.server)):
            progress.step(f"The case runs {command_line(replace(step, argv=argv))}")
