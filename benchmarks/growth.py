#!/usr/bin/env python3
"""How the time and memory of deice itself grow: copies of a preprocessed program, under a test that only greps."""

import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import deice

CASE = Path(__file__).resolve().parent / "cases" / "gcc12-coro-try-ice"


def measure(copies: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([CASE / "prepare", folder], check=True)
        path = Path(folder, "input.ii")
        program = path.read_bytes()
        path.write_bytes(b"".join(b"namespace copy%d {\n%s}\n" % (number, program) for number in range(copies)))
        size, started = path.stat().st_size / 1e6, time.process_time()
        script = deice.ScriptOptions(commands="grep -q 'co_await get' input.ii", backup=False)
        deice.reduce_files(None, [path], script=script, options=deice.Options(jobs=1))
    seconds, memory = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return f"| {size:.0f} | {seconds:.1f} | {seconds / size:.2f} | {memory:,.0f} | {memory / size:.0f} |"


if __name__ == "__main__":
    print("| Input, MB | Own seconds | For each MB | Peak memory, MB | For each MB |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for row in pool.map(measure, map(int, sys.argv[1:] or (2, 6, 18))):
            print(row, flush=True)
