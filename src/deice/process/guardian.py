"""A script that cleans up after deice, even after `kill -9`.

It waits for its standard input to close, which happens when deice ends in any way. Then it kills
every process that carries the run's mark in its environment, and removes the scratch folder.
"""

import contextlib
import shutil
import sys

import psutil

MARK = "DEICE_SCRATCH"


def kill_marked(root: str) -> bool:
    """Kill the marked processes and their descendants. Say whether there were any."""
    found = False
    for process in psutil.process_iter(["environ"]):
        if (process.info["environ"] or {}).get(MARK) == root:
            found = True
            with contextlib.suppress(psutil.Error):
                for member in [process, *process.children(recursive=True)]:
                    with contextlib.suppress(psutil.Error):
                        member.kill()
    return found


def main(root: str) -> None:
    sys.stdin.read()
    for _ in range(100):  # A process may fork while it is being killed.
        if not kill_marked(root):
            break
    shutil.rmtree(root, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
