"""Learn which programs a command starts, with their true arguments."""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from deice.process.run import Finished, run
from deice.process.scratch import scratch_folder


@dataclass
class Process:
    """`status` is None for a program that replaced itself with another, or that was still running."""

    program: str
    argv: list[str]
    cwd: str
    env: dict[str, str]
    status: int | None = None


async def trace(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float | None = None
) -> tuple[Finished, list[Process]]:
    """Run a command, and list its programs in the order of their start: none where tracing is not possible."""
    if sys.platform != "linux":
        return await run(argv, cwd, env, timeout=timeout), []
    with scratch_folder({"record": b""}) as folder:
        tracer = [sys.executable, "-IS", str(Path(__file__).with_name("tracer.py")), str(folder / "record")]
        finished = await run([*tracer, *argv], cwd, env, timeout=timeout)
        lines = (folder / "record").read_text().split("\n")[:-1]
    processes: list[Process] = []
    running: dict[int, Process] = {}
    for event in map(json.loads, lines):
        pid = event.pop("pid")
        if "argv" in event:
            running[pid] = Process(**event)
            processes.append(running[pid])
        elif pid in running:
            running.pop(pid).status = event["status"]
    return finished, processes
