"""Run one process under limits on time, memory and output, and leave nothing of it behind."""

import asyncio
import contextlib
import functools
import os
import re
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from deice.model import BadInput, Untestable
from deice.process.confine import confinement
from deice.process.guardian import MARK
from deice.process.scratch import guard_session, scratch_root
from deice.process.session import Limit, Limits, kill_session, watch

KEPT_OUTPUT = 1 << 20  # Bytes kept from each end of a stream.
# Linux hands a core to a collector, such as systemd-coredump, at any limit but 1. No file is written at 1 either.
NO_CORE = 1 if sys.platform == "linux" else 0
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
LONGEST_LINE = 1000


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
    """A core's share of the machine, and enough for a large compile, unless `DEICE_MEMORY_MB` says otherwise."""
    if wanted := os.environ.get("DEICE_MEMORY_MB"):
        if not wanted.isdecimal() or not int(wanted):
            raise BadInput(f"DEICE_MEMORY_MB is {wanted!r}, not a whole number of 1 or more")
        return int(wanted) << 20
    total = psutil.virtual_memory().total
    for name in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            total = min(total, int(Path(name).read_text()))
    return min(max(total // (usable_cores() + 1), 4 << 30), total * 3 // 4)


class _Listener(asyncio.SubprocessProtocol):
    def __init__(self, echo: Callable[[bytes, bool], None] | None, stops_a_flood: bool, until: str) -> None:
        loop = asyncio.get_running_loop()
        self.exited: asyncio.Future[None] = loop.create_future()
        self.drained: asyncio.Future[None] = loop.create_future()
        self.streams = {1: bytearray(), 2: bytearray()}
        self.echo = echo
        self.stops_a_flood = stops_a_flood
        self.flooded = False
        self.until = re.compile(until.encode()) if until else None
        self.has_said_enough = False

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if self.has_said_enough:
            return
        stream = self.streams[fd]
        stream += data
        if len(stream) > 3 * KEPT_OUTPUT:
            del stream[KEPT_OUTPUT:-KEPT_OUTPUT]
            if self.stops_a_flood:
                self.flooded = True
                self.process_exited()
        if self.until and (match := self.until.search(stream, max(len(stream) - len(data) - LONGEST_LINE, 0))):
            del stream[match.end() :]  # How much more had come is chance.
            self.has_said_enough = True
            self.process_exited()
        if self.echo:
            self.echo(data, fd == 2)

    def process_exited(self) -> None:
        if not self.exited.done():
            self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)


def environment(env: Mapping[str, str] | None) -> dict[str, str]:
    """The variables of a child. The mark lets the guardian find it if deice is killed."""
    return {**os.environ, **(env or {}), MARK: scratch_root()}


async def run(
    argv: Sequence[str],
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    *,
    stdin: Path | None = None,
    timeout: float | None = None,
    memory: int | None = None,
    patience: float | None = None,
    confined: bool = False,
    until: str = "",
    echo: Callable[[bytes, bool], None] | None = None,
) -> Finished:
    """Run `argv` with `env` added to deice's own environment. Cancelling the call kills all that it started.

    `patience` is explained at `Limits`. A `confined` process can write only below `cwd`, and has no network.
    Once its output matches the pattern `until`, it is ended and counts as having exited with 1.
    """
    hard_limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
    resource.setrlimit(resource.RLIMIT_CORE, (NO_CORE if hard_limit else 0, hard_limit))
    listener = _Listener(echo, stops_a_flood=confined, until=until)
    started = time.monotonic()
    try:
        with (
            stdin.open("rb") if stdin else contextlib.nullcontext(subprocess.DEVNULL) as source,
            confinement(cwd or Path.cwd()) if confined else contextlib.nullcontext() as confine,
        ):
            transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: listener,
                *argv,
                cwd=cwd,
                env=environment(env),
                stdin=source,
                start_new_session=True,
                preexec_fn=confine,
            )
    except OSError as error:
        raise Untestable(f"cannot run {argv[0]}: {error.strerror}") from error
    except subprocess.SubprocessError as error:
        raise Untestable(f"this machine does not let deice confine {argv[0]}") from error
    try:
        guard_session(transport.get_pid(), is_alive=True)
        stopped = await watch(transport.get_pid(), listener.exited, Limits(timeout, memory, patience))
    finally:
        seconds = time.monotonic() - started
        kill_session(transport.get_pid())
        guard_session(transport.get_pid(), is_alive=False)
        with contextlib.closing(transport):
            if not listener.drained.done():
                await asyncio.wait([listener.drained], timeout=1)  # A daemon may hold the pipes open.
    status = 1 if listener.has_said_enough else transport.get_returncode()
    stopped = "output" if listener.flooded else stopped
    stdout, stderr = map(bytes, listener.streams.values())
    return Finished(-signal.SIGKILL if status is None else status, stdout, stderr, seconds, stopped)
