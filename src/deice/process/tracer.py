"""A script that runs a command under ptrace and writes one JSON line for each program that it starts.

    tracer.py RECORD COMMAND...

It stops processes only at fork, exec and exit. It is a process of its own because a tracer must reap
every child, and it uses the standard library alone so that it starts quickly. Where tracing is
refused the command still runs, and RECORD stays empty.
"""

import contextlib
import ctypes
import json
import os
import signal
import sys

CONT, SEIZE, LISTEN = 7, 0x4206, 0x4208
EVENT_EXEC, EVENT_STOP = 4, 128
OPTIONS = 0x2 | 0x4 | 0x8 | 0x10  # Follow fork, vfork, clone and exec.
ALL_CHILDREN = 0x40000000  # __WALL


def _strings(pid: int, name: str) -> list[str]:
    with open(f"/proc/{pid}/{name}", "rb") as file:
        return [os.fsdecode(word) for word in file.read().split(b"\0")[:-1]]


def _describe(pid: int) -> dict[str, object]:
    return {
        "pid": pid,
        "program": os.readlink(f"/proc/{pid}/exe"),
        "argv": _strings(pid, "cmdline"),
        "cwd": os.readlink(f"/proc/{pid}/cwd"),
        "env": dict(entry.partition("=")[::2] for entry in _strings(pid, "environ")),
    }


def _start(command: list[str], ptrace: "ctypes._NamedFuncPointer") -> int:
    wait, release = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(release)
        os.read(wait, 1)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execvp(command[0], command)
    ptrace(SEIZE, child, 0, OPTIONS)
    os.close(release)
    return child


def main(record_path: str, command: list[str]) -> int:
    ptrace = ctypes.CDLL(None).ptrace
    ptrace.argtypes = [ctypes.c_long] * 4
    child = _start(command, ptrace)
    with open(record_path, "w") as record:
        while True:
            pid, status = os.waitpid(-1, ALL_CHILDREN)
            if not os.WIFSTOPPED(status):
                code = os.waitstatus_to_exitcode(status)
                print(json.dumps({"pid": pid, "status": code}), file=record)
                if pid == child:
                    return code if code >= 0 else 128 - code
                continue
            event, stop_signal = status >> 16, os.WSTOPSIG(status)
            if event == EVENT_EXEC:
                with contextlib.suppress(OSError):  # It was killed while stopped, or it changed its user.
                    print(json.dumps(_describe(pid)), file=record)
            if event == EVENT_STOP and stop_signal != signal.SIGTRAP:
                ptrace(LISTEN, pid, 0, 0)
            else:
                ptrace(CONT, pid, 0, 0 if event else stop_signal)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
