"""Rebuild what was typed into a REPL from the prompts in a pasted log."""

import re
import shutil
from pathlib import Path

from deice.journey.capture.log_commands import segments
from deice.toolchains import Call

_NUMBERED = re.compile(r"\s*(\d+)([>.])(?: (.*)|$)")
_CLANG = re.compile(r"^clang-repl(?:> |\.\.\. {1,3})(.*)", re.M)
_PLAIN_OPTION = re.compile(r"(?:--?Xcc=)?-(?:[IFLDO]\S*|std=\S+|l(?!oad)[\w.+]+)")


def repl_call(log: str, cwd: Path) -> Call | None:
    """The session in a log, with those of its options that only name folders, libraries and macros."""
    if lines := _numbered_lines(log):
        name, start = "swift", ["repl"]
    elif lines := _CLANG.findall(log):
        name, start = "clang-repl", []
    else:
        return None
    # A line with these marks is a command to the REPL itself, such as `:shell`.
    text = "".join(f"{line}\n" for line in lines if not line.lstrip().startswith((":", "%")))
    program, *words = _started_with(log, name)
    options = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if _PLAIN_OPTION.fullmatch(word) or (before in ("-I", "-F", "-L", "-D") and not word.startswith(("-", "@")))
    ]
    return Call([program, *start, *options], cwd, stdin=text.encode())


def _numbered_lines(log: str) -> list[str]:
    """Swift prompts with `1>`, and with `2.` within a statement. A line that was edited is printed again."""
    lines: list[str] = []
    for line in log.partition("Stack dump")[0].splitlines():
        match = _NUMBERED.fullmatch(line)
        if match and 0 < (number := int(match[1])) <= len(lines) + 1 and (match[2] == ">" or number > 1):
            lines[number - 1 : number] = [match[3] or ""]
    return lines


def _started_with(log: str, name: str) -> list[str]:
    """The program's name is looked up on the PATH: the log's own path is another machine's."""
    for line in re.split(r"(?m)^(?:\s*1> |clang-repl> )", log)[0].splitlines():
        for words in segments(line):
            names = [Path(word).name for word in words]
            if found := next((each for each in names if re.fullmatch(rf"{name}(?:-\d+)?", each)), None):
                return [found if shutil.which(found) else name, *words[names.index(found) + 1 :]]
    return [name]
