"""Scratch folders, all below one root that is removed however deice ends."""

import atexit
import functools
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deice.model import Files
from deice.process import guardian
from deice.store import write_files


@functools.cache
def scratch_root() -> str:
    root = tempfile.mkdtemp(prefix="deice-")
    watcher = subprocess.Popen(
        [sys.executable, "-P", guardian.__file__, root],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    atexit.register(watcher.communicate)
    return root


@contextmanager
def scratch_folder(files: Files | None = None) -> Iterator[Path]:
    """A fresh folder that holds `files`, removed on leaving."""
    folder = Path(tempfile.mkdtemp(dir=scratch_root()))
    try:
        write_files(folder, files or {})
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
