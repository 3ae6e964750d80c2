"""Warm workers: a program that is slow to start stays alive and does one job after another.

A worker reads one line of JSON for each job, `{"argv": [...], "cwd": "...", "env": {...}}`, writes the job's log to
standard error, and answers with the job's exit status as one line on standard output. It exits at the end of its
input. If it dies, its death is the job's result, and the next job gets a new worker.
"""

import asyncio
import atexit
import json
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from deice.model import Step, Untestable
from deice.process.run import KEPT_OUTPUT, Finished, environment
from deice.process.scratch import scratch_root
from deice.process.session import Limits, kill_session, watch

START_SECONDS = 60  # Added to the time limit of a worker's first job.


class _Worker:
    def __init__(self, argv: tuple[str, ...], env: Mapping[str, str]) -> None:
        self.log = tempfile.TemporaryFile(buffering=0, dir=scratch_root())  # noqa: SIM115
        try:
            self.process = subprocess.Popen(
                argv,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.log,
                env=environment(env),
                start_new_session=True,
            )
        except OSError as error:
            raise Untestable(f"cannot run {argv[0]}: {error.strerror}") from error

    async def do(self, job: Mapping[str, object], limits: Limits) -> Finished:
        assert self.process.stdin and self.process.stdout
        loop, started, answers = asyncio.get_running_loop(), time.monotonic(), self.process.stdout
        answered: asyncio.Future[None] = loop.create_future()
        self.log.seek(0)  # The worker shares this position.
        self.log.truncate()
        self.process.stdin.write(json.dumps(job).encode() + b"\n")
        loop.add_reader(answers, lambda: None if answered.done() else answered.set_result(None))
        try:
            stopped = await watch(self.process.pid, answered, limits)
        finally:
            loop.remove_reader(answers)
        if stopped:
            kill_session(self.process.pid)
        answer = answers.readline()
        status = int(answer) if answer else self.process.wait()
        return Finished(status, b"", os.pread(self.log.fileno(), KEPT_OUTPUT, 0), time.monotonic() - started, stopped)

    def close(self) -> None:
        kill_session(self.process.pid)
        with self.process, self.log:
            pass


_idle: defaultdict[object, list[_Worker]] = defaultdict(list)


@atexit.register
def _close_idle() -> None:
    while _idle:
        for worker in _idle.popitem()[1]:
            worker.close()


async def run_warm(step: Step, cwd: Path, env: Mapping[str, str], timeout: float | None, memory: int) -> Finished:
    """Do a step in an idle worker that was started with the step's variables. Cancelling the call kills the worker."""
    idle = _idle[step.server, frozenset(step.env.items())]
    while idle and idle[-1].process.poll() is not None:
        idle.pop().close()
    limits = Limits(timeout and timeout + (0 if idle else START_SECONDS), memory)
    worker = idle.pop() if idle else _Worker(step.server, step.env)
    try:
        finished = await worker.do({"argv": step.argv, "cwd": str(cwd), "env": dict(env)}, limits)
    except BaseException:
        worker.close()
        raise
    idle.append(worker)
    return finished
