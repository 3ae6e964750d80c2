"""A runner that hands each test to a free Dask worker that has the same programs as this machine.

Whatever goes wrong on a worker is no verdict: the test goes to another worker, and in the end it runs here.
All but `__call__` runs on the Dask client's own event loop, which outlives each step's.
"""

import asyncio
import hashlib
import logging
import pickle
import uuid
import warnings
import zlib
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace

from distributed import Client

from deice.journey.cluster.programs import fingerprint, programs_of
from deice.journey.cluster.worker import Job, run_job
from deice.model import BadInput, Files, Progress, Step, Untestable
from deice.oracles.runner import T, Work, here
from deice.process import usable_cores
from deice.version import __version__

CONNECT_SECONDS, FIRST_WORKER_SECONDS, ROLL_CALL_SECONDS = 10, 60, 1
MOST_FAULTS = 3  # For one test, which may itself be what kills the workers.


@dataclass
class _Worker:
    address: str
    threads: int
    busy: int = 0
    files: set[str] = field(default_factory=set)
    unfit_for: set[object] = field(default_factory=set)
    gone: asyncio.Future[None] = field(default_factory=asyncio.Future)


class Cluster:
    def __init__(self, scheduler: str, progress: Progress) -> None:
        self._progress = progress
        self._said: set[str] = set()
        self._workers: dict[str, _Worker] = {}
        self._changed = asyncio.Condition()
        self._cores = defaultdict[object, asyncio.Semaphore](lambda: asyncio.Semaphore(usable_cores()))
        for name in ("distributed", "distributed.client"):  # They log a traceback for each lost connection.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            self._client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False, name="deice")
        except Exception as error:
            raise BadInput(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
        self._loop = self._client.loop.asyncio_loop
        try:
            self._client.wait_for_workers(1, FIRST_WORKER_SECONDS)
            self._client.sync(self._call_roll)
        except OSError as error:
            self._client.close()
            raise BadInput(f"no worker has joined the Dask scheduler at {scheduler}") from error
        self._following = asyncio.run_coroutine_threadsafe(self._follow(), self._loop)
        progress.note(f"The cluster has {len(self._workers)} workers with {self.jobs} threads in all.")

    @property
    def jobs(self) -> int:
        return sum(worker.threads for worker in self._workers.values())

    def close(self) -> None:
        self._following.cancel()
        self._client.close(timeout=CONNECT_SECONDS)

    async def __call__(self, files: Files, steps: Sequence[Step], work: Work[T]) -> T:
        programs = {program: await fingerprint(*program) for program in programs_of(steps).items()}
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        placed = self._place(Job(hashes, {}, programs, work, __version__), files)
        if answer := await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(placed, self._loop)):
            result: T = pickle.loads(answer)
            return result
        self._say("The tests that no worker can run are run on this machine.")
        async with self._cores[asyncio.get_running_loop()]:
            return await here(files, work)

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._progress.note(text)

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(ROLL_CALL_SECONDS)
            await self._call_roll()

    async def _call_roll(self) -> None:
        """A task that is tied to a lost worker would wait for ever."""
        try:
            threads = await asyncio.wait_for(self._client.nthreads(), 3 * CONNECT_SECONDS)
        except Exception:
            self._say("The Dask scheduler does not answer.")
            threads = {}
        for address in self._workers.keys() - threads.keys():
            self._say(f"Worker {address} is gone; its tests are run again.")
            self._workers[address].gone.set_result(None)
        self._workers = {address: self._workers.get(address) or _Worker(address, n) for address, n in threads.items()}
        async with self._changed:
            self._changed.notify_all()

    async def _place(self, job: Job, files: Files) -> bytes | None:
        needs, lost = frozenset(job.programs.items()), 0
        while lost < MOST_FAULTS and (worker := await self._take(needs)):
            try:
                if answer := await self._ask(worker, job, files):
                    return answer
                lost += 1
            except CancelledError:  # By Dask, which has lost the task.
                lost += 1
            except Exception as error:
                worker.unfit_for.add(needs)
                lost += not isinstance(error, Untestable)
                self._say(f"Worker {worker.address} cannot test: {str(error).strip() or type(error).__name__}.")
            finally:
                worker.busy -= 1
                async with self._changed:
                    self._changed.notify_all()
        return None

    async def _take(self, needs: object) -> _Worker | None:
        async with self._changed:
            while fit := [worker for worker in self._workers.values() if needs not in worker.unfit_for]:
                worker = min(fit, key=lambda worker: worker.busy / worker.threads)
                if worker.busy < worker.threads:
                    worker.busy += 1
                    return worker
                await self._changed.wait()
        return None

    async def _ask(self, worker: _Worker, job: Job, files: Files) -> bytes | None:
        """None if the worker is lost, or has forgotten a file: then the next try sends them all."""
        new = {digest: files[name] for name, digest in job.hashes.items() if digest not in worker.files}
        sent = await asyncio.to_thread(lambda: {digest: zlib.compress(data, 1) for digest, data in new.items()})
        key = f"deice-{uuid.uuid4().hex}"
        task = self._client.submit(
            run_job, key, pickle.dumps(replace(job, sent=sent)), key=f"test-{key}", workers=[worker.address]
        )
        result = asyncio.ensure_future(task)
        try:
            await asyncio.wait([result, worker.gone], return_when=asyncio.FIRST_COMPLETED)
            answer: bytes | None = result.result() if result.done() and not result.cancelled() else None
        finally:
            result.cancel()
            task.release()
        worker.files = worker.files | new.keys() if answer else set()
        return answer
