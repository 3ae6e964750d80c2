"""Run one process under limits on time, memory and output, and leave nothing of it behind."""

import asyncio
import contextlib
import functools
import os
import resource
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from deice.model import Untestable
from deice.process.guardian import MARK
from deice.process.scratch import scratch_root

KEPT_OUTPUT = 1 << 20  # Bytes kept from each end of a stream.
WATCH_SECONDS = 0.25

Limit = Literal["time", "memory"]


@dataclass(frozen=True)
class Finished:
    """`status` is negative for a death by signal. `stopped` names the limit at which deice killed it."""

    status: int
    stdout: bytes
    stderr: bytes
    seconds: float
    stopped: Limit | None = None

    @property
    def log(self) -> str:
        return (self.stdout + self.stderr).decode(errors="replace")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def default_memory_cap() -> int:
    """A core's share of the machine, and enough for a large compile."""
    total = psutil.virtual_memory().total
    return min(max(total // (usable_cores() + 1), 4 << 30), total * 3 // 4)


class _Listener(asyncio.SubprocessProtocol):
    def __init__(self, echo: Callable[[bytes, bool], None] | None) -> None:
        loop = asyncio.get_running_loop()
        self.exited: asyncio.Future[None] = loop.create_future()
        self.drained: asyncio.Future[None] = loop.create_future()
        self.streams = {1: bytearray(), 2: bytearray()}
        self.echo = echo

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        stream = self.streams[fd]
        stream += data
        if len(stream) > 3 * KEPT_OUTPUT:
            del stream[KEPT_OUTPUT:-KEPT_OUTPUT]
        if self.echo:
            self.echo(data, fd == 2)

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)


def _session(leader: int) -> list[int]:
    """A session, not a process group: `timeout` and shells with job control start groups of their own."""
    members = []
    for pid in psutil.pids():
        try:
            if os.getsid(pid) == leader:
                members.append(pid)
        except OSError:
            continue
    return members


def _kill_session(leader: int) -> None:
    killed: set[int] = set()
    while survivors := set(_session(leader)) - killed:
        for pid in survivors:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        killed |= survivors


def _resident_bytes(leader: int) -> int:
    total = 0
    for pid in _session(leader):
        with contextlib.suppress(psutil.Error):
            total += psutil.Process(pid).memory_info().rss
    return total


async def _watch(leader: int, exited: asyncio.Future[None], timeout: float | None, memory: int | None) -> Limit | None:
    """Memory is sampled, since an address-space limit would break sanitizers."""
    deadline = time.monotonic() + (timeout or float("inf"))
    while True:
        await asyncio.wait([exited], timeout=min(WATCH_SECONDS, deadline - time.monotonic()))
        if exited.done():
            return None
        if time.monotonic() >= deadline:
            return "time"
        if memory and _resident_bytes(leader) > memory:
            return "memory"


async def run(
    argv: Sequence[str],
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    *,
    stdin: Path | None = None,
    timeout: float | None = None,
    memory: int | None = None,
    echo: Callable[[bytes, bool], None] | None = None,
) -> Finished:
    """Run `argv` with `env` added to deice's own environment. Cancelling the call kills all that it started."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    listener = _Listener(echo)
    started = time.monotonic()
    try:
        with stdin.open("rb") if stdin else contextlib.nullcontext(subprocess.DEVNULL) as source:
            transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: listener,
                *argv,
                cwd=cwd,
                env={**os.environ, **(env or {}), MARK: scratch_root()},
                stdin=source,
                start_new_session=True,
            )
    except OSError as error:
        raise Untestable(f"cannot run {argv[0]}: {error.strerror}") from error
    try:
        stopped = await _watch(transport.get_pid(), listener.exited, timeout, memory)
    finally:
        seconds = time.monotonic() - started
        _kill_session(transport.get_pid())
        with contextlib.closing(transport):
            if not listener.drained.done():
                await asyncio.wait([listener.drained], timeout=1)  # A daemon may hold the pipes open.
    status = transport.get_returncode()
    stdout, stderr = map(bytes, listener.streams.values())
    return Finished(-signal.SIGKILL if status is None else status, stdout, stderr, seconds, stopped)
