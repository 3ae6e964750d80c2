#!/usr/bin/env python3
"""Run deice and the installed peers on the same cases and scripts, and print time, tests and tokens side by side.

Each reducer gets one job on one core. A "whole run" is one run of the case's script on the unreduced input.
"""

import argparse
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from dataclasses import asdict, dataclass
from pathlib import Path

from deice.outline.language import count_tokens

CASES = Path(__file__).parent / "cases"
COMMENTS = {".ll": rb"^\s*;.*$|\s; preds.*$", ".spv": rb"^;.*$"}
C_FAMILY = (".c", ".i", ".cpp", ".ii", ".cu")
LAST_WORDS_SECONDS = 10


@dataclass
class Result:
    case: str
    reducer: str
    finished: bool
    seconds: float
    whole_runs: int
    tests: int
    large_tests: int | None  # Runs on more than 100 KB; only deice counts them.
    tokens: int
    still_fails: bool
    sizes: list[tuple[float, int]]


def commands(facts: dict, name: str) -> dict[str, str]:
    """Each reducer that suits the input. One that names {out} leaves its result there."""
    suffix = Path(name).suffix
    found = {
        "deice": "deice reduce --jobs 1 --stats {test} {file}",
        "deice-no-hints": "deice reduce --jobs 1 --stats --no-hints {test} {file}",
        "cvise": "cvise --n 1 --tidy {test} {file}" + ("" if suffix in C_FAMILY else " --not-c"),
        "shrinkray": "shrinkray --parallelism 1 --ui basic --no-llm --no-restart --no-history {test} {file}",
    }
    if suffix == ".ll":
        version = re.findall(r"-\d+", facts["bad"][0])[0]
        found["llvm-reduce"] = f"llvm-reduce{version} --test {{test}} -o {{out}} {{file}}"
    if suffix == ".spv":
        found["spirv-reduce"] = "spirv-reduce {file} -o {out} -- {test}"
    return {reducer: text for reducer, text in found.items() if shutil.which(text.split()[0])}


def tokens_of(path: Path) -> int:
    """Words, strings and punctuation marks outside comment lines."""
    if path.suffix == ".spv":
        text = subprocess.run(["spirv-dis", "--raw-id", path], capture_output=True).stdout
    else:
        text = path.read_bytes()
    return count_tokens(re.sub(COMMENTS.get(path.suffix, rb"^\s*//.*$"), b"", text, flags=re.M))


def run_script(case: Path, name: str, data: bytes) -> tuple[bool, float]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(data)
        started = time.monotonic()
        status = subprocess.run([case / "interesting"], cwd=folder, capture_output=True).returncode
        return status == 0, time.monotonic() - started


def watch(argv: list[str], work: Path, outputs: list[Path], cap: float) -> tuple[bool, float, list[tuple[float, int]]]:
    """Run a reducer until it ends or reaches the cap, noting the size of its result over time."""
    started, sizes, capped = time.monotonic(), [], False
    with open(work / "log", "wb") as log:
        child = subprocess.Popen(argv, cwd=work, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0)
    while child.poll() is None:
        elapsed = time.monotonic() - started
        size = next((path.stat().st_size for path in outputs if path.exists()), 0)
        if size and (not sizes or size != sizes[-1][1]):
            sizes.append((round(elapsed, 2), size))
        if elapsed > cap + LAST_WORDS_SECONDS * capped:
            os.killpg(child.pid, signal.SIGKILL if capped else signal.SIGINT)
            capped = True
        time.sleep(0.02)
    return child.returncode == 0 and not capped, time.monotonic() - started, sizes


def race(case: Path, facts: dict, data: bytes, whole_run: float, reducer: str, options: argparse.Namespace) -> Result:
    name = facts["input"]
    command = commands(facts, name)[reducer]
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        source, out, calls, test = work / name, work / f"out{Path(name).suffix}", work / "calls", work / "test.sh"
        source.write_bytes(data)
        calls.touch()
        passed_on = '"$@"' if "{out}" in command else ""
        test.write_text(f"#!/bin/sh\necho >>{calls}\nexec {case}/interesting {passed_on}\n")
        test.chmod(0o755)
        argv = [word.format(test=test, file=name, out=out) for word in command.split()]
        finished, seconds, sizes = watch(argv, work, [out, source], options.cap)
        result = out if out.exists() else source
        # deice also calls the script's compiler for hints, and every such run counts as a test.
        own = re.search(r"script: (\d+), of which over 100 KB: (\d+)", (work / "log").read_text(errors="replace"))
        if options.keep:
            kept = options.keep / case.name / reducer
            kept.mkdir(parents=True, exist_ok=True)
            shutil.copy(result, kept / name)
            shutil.copy(work / "log", kept)
        tries = 1 if "rate" not in facts else round(10 / facts["rate"])
        return Result(
            case=case.name,
            reducer=reducer,
            finished=finished,
            seconds=round(seconds, 2),
            whole_runs=round(seconds / whole_run),
            tests=int(own[1]) if own else calls.stat().st_size,
            large_tests=int(own[2]) if own else None,
            tokens=tokens_of(result),
            still_fails=any(run_script(case, name, result.read_bytes())[0] for _ in range(tries)),
            sizes=[*sizes, (round(seconds, 2), result.stat().st_size)],
        )


def row(result: Result) -> str:
    more = "" if result.finished else "more than "
    tests = f"{result.tests:,}" + (f" ({result.large_tests})" if result.large_tests else "")
    tokens = f"{result.tokens:,}" + ("" if result.still_fails else ", and the bug is lost")
    cells = [result.case, result.reducer, f"{more}{result.seconds:.1f}", f"{more}{result.whole_runs:,}", tests, tokens]
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=sorted(path.name for path in CASES.iterdir()))
    parser.add_argument("--reducers", default="deice,cvise,shrinkray,llvm-reduce,spirv-reduce", help="by commas")
    parser.add_argument("--cap", type=float, default=300, help="stop each reducer after this many seconds")
    parser.add_argument("--keep", type=Path, help="a folder for each result, its log and its figures")
    parser.add_argument("--after", type=Path, metavar="KEPT", help="start from deice's results in a --keep folder")
    options = parser.parse_args()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    print("| Case | Reducer | Seconds | Whole runs | Tests (over 100 KB) | Tokens left |\n|---|---|---|---|---|---|")
    all_reproduce = True
    for case in (CASES.resolve() / name for name in options.cases):
        facts = tomllib.loads((case / "facts.toml").read_text())
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([case / "prepare", folder], check=True, stdout=subprocess.DEVNULL)
            data = Path(folder, facts["input"]).read_bytes()
        whole_run = statistics.median(run_script(case, facts["input"], data)[1] for _ in range(3))
        if options.after:
            data = (options.after / case.name / "deice" / facts["input"]).read_bytes()
        for reducer in (name for name in options.reducers.split(",") if name in commands(facts, facts["input"])):
            result = race(case, facts, data, whole_run, reducer, options)
            print(row(result), flush=True)
            all_reproduce &= result.still_fails or not reducer.startswith("deice")
            if options.keep:
                (options.keep / case.name / reducer / "result.json").write_text(json.dumps(asdict(result)))
    return 0 if all_reproduce else 1


if __name__ == "__main__":
    sys.exit(main())
