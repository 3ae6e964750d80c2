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
from pathlib import Path

from deice.model import Untestable

LARGEST_FILE = 64 << 20

# From linux/landlock.h.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_WRITES = _WRITE_FILE | sum(1 << bit for bit in range(4, 15))  # Remove, make, link or rename, and truncate.
_SCOPE_SIGNAL = 1 << 1
_ABI_WITH_TRUNCATE, _ABI_WITH_SCOPES = 3, 6

_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2
# For each machine: its AUDIT_ARCH, and socket, setsid, then the chmod, chown, utime, setxattr and removexattr families.
_DENIED = {
    "x86_64": (0xC000003E, (41, 112, 90, 91, 268, 92, 93, 94, 260, 132, 235, 261, 280, 188, 189, 190, 197, 198, 199)),
    "aarch64": (0xC00000B7, (198, 157, 52, 53, 54, 55, 88, 5, 6, 7, 14, 15, 16)),
}
_DENIED_EVERYWHERE = (425, 452, 463, 466, 469)  # io_uring_setup, fchmodat2, setxattrat, removexattrat, file_setattr.


def _filter(architecture: int, denied: tuple[int, ...]) -> bytes:
    """Classic BPF. Each jump leads to the last instruction, which denies the call."""
    load, if_equal, if_at_least, give = 0x20, 0x15, 0x35, 0x06
    tests = [(if_at_least, 1 << 30), *((if_equal, number) for number in denied)]  # The first is for the x32 numbers.
    program = [(load, 0, 0, 4), (if_equal, 0, len(tests) + 2, architecture), (load, 0, 0, 0)]
    program += [(code, len(tests) - index, 0, value) for index, (code, value) in enumerate(tests)]
    program += [(give, 0, 0, 0x7FFF0000), (give, 0, 0, 0x00050000 | errno.EPERM)]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)


def _call(function: Callable[..., int], *arguments: int | bytes) -> int:
    result = function(*(ctypes.c_long(value) if isinstance(value, int) else value for value in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


@contextmanager
def confinement(folder: Path) -> Iterator[Callable[[], None]]:
    """Yield the function that a child calls, between fork and exec, to confine itself to `folder`."""
    libc = ctypes.CDLL(None, use_errno=True)
    is_known = platform.system() == "Linux" and platform.machine() in _DENIED
    abi = libc.syscall(_CREATE_RULESET, None, ctypes.c_long(0), 1) if is_known else 0
    if abi < _ABI_WITH_TRUNCATE:
        raise Untestable("deice runs programs only when confined: that needs Linux 6.2 with Landlock, on x86-64 or Arm")
    attributes = struct.pack("QQQ", _WRITES, 0, _SCOPE_SIGNAL if abi >= _ABI_WITH_SCOPES else 0)
    architecture, denied = _DENIED[platform.machine()]
    program = ctypes.create_string_buffer(_filter(architecture, denied + _DENIED_EVERYWHERE))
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
                _call(libc.syscall, _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, handle), 0)
            finally:
                os.close(handle)
        yield confine
    finally:
        os.close(ruleset)
