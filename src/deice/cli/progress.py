"""Progress as plain lines, for logs and for terminals without colour."""

import re
import sys
import time
from typing import TextIO

from deice.model import Files, Progress, size_of

LARGE_BYTES = 100_000
QUIET_SECONDS = 10


def printable(text: str) -> str:
    """Text from sources and logs must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", text)


def size_text(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} KB" if size >= 1e3 else f"{size} B"


class PlainProgress(Progress):
    def __init__(self, stream: TextIO, with_statistics: bool) -> None:
        self.started = time.monotonic()
        self.tests = 0
        self._large_tests = 0
        self._stream = stream
        self._with_statistics = with_statistics
        self._last_shown = (float("inf"), self.started)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def say(self, text: str) -> None:
        print(printable(text), file=self._stream, flush=True)

    def step(self, name: str) -> None:
        self.say(f"[{self.elapsed:5.1f} s] {name}")

    def note(self, text: str) -> None:
        self.say(text)

    def output(self, data: bytes, is_error: bool) -> None:
        """All of it goes to standard error, since standard output is for results."""
        sys.stderr.buffer.write(data)
        sys.stderr.buffer.flush()

    def tested(self, size: int, seconds: float) -> None:
        self.tests += 1
        self._large_tests += size > LARGE_BYTES

    def shrunk(self, files: Files) -> None:
        size, (last_size, last_time) = size_of(files), self._last_shown
        if size < 0.7 * last_size or time.monotonic() - last_time > QUIET_SECONDS:
            self._last_shown = size, time.monotonic()
            self.say(f"[{self.elapsed:5.1f} s] {size_text(size)} after {self.tests:,} tests")

    def statistics(self, table: str) -> None:
        if self._with_statistics:
            self.say(f"{table}\nruns of a compiler or script: {self.tests}, of which over 100 KB: {self._large_tests}")
