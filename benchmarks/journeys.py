"""Take each case through `deice run` as its user would, and compare the findings with its facts.toml.

    python benchmarks/journeys.py [--keep DIR] [CASE...]

It prints a Markdown table, and exits 1 if any case disagrees. `deice` must be on the PATH. The total
includes the reduction of any child cases.
"""

import argparse
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CASES = Path(__file__).parent / "cases"
COLUMNS = "case", "reduced s", "blame s", "total s", "tokens", "valid", "children", "workarounds", "disagrees"
FAMILIES = {"g++": "gcc", "clang++": "clang", "jaxlib": "xla", "spirv-tools": "spirv-opt"}
Table = dict[str, Any]


def start(case: Path, facts: Table, scratch: Path) -> tuple[list[str], Path]:
    """Copy the case, and return what follows `deice run`, with the folder to run it in."""
    copy = shutil.copytree(case, scratch / "project")
    folder = copy if " src/" in facts["command"] else copy / "src"
    if facts["language"] == "hlo":
        return [facts["input"]], folder
    words = subprocess.check_output(f"printf '%s\\n' {facts['command']}", shell=True, text=True).splitlines()
    if facts["input"] in words and not (folder / facts["input"]).exists():
        subprocess.run([copy / "prepare", folder], check=True)
    return [*facts.get("options", []), "--", *words], folder


def disagreements(facts: Table, found: Table, toolchain: str) -> Iterator[str]:
    if found["stage"] != facts["stage"]:
        yield f"stage {found['stage']}, not {facts['stage']}"
    if "needed_flags" in facts and (found["flags"] is None or set(found["flags"]) != set(facts["needed_flags"])):
        yield f"flags {found['flags']}, not {facts['needed_flags']}"
    guilty = None if facts.get("front_end") else facts.get("pass")  # In a front end, `pass` only describes the place.
    if ("pass" in facts or "front_end" in facts) and found["pass"] != guilty:
        yield f"pass {found['pass']}, not {guilty}"
    tried = {label.split()[0]: mark for mark, labels in (found["versions"] or {}).items() for label in labels}
    for mark in ("bad", "good", "different"):
        for compiler in facts.get(mark, []):
            name, version = [*re.split(r"[- ](?=\d)", compiler), ""][:2]
            if FAMILIES.get(name, name) != toolchain:
                continue
            marks = {seen for each, seen in tried.items() if f"{each}.".startswith(f"{version}.") or not version}
            if mark not in marks and (marks or shutil.which(compiler)):
                yield f"{compiler} {' and '.join(marks) or 'not tried'}, not {mark}"


def reproduces(kept: Path, scratch: Path) -> bool:
    moved = shutil.copytree(kept, scratch / "moved to here")
    return subprocess.run([moved / "repro.sh"], cwd="/", capture_output=True).returncode == 0


def journey(case: Path, keep: Path | None, scratch: Path) -> list[object]:
    facts, kept = tomllib.loads((case / "facts.toml").read_text()), (keep or scratch) / case.name
    is_reduced = (kept / "case.toml").exists()
    if is_reduced:
        command, folder = ["deice", "blame", "--json", str(kept)], scratch
    else:
        words, folder = start(case, facts, scratch)
        command = ["deice", "run", "--json", "--out", str(kept), *words]
    started = time.monotonic()
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    total = time.monotonic() - started
    kept.with_name(f"{case.name}.{command[1]}.log").write_text(f"{shlex.join(command)}\n{done.stderr}{done.stdout}")
    if done.returncode:
        return [case.name, "", "", f"{total:.1f}", *[""] * 4, f"exit {done.returncode}: {done.stderr[-200:]!r}"]
    found = json.loads(done.stdout)
    lines = re.findall(r"^\[ *([\d.]+) s\] (.*)", done.stderr, re.M)
    steps = {name: float(seconds) for seconds, name in reversed(lines)}  # The first of each: a child repeats them.
    blaming, reduced = steps["Blaming"], found["reduced"] or {}
    toolchain = tomllib.loads((kept / "case.toml").read_text()).get("toolchain", {}).get("toolchain", "")
    faults = [*disagreements(facts, found, toolchain), *([] if reproduces(kept, scratch) else ["repro.sh fails"])]
    return [
        case.name,
        "" if is_reduced else f"{steps['Dropping flags']:.1f}",
        f"{steps.get('Writing the report', total) - blaming:.1f}",
        f"{total:.1f}",
        reduced.get("tokens"),
        json.dumps(reduced.get("valid")),
        " ".join(found["children"] or ()),
        len(found["workarounds"] or ()),
        "; ".join(faults),
    ]


def main() -> int:
    names = sorted(case.name for case in CASES.iterdir())
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="names in benchmarks/cases (default: all)")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the case folders and logs here; one that is here is only blamed"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(names):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    if keep := arguments.keep and arguments.keep.resolve():
        keep.mkdir(parents=True, exist_ok=True)
    print("| " + " | ".join(COLUMNS) + " |\n" + "|---" * len(COLUMNS) + "|", flush=True)
    agrees = True
    for name in arguments.cases or names:
        with tempfile.TemporaryDirectory() as scratch:
            row = journey(CASES / name, keep, Path(scratch))
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
        agrees = agrees and not row[-1]
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
