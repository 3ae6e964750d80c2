"""The lines of a log, and how to take off what terminals, CI systems and editors add to them."""

import re

LONGEST_LINE = 4000
_COLOUR = re.compile(
    r"(?:\x1b|␛|\\x1b|\\033|\\u001b|\^\[|\ufffd)\[[0-9;?]{0,20}[A-Za-z]|\x1b\]8;[^\a\x1b\n]*(?:\a|\x1b\\)"
)


def without_colours(text: str) -> str:
    """Pasted logs may have the escape character spelled out."""
    return _COLOUR.sub("", text)


def plain(log: str) -> str:
    """A compiler's own output without colours and carriage returns."""
    if "\x1b" in log:
        log = without_colours(log)
    return log.replace("\r\n", "\n") if "\r" in log else log


def squeezed(text: str) -> str:
    return " ".join(text.split())


def lines_before(log: str, position: int, count: int) -> list[str]:
    """Up to `count` lines that end before `position`, the nearest first."""
    lines = log[max(0, position - 300 * count - LONGEST_LINE) : position].rsplit("\n", count + 1)
    return lines[-2::-1][:count]


def lines_after(log: str, position: int, count: int) -> list[str]:
    """Up to `count` lines that start after `position`."""
    return log[position : position + 300 * count + LONGEST_LINE].split("\n", count + 1)[1 : count + 1]


def first(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text, re.M)
    return match[1] if match else None


def base_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]
