"""A log as people paste it, turned back into what the compiler wrote."""

import re

from deice.logs.text import LONGEST_LINE, without_colours

_CLOCK = r"\d{1,2}:\d\d:\d\d(?:[.,]\d+)?"
_DATE = rf"(?:\d{{4}}[-/]\d\d[-/]\d\d[T _]|[A-Z][a-z]{{2}} \d\d? )?{_CLOCK}(?:Z| ?[+-]\d\d:?\d\d| [AP]M| UTC)?"
_PREFIX = re.compile(
    r"(?:(?:"
    rf"{_DATE}:?(?: \d\d[OE]\+?)?|\[{_DATE}\]:?|\[ ?\d+(?:\.\d+)?s\]|\d+:\d\d\.\d\d|\d+\.\d+(?= )"  # times
    r"|#(?P<step>\d+) \d+\.\d+(?= |$)|(?P<service>[a-z][\w.-]*(?:[-_]\d+)) \|"  # Docker
    r"|(?P<job>\[(?:[A-Za-z][\w .:/+-]{,40})\]):?(?= |$)|##\[\w+\]|::(?:error"
    r"|warning)::"  # CMake Tools, Gradle, Actions
    r"|(?P<nix>[a-z][\w.+-]+)>(?= )|>+(?= |$)|E(?= )|[│┃]|\|(?= [\w/#])(?! (?:\d"
    r"|#\d+ \[))"  # Nix, quoting, pytest, uv, BitBake
    r"|std(?:err|out):|npm (?:ERR!|error)|remote:|(?:warning: (?:[\w-]+@[\w.+-]+: )|cargo:warning=)"
    r"|DEBUG(?: \w+\.py:\d+:)?(?= )"
    r"|❌|⚠️?|💣"
    r") ?)+"
)
_MSBUILD = re.compile(r"^(\d{1,3})>( ?)", re.M)
_FENCE = re.compile(r"^(?:`{3,}|~{3,}(?=[a-z]))(?:[\w+-]*$)?|`{3,}$|</?(?:pre|code|details|summary|p)>")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\0"))


def _is_prompted(lines: list[str]) -> bool:
    """A REPL numbers each input once and puts a space after it; MSBuild repeats a project's number."""
    marks = [match for line in lines if (match := _MSBUILD.match(line))]
    if any(line.startswith("Welcome to ") and "Swift" in line for line in lines):
        return True
    return all(mark[2] for mark in marks) and len({mark[1] for mark in marks}) == len(marks)


def _unprefixed(line: str) -> tuple[str, str]:
    """The writer that a line's prefix names, and the rest of the line."""
    if not (match := _PREFIX.match(line)):
        return "", line
    if match[0].startswith("|") and "rror" not in line and "0x" not in line and "during" not in line:
        return "", line  # Probably a source quotation's gutter.
    return match["step"] or match["service"] or match["nix"] or "", line[match.end() :]


def tidy(text: str) -> str:
    """The log without colours, fences, prefixes and stray spaces, and with each parallel job's lines together."""
    text = without_colours(text)
    if not text.isascii() or "\0" in text:
        text = text.translate(_INVISIBLE)
    lines = []
    for line in re.split(r"\r*\n|\r", text):
        # A log inside a JSON or Python string has its line ends escaped.
        is_escaped = line.count("\\n") > 3 and (":\\n" in line or ".\\n" in line)
        for piece in line.replace("\\t", " ").replace("\\r", "").split("\\n") if is_escaped else [line]:
            piece = re.sub(r"^[^\t]+\t[^\t]+\t(?=\d{4}-)", "", piece) if "Z " in piece else piece  # `gh run view --log`
            lines.append(_FENCE.sub("", " ".join(piece[: 25 * LONGEST_LINE].split())).strip())
    pairs = [_unprefixed(line) for line in lines]
    is_prompted = _is_prompted([line for _, line in pairs])
    jobs: dict[str, list[str]] = {}
    for job, line in pairs:
        if not is_prompted and (match := _MSBUILD.match(line)):
            job, line = match[1], line[match.end() :]
        jobs.setdefault(job, []).append(line)
    return "\n".join(line for job in jobs.values() for line in job).strip("\n") + "\n"
