"""The processes of one run: watching them against limits, and ending them."""

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

import psutil

T = TypeVar("T")
WATCH_SECONDS = 0.25
LAST_WORDS_SECONDS = 20  # For a stuck compiler to print its stack, which may run a symboliser.
LAST_WORK_SECONDS = 0.25  # Of that, its own processor time.

Limit = Literal["time", "memory", "output", "patience"]


@dataclass(frozen=True)
class Limits:
    """`patience` is how long one process may work, in seconds of processor time, or all of them sleep."""

    timeout: float | None = None
    memory: int | None = None
    patience: float | None = None


def _members(leader: int) -> list[int]:
    """A session, not a process group: `timeout` and shells with job control start groups of their own."""
    members = []
    for pid in psutil.pids():
        try:
            if os.getsid(pid) == leader:
                members.append(pid)
        except OSError:
            continue
    return members


def kill_session(leader: int) -> None:
    killed: set[int] = set()
    while survivors := set(_members(leader)) - killed:
        for pid in survivors:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        killed |= survivors


def _measure(leader: int, measure: Callable[[psutil.Process], T]) -> dict[int, T]:
    values = {}
    for pid in _members(leader):
        with contextlib.suppress(psutil.Error):
            values[pid] = measure(psutil.Process(pid))
    return values


class _Patience:
    """Counts processor time, so that a busy machine does not make a compiler look stuck."""

    def __init__(self, leader: int, seconds: float) -> None:
        self.leader, self.seconds = leader, seconds
        self.used: dict[int, float] = {}
        self.moved = time.monotonic()

    def stuck(self) -> int | None:
        before, self.used = self.used, _measure(self.leader, lambda process: sum(process.cpu_times()[:2]))
        if not self.used:
            return None
        busiest = max(self.used, key=self.used.__getitem__)
        if self.used[busiest] >= self.seconds:
            return busiest
        statuses = _measure(self.leader, psutil.Process.status).values()
        if before != self.used or {psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP}.intersection(statuses):
            self.moved = time.monotonic()
        elif time.monotonic() - self.moved >= self.seconds:
            return max(self.used)  # The youngest is the one that the others wait for.
        return None


async def watch(leader: int, ended: asyncio.Future[None], limits: Limits) -> Limit | None:
    """Wait until `ended`, or return the limit that the session has reached.

    Memory is sampled, since an address-space limit would break sanitizers. A process that outlasts the patience is
    aborted, which makes a compiler say where it was, and makes a build fail as it would at a crash.
    """
    deadline = time.monotonic() + (limits.timeout or float("inf"))
    patience = _Patience(leader, limits.patience) if limits.patience else None
    interval = min(WATCH_SECONDS, patience.seconds / 3) if patience else WATCH_SECONDS
    while True:
        await asyncio.wait([ended], timeout=min(interval, deadline - time.monotonic()))
        if ended.done():
            return None
        if time.monotonic() >= deadline:
            return "time"
        if limits.memory and sum(_measure(leader, lambda process: process.memory_info().rss).values()) > limits.memory:
            return "memory"
        if patience and (stuck := patience.stuck()):
            with contextlib.suppress(OSError):
                os.kill(stuck, signal.SIGABRT)
            # A handler can deadlock, if the signal came inside malloc.
            await _last_words(leader, ended, stuck, patience.used[stuck])
            return "patience"


async def _last_words(leader: int, ended: asyncio.Future[None], stuck: int, used: float) -> None:
    """The handler of opt and llc prints the stack and returns, so a process that works on has said all."""
    deadline, asleep = time.monotonic() + LAST_WORDS_SECONDS, _Patience(leader, float("inf"))
    while not ended.done() and time.monotonic() < min(deadline, asleep.moved + 1):
        await asyncio.wait([ended], timeout=WATCH_SECONDS)
        asleep.stuck()
        if asleep.used.get(stuck, 0) > used + LAST_WORK_SECONDS:
            return
