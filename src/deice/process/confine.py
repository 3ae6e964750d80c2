"""Confinement for a program that a reduction has mutated, and that may therefore do anything.

Landlock keeps its writes in one folder and its signals among its own processes. A seccomp filter takes away what
Landlock does not cover: sockets, and changes to the owner, mode, times and attributes of files.
"""

import ctypes
import errno
import os
import platform
import resource
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from deice.model import Untestable

LARGEST_FILE = 64 << 20

# From linux/landlock.h.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_WRITES = _WRITE_FILE | sum(1 << bit for bit in range(4, 15))  # Remove, make, link or rename, and truncate.
_KNOWN_RIGHTS = {1: (1 << 13) - 1, 2: (1 << 14) - 1}  # By ABI. Later ones know all of the above.
_SCOPE_SIGNAL = 1 << 1
_ABI_WITH_TRUNCATE, _ABI_WITH_SCOPES = 3, 6

_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2
_OPENAT2 = 437


@dataclass(frozen=True)
class _Machine:
    """The numbers of system calls."""

    audit_arch: int
    denied: tuple[int, ...]  # socket, setsid, then the chmod, chown, utime, setxattr and removexattr families.
    kill: int
    truncate: int
    opens: dict[int, int]  # Each with the position of its flags among the arguments.


_MACHINES = {
    "x86_64": _Machine(
        0xC000003E,
        (41, 112, 90, 91, 268, 92, 93, 94, 260, 132, 235, 261, 280, 188, 189, 190, 197, 198, 199),
        kill=62,
        truncate=76,
        opens={2: 1, 257: 2},
    ),
    "aarch64": _Machine(0xC00000B7, (198, 157, 52, 53, 54, 55, 88, 5, 6, 7, 14, 15, 16), 129, 45, {56: 2}),
}
_DENIED_EVERYWHERE = (425, 452, 463, 466, 469)  # io_uring_setup, fchmodat2, setxattrat, removexattrat, file_setattr.


def _filter(machine: _Machine, abi: int) -> bytes:
    """Classic BPF, whose jumps count the instructions to skip. It also denies what an older Landlock lets through."""
    load, mask, if_equal, if_at_least = 0x20, 0x54, 0x15, 0x35
    allow, deny = (0x06, 0, 0, 0x7FFF0000), (0x06, 0, 0, 0x00050000 | errno.EPERM)
    denied = [*machine.denied, *_DENIED_EVERYWHERE]
    denied += [machine.kill] if abi < _ABI_WITH_SCOPES else []
    denied += [machine.truncate, _OPENAT2] if abi < _ABI_WITH_TRUNCATE else []
    program = [(load, 0, 0, 4), (if_equal, 1, 0, machine.audit_arch), deny]
    program += [(load, 0, 0, 0), (if_at_least, 0, 1, 1 << 30), deny]  # The x32 numbers.
    for number in denied:
        program += [(if_equal, 0, 1, number), deny]
    for number, position in machine.opens.items() if abi < _ABI_WITH_TRUNCATE else ():
        # O_TRUNC empties even a file that is opened only to read.
        program += [(if_equal, 0, 5, number), (load, 0, 0, 16 + 8 * position), (mask, 0, 0, os.O_TRUNC | os.O_ACCMODE)]
        program += [(if_equal, 0, 1, os.O_TRUNC | os.O_RDONLY), deny, allow]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in [*program, allow])


def landlock_abi(libc: ctypes.CDLL) -> int:
    is_known = platform.system() == "Linux" and platform.machine() in _MACHINES
    return int(libc.syscall(_CREATE_RULESET, None, ctypes.c_long(0), 1)) if is_known else 0


def _call(function: Callable[..., int], *arguments: int | bytes) -> int:
    result = function(*(ctypes.c_long(value) if isinstance(value, int) else value for value in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


@contextmanager
def confinement(folder: Path) -> Iterator[Callable[[], None]]:
    """Yield the function that a child calls, between fork and exec, to confine itself to `folder`."""
    libc = ctypes.CDLL(None, use_errno=True)
    if (abi := landlock_abi(libc)) < 1:
        raise Untestable("deice runs programs only when confined, which needs Landlock (Linux 5.13) on x86-64 or Arm")
    writes = _WRITES & _KNOWN_RIGHTS.get(abi, _WRITES)
    attributes = struct.pack("QQQ", writes, 0, _SCOPE_SIGNAL if abi >= _ABI_WITH_SCOPES else 0)
    program = ctypes.create_string_buffer(_filter(_MACHINES[platform.machine()], abi))
    ruleset = _call(libc.syscall, _CREATE_RULESET, attributes, len(attributes), 0)

    def confine() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_FILE, LARGEST_FILE))
        _call(libc.prctl, _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _call(libc.capset, struct.pack("Ii", 0x20080522, 0), bytes(24))  # Root keeps no capability.
        _call(libc.syscall, _RESTRICT_SELF, ruleset, 0)
        header = struct.pack("HP", len(program) // 8, ctypes.addressof(program))
        _call(libc.prctl, _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, header)

    try:
        for path, rights in ((folder, _WRITES), (Path(os.devnull), _WRITE_FILE | _TRUNCATE)):
            handle = os.open(path, os.O_PATH)
            try:
                _call(libc.syscall, _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & writes, handle), 0)
            finally:
                os.close(handle)
        yield confine
    finally:
        os.close(ruleset)
