"""Pass deice's standard input on to a command, and keep a copy."""

import contextlib
import os
import select
import stat
import threading
from collections.abc import Iterator
from pathlib import Path

from deice.process.scratch import scratch_folder

POLL_SECONDS = 0.05


@contextlib.contextmanager
def feed(source: int | None, kept: bytearray) -> Iterator[Path | None]:
    """A file for the command's standard input. It gives the text of the descriptor `source`, which `kept` gains too.

    A pipe or a terminal is copied as its text comes, since it may never end.
    """
    if source is None:
        yield None
        return
    with scratch_folder() as folder:
        path = folder / "input"
        if stat.S_ISREG(os.fstat(source).st_mode):
            kept += os.pread(source, os.fstat(source).st_size, os.lseek(source, 0, os.SEEK_CUR))
            path.write_bytes(kept)
            yield path
            return
        os.mkfifo(path)
        done = threading.Event()
        threading.Thread(target=_copy, args=(source, path, kept, done), daemon=True).start()
        try:
            yield path
        finally:
            done.set()


def _copy(source: int, path: Path, kept: bytearray, done: threading.Event) -> None:
    with contextlib.suppress(OSError), path.open("wb", buffering=0) as pipe:  # The command may stop reading.
        while not done.is_set():
            if select.select([source], [], [], POLL_SECONDS)[0] and not done.is_set():
                if not (data := os.read(source, 1 << 16)):
                    return
                kept += data
                pipe.write(data)
