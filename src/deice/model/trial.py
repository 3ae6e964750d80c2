"""The answer to one test."""

from collections.abc import Awaitable, Callable
from enum import StrEnum

import msgspec

from deice.model.case import Case
from deice.model.failure import Clues, Diagnostic, Failure


class Verdict(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    PASS = "pass"
    REJECTED = "rejected"  # The input's fault.
    UNTESTABLE = "untestable"  # The machine's fault; never cached.


class Trial(msgspec.Struct, frozen=True):
    verdict: Verdict
    failure: Failure | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    seconds: float = 0.0
    log: str = ""
    clues: Clues = Clues()
    status: int = 0  # Of a script, or of the program that a wrong-result check ran.

    @property
    def same(self) -> bool:
        return self.verdict is Verdict.SAME


Oracle = Callable[[Case], Awaitable[Trial]]
"""Tests a case. Cancelling the call kills every process that it started."""
