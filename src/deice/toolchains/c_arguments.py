"""The command line that gcc and clang share."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from deice.model import BadInput

Group = tuple[str, ...]
"""An option with its value, or an input."""

_TAKES_VALUE = frozenset(
    """-o -x -I -D -U -L -l -B -F -T -u -z -e -include -imacros -isystem -iquote -idirafter -isysroot -iprefix
    -iwithprefix -iwithprefixbefore -imultilib -iframework -include-pch -ivfsoverlay --sysroot -MF -MT -MQ -MJ -target
    -arch -Xclang -Xlinker -Xassembler -Xpreprocessor -mllvm --param -aux-info -dumpbase -dumpdir -dumpbase-ext
    -framework -resource-dir --serialize-diagnostics -index-store-path -gcc-toolchain -wrapper --config""".split()
)
PREPROCESSOR = re.compile(
    r"-(?:[IDUF]|i(?:nclude|macros|system|quote|dirafter|prefix|with|framework)|nostdinc|Wp,|Xpre)"
)
OUTPUTS = re.compile(
    r"-(?:o|M(?:M?D|[PFTQJ].*)$|Wp,-M|save-temps|dump(?:base|dir)|-serialize-diagnostics|index-store|freport-bug$"
    r"|f(?:no-)?(?:diagnostics-color|color-diagnostics)|fdiagnostics-format|fcrash-diagnostics|ftime-trace|v$)"
)
MODES = frozenset([("-c",), ("-S",), ("-E",), ("-fsyntax-only",)])
LINKER = re.compile(r"-(?:[lL]|Wl,|Xlinker|framework)|[^-].*\.(?:o|a|so(?:\.[\d.]+)?|dylib)$")
PREPROCESSED = {
    **dict.fromkeys([".c", ".i", ".h", "c", "c-header", "cpp-output"], ".i"),
    **dict.fromkeys([".cc", ".cpp", ".cxx", ".c++", ".cp", ".C", ".CPP", ".ii", ".hpp", ".hh", ".cppm"], ".ii"),
    **dict.fromkeys(["c++", "c++-header", "c++-cpp-output"], ".ii"),
    ".m": ".mi",
    ".mm": ".mii",
    "objective-c": ".mi",
    "objective-c++": ".mii",
}


def expand_response_files(argv: Sequence[str], cwd: Path, depth: int = 0) -> Iterator[str]:
    for word in argv:
        if not (word.startswith("@") and (cwd / word[1:]).is_file()):
            yield word
            continue
        try:
            if depth > 20:
                raise ValueError("it includes itself")
            words = shlex.split((cwd / word[1:]).read_text(encoding="utf-8-sig"))
        except ValueError as error:
            raise BadInput(f"cannot read the response file {word[1:]}: {error}") from error
        yield from expand_response_files(words, cwd, depth + 1)


def grouped(arguments: Sequence[str]) -> list[Group]:
    words = iter(arguments)
    return [(word, next(words, "")) if word in _TAKES_VALUE else (word,) for word in words]


def flat(groups: Sequence[Group]) -> list[str]:
    return [word for group in groups for word in group]


def without(groups: Sequence[Group], *patterns: re.Pattern[str]) -> list[Group]:
    return [group for group in groups if not any(pattern.match(group[0]) for pattern in patterns)]


def is_input(group: Group) -> bool:
    return not group[0].startswith("-")
