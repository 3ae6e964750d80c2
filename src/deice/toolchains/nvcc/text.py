"""From the preprocessor's output back to one `.cu` file.

nvcc includes `cuda_runtime.h` in every `.cu` file, and preprocesses it once for the host and once for each device.
So the output cannot simply be kept: the toolkit's and the system's headers stay `#include` lines.
"""

import difflib
import re
from collections.abc import Callable
from dataclasses import dataclass, field

_MARKER = re.compile(rb'# \d+ "(.*)"((?: \d)*)')
_INCLUDE = re.compile(rb'#include(?:_next)? (["<].*?[">])')
_STANDARD = re.compile(rb"<\w+>")
_QUALIFIER = re.compile(rb"__attribute__\(\((global|device|host|shared|constant|managed)\)\)")


@dataclass
class Flattened:
    lines: list[bytes] = field(default_factory=list)
    headers: list[str] = field(default_factory=list)  # Those that were written out.

    def without_macros(self) -> list[bytes]:
        return [line for line in self.lines if not line.startswith((b"#define ", b"#undef "))]


def flatten(output: bytes, stays: Callable[[str, bool], bool]) -> Flattened:
    """Read the output of `-E -dI -dD`. `stays(path, is_system)` says that a header remains an `#include` line."""
    result = Flattened()
    hidden = 0  # How deep this is within a header that stays.
    include, is_built_in = b"", False
    for line in output.splitlines():
        if marker := _MARKER.fullmatch(line):
            path, flags = marker[1].decode(errors="surrogateescape"), marker[2].split()
            is_built_in = path.startswith("<")
            if hidden:
                hidden += (b"1" in flags) - (b"2" in flags)
            elif b"1" in flags and not is_built_in:
                if path.endswith(("/cuda_runtime.h", "/stdc-predef.h")):
                    hidden = 1
                elif stays(path, b"3" in flags):
                    hidden = 1
                    result.lines.append(b"#include " + (include or b'"%s"' % marker[1]))
                else:
                    result.headers.append(path)
                include = b""
        elif hidden or is_built_in or not line.strip():
            continue
        else:
            if _STANDARD.fullmatch(include):  # It was not entered, since an earlier header brought it in. That may go.
                result.lines.append(b"#include " + include)
            directive = _INCLUDE.match(line)
            include = directive[1] if directive else b""
            result.lines += [] if directive else [_QUALIFIER.sub(rb"__\1__", line)]
    return result


def merged(device: list[bytes], host: list[bytes]) -> list[bytes]:
    """One text that gives each pass its own lines."""
    lines = []
    for change, start, end, host_start, host_end in difflib.SequenceMatcher(None, device, host).get_opcodes():
        if change == "equal":
            lines += device[start:end]
        else:
            lines += [b"#ifdef __CUDA_ARCH__", *device[start:end], b"#else", *host[host_start:host_end], b"#endif"]
    return lines
