"""The command line that gcc and clang share."""

import os
import re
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
    r"-(?:[IDUF]|-include=|i(?:nclude|macros|system|quote|dirafter|prefix|with|framework)|nostdinc|Wp,|Xpre)"
)
OUTPUTS = re.compile(
    r"-(?:o|M(?:M?D|[PFTQJ].*)$|Wp,-M|save-temps|dump(?:base|dir)|-serialize-diagnostics|fcolor-diagnostics|fansi-escape|index-store|freport-bug$"
    r"|f(?:no-)?(?:diagnostics-color|color-diagnostics)|fdiagnostics-format|fcrash-diagnostics|ftime-trace|v$)"
)
LANGUAGE = re.compile(r"-x")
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
DEEPEST_RESPONSE_FILE = 20
_QUOTES = r"""'((?:\\.|[^'\\])*)'?|"((?:\\.|[^"\\])*)"?"""
_RESPONSE_WORD = re.compile(rf"""(?:\\.|[^\s"'\\]|{_QUOTES.replace("((", "(?:(")})+""", re.S)

_FRONT_END_ONLY = frozenset(["-main-file-name", "-resource-dir", "-dependency-file", "-ferror-limit", "-dumpdir"])
_FRONT_END_RENAMED = {"-triple": "-target", "-internal-isystem": "-isystem", "-internal-externc-isystem": "-isystem"}
_FRONT_END_ACTIONS = {"-emit-obj": ["-c"], "-emit-llvm": ["-S", "-emit-llvm"], "-emit-llvm-bc": ["-c", "-emit-llvm"]}
_ALSO_THE_DRIVERS = re.compile(
    r"-(?:[OWDUI]|std=|(?:[wSE]|fsyntax-only|ffreestanding|fmodules)$|fmodules?-(?:cache|map|file))"
)


def expand_response_files(argv: Sequence[str], cwd: Path, depth: int = 0) -> Iterator[str]:
    for word in argv:
        if not (word.startswith("@") and os.path.isfile(cwd / word[1:])):
            yield word
        elif depth > DEEPEST_RESPONSE_FILE:
            raise BadInput(f"the response file {word[1:]} includes itself")
        else:
            text = (cwd / word[1:]).read_text(encoding="utf-8-sig", errors="surrogateescape")
            yield from expand_response_files(list(map(_unquoted, _RESPONSE_WORD.findall(text))), cwd, depth + 1)


def _unquoted(word: str) -> str:
    """Unlike in a shell, a backslash also escapes within single quotes, and a quote need not be closed."""
    bare = re.sub(rf"(\\.)|{_QUOTES}", lambda match: match[1] or match[2] or match[3] or "", word, flags=re.S)
    return re.sub(r"\\(.)", r"\1", bare, flags=re.S)


def driver_form(argv: Sequence[str]) -> list[str]:
    """A `clang -cc1` command as a call of the driver, which the rest of deice understands. Others stay as they are."""
    if list(argv[1:2]) != ["-cc1"]:
        return list(argv)
    words, found = iter(argv[2:]), [argv[0]]
    for word in words:
        if word in _FRONT_END_ONLY:
            next(words, "")
        elif word in _FRONT_END_RENAMED:
            found += [_FRONT_END_RENAMED[word], next(words, "")]
        elif word in _TAKES_VALUE:
            found += [word, next(words, "")]
        elif word in _FRONT_END_ACTIONS:
            found += _FRONT_END_ACTIONS[word]
        elif word == "-" or _ALSO_THE_DRIVERS.match(word) or (word[:1] != "-" and Path(word).suffix in PREPROCESSED):
            found.append(word)
        else:
            found += ["-Xclang", word]
    return found if any((word,) in MODES for word in found) else [*found, "-fsyntax-only"]


def grouped(arguments: Sequence[str]) -> list[Group]:
    words = iter(arguments)
    return [(word, next(words, "")) if word in _TAKES_VALUE else (word,) for word in words]


def flat(groups: Sequence[Group]) -> list[str]:
    return [word for group in groups for word in group]


def without(groups: Sequence[Group], *patterns: re.Pattern[str]) -> list[Group]:
    return [group for group in groups if not any(pattern.match(group[0]) for pattern in patterns)]


def is_input(group: Group) -> bool:
    return group[0] == "-" or not group[0].startswith("-")
