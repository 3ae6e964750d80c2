"""The part that runs on a Dask worker."""

import asyncio
import pickle
import zlib
from dataclasses import dataclass
from typing import Any

from distributed import get_worker

from deice.journey.cluster.programs import fingerprint
from deice.model import Untestable
from deice.oracles.runner import Work, here
from deice.version import __version__

CACHED_BYTES = 128 << 20
CANCEL_SECONDS = 0.05
_cache: dict[str, bytes] = {}  # Compressed files by hash, the least recently used first.


@dataclass(frozen=True)
class Job:
    hashes: dict[str, str]  # By file name.
    sent: dict[str, bytes]  # By hash: the files that this worker has not had yet, compressed.
    programs: dict[tuple[str, bool], str | None]  # The fingerprints on the sender's machine.
    work: Work[Any]
    version: str


def _files(job: Job) -> dict[str, bytes] | None:
    _cache.update(job.sent)
    if not _cache.keys() >= set(job.hashes.values()):
        return None
    for digest in job.hashes.values():
        _cache[digest] = _cache.pop(digest)
    files = {name: zlib.decompress(_cache[digest]) for name, digest in job.hashes.items()}
    excess = sum(map(len, _cache.values())) - CACHED_BYTES
    while excess > 0:
        excess -= len(_cache.pop(next(iter(_cache))))
    return files


async def run_job(key: str, packed: bytes) -> bytes | None:
    """The pickled result, or None if a file has left the cache. Dask would take plain arguments apart."""
    job: Job = pickle.loads(packed)
    if job.version != __version__:
        raise Untestable(f"it has deice {__version__}")
    files = _files(job)
    for (name, is_xla), wanted in job.programs.items():
        if (found := await fingerprint(name, is_xla)) != wanted:
            raise Untestable(f"its {name} differs from this machine's" if found else f"it has no {name}")
    if files is None:
        return None
    task, test = get_worker().state.tasks[f"test-{key}"], asyncio.ensure_future(here(files, job.work))
    try:
        # Dask lets a cancelled task run on, and a candidate that nobody waits for may hang.
        while task.state == "executing" and not test.done():
            await asyncio.wait([test], timeout=CANCEL_SECONDS)
    finally:
        test.cancel()
        await asyncio.wait([test])
    return None if test.cancelled() else pickle.dumps(test.result())
