"""Where a test runs: in a scratch folder here, or wherever the runner in force sends it."""

from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Protocol, TypeVar

from deice.model import Files, Step
from deice.process import scratch_folder

T = TypeVar("T")
Work = Callable[[Path], Awaitable[T]]


class Runner(Protocol):
    @property
    def jobs(self) -> int:
        """How many tests it can run at once."""

    async def __call__(self, files: Files, steps: Sequence[Step], work: Work[T]) -> T: ...


RUNNER: ContextVar[Runner | None] = ContextVar("runner", default=None)


async def here(files: Files, work: Work[T]) -> T:
    with scratch_folder(files) as folder:
        return await work(folder)


async def in_folder(files: Files, steps: Sequence[Step], work: Work[T]) -> T:
    """Do `work`, which runs `steps`, in a fresh folder that holds `files`. It must pickle, and so must its result."""
    runner = RUNNER.get()
    return await (runner(files, steps, work) if runner else here(files, work))
