"""A log as people paste it, turned back into what the compiler wrote."""

import re
from collections.abc import Iterator

from deice.logs.text import without_colours

_LONGEST_LINE = 100_000
_CLOCK = r"\d{1,2}:\d\d:\d\d(?:[.,:]\d+)?"
_DATE = rf"(?:\d{{4}}[-/]\d\d[-/]\d\d[T _]|[A-Z][a-z]{{2}} \d\d? )?{_CLOCK}(?:Z| ?[+-]\d\d:?\d\d| [AP]M| UTC)?"
_PREFIXES = (
    rf"{_DATE}:?(?: \d\d[OE]\+?)?|\[{_DATE}\]:?",
    r"\[ ?\d+(?:\.\d+)?s\]|\d+:\d\d\.\d\d|\d+\.\d+(?= )",  # Time since the start
    r"#(?P<step>\d+) \d+\.\d+(?= |$)|(?P<service>[a-z][\w.-]{,60}[-_]\d+) \|",  # Docker
    r"(?P<nix>[a-z][\w.+-]{1,60})>(?= |$)",
    r"\[[A-Za-z][\w .:/+-]{,40}\]:?(?= |$)|##\[\w+\]|::(?:error|warning)::",  # Editors and CI
    r"\(\w+ pid=\d+\)|[IWE]\d{4} [\d:.]+ \d+ \S+\.py:\d+\]|ERROR [\d: -]+ \[\w+\.py:\d+\]",  # Python's loggers
    r"std(?:err|out):|npm (?:ERR!|error)|remote:|warning: [\w-]+@[\w.+-]+:|cargo:warning=",  # Wrappers
    r"(?:\S+\(\d+,\d+\): |EXEC : )?error :(?= (?:#?\d+[. ]|Stack dump|PLEASE))|= note:(?= \w+: fatal error)",
    r">+(?= |$)|E(?= )|[│┃❌💣]|⚠\ufe0f?",  # Quoting, pytest and prettifiers
)
_PREFIX = re.compile(rf"(?:(?:{'|'.join(_PREFIXES)}) ?){{1,6}}")
_JOB_AND_STEP = re.compile(r"^[^\t\n]+\t[^\t\n]+\t(?=\d{4}-\d\d-\d\dT)", re.M)  # `gh run view --log`
_MSBUILD = re.compile(r"(\d{1,3})>( ?)")
_PROJECT = re.compile(r"(?: \[[^\[\n]{1,300}\.\w{2,3}proj\])+$", re.M)  # MSBuild adds it to each line.
_BITBAKE = re.compile(r"^\| (?=[\w/.(#*\[])", re.M)
_FENCE = re.compile(
    r"^(?:`{3,}|~{3,}(?=[a-z]))(?:[\w+-]*$)?|```$|</?(?:pre|code|details|summary|samp|p|b)(?: \w+=\S{1,40}?)?>"
)
_EMPHASIS = re.compile(r"(?<![*\w])\*\*(?=\w)([^*]{1,300}[^*\s])\*\*(?![*\w])|^`([^`]+)`$")
_ESCAPES = {"n": "\n", "t": " ", "r": "", '"': '"', "'": "'", "\\": "\\"}
_INVISIBLE = re.compile("[\ufeff\u200b\0]")


def _unescaped(line: str) -> list[str]:
    """The lines of a log that was printed as a JSON or Python string."""
    if line.count("\\n") < 4 or len(re.findall(r"\\n[^a-z]", line)) < 2 or re.match(r"\s*\d+ \|", line):
        return [line]
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), line).split("\n")


def _lines(text: str) -> Iterator[str]:
    text = _JOB_AND_STEP.sub("", _INVISIBLE.sub("", without_colours(text)))
    for printed in text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n"):
        for line in _unescaped(printed) if "\\n" in printed else [printed]:
            line = " ".join(line[:_LONGEST_LINE].split())
            if "`" in line or "<" in line or "**" in line or "~~~" in line:
                line = _FENCE.sub("", _EMPHASIS.sub(r"\1\2", line)).strip()
            yield line


def _unprefixed(line: str) -> tuple[str, str]:
    """The job that a line's prefix names, and the rest of the line."""
    if not (match := _PREFIX.match(line)):
        return "", line
    return match["step"] or match["service"] or match["nix"] or "", line[match.end() :]


def _is_prompted(lines: list[str]) -> bool:
    """A REPL numbers each input once and puts a space after it; MSBuild repeats a project's number."""
    marks = [match for line in lines if ">" in line and (match := _MSBUILD.match(line))]
    if marks and any(line.startswith("Welcome to ") and "Swift" in line for line in lines):
        return True
    return all(mark[2] for mark in marks) and len({mark[1] for mark in marks}) == len(marks)


def tidy(text: str) -> str:
    """The log without colours, fences, prefixes and stray spaces, and with each parallel job's lines together."""
    pairs = [_unprefixed(line) for line in _lines(text)]
    is_prompted = _is_prompted([line for _, line in pairs])
    jobs: dict[str, list[str]] = {}
    for job, line in pairs:
        if not is_prompted and (match := _MSBUILD.match(line)):
            job, line = match[1], line[match.end() :]
        jobs.setdefault(job, []).append(line)
    text = "".join(f"{line}\n" for job in jobs.values() for line in job)
    text = _PROJECT.sub("", text) if "proj]" in text else text
    # Swift puts the same bar before the further lines of an entry in its stack dump.
    return text if "\nStack dump:" in text else _BITBAKE.sub("", text)
