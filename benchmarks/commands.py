#!/usr/bin/env python3
"""Time each command once, on a small and on a large crash of g++ 12. `deice` must be on the PATH."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

LARGE = Path(__file__).resolve().parent / "cases/gcc12-coro-try-ice/src/blob_client.cpp"
SMALL = """struct Pair { int a, b; };
void pack(int *__restrict out, Pair *in, int *slot, int n) {
  for (int i = 0; i < n; i++) {
    out[4 * i] = in[i].a, out[4 * i + 1] = in[i].b;
    out[4 * i + 2] = slot[in[i].a], out[4 * i + 3] = slot[in[i].b];
  }
}
"""
COMMANDS = (
    "--help",
    "capture --out case -- g++-12 -std=gnu++20 -O3 -c crash.cpp",
    "replay case --runs 1",
    "reduce case",
    "blame case",
    "report case --bundle",
    "explain case/original/log.txt",
    "bugs add --db bugs.db case",
    "bugs list --db bugs.db",
    "bugs retest --db bugs.db",
    "toolchains list",
)


def seconds(command: str, folder: str) -> float:
    started = time.monotonic()
    subprocess.run(["deice", *command.split()], cwd=folder, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    return time.monotonic() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        Path(small, "crash.cpp").write_text(SMALL)
        shutil.copy(LARGE, Path(large, "crash.cpp"))
        print("| Command | Small, seconds | Large, seconds |\n|---|---|---|")
        for command in COMMANDS:
            print(f"| `deice {command}` | {seconds(command, small):.2f} | {seconds(command, large):.2f} |", flush=True)
