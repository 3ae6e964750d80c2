"""What a log says about the user's code: its ordinary errors, and where a crash was."""

import re

from deice.logs.frames import bare_name, demangle
from deice.model import Clues, Diagnostic, Place

MOST_ERRORS = 200
_LINE = re.compile(
    r"^(?:(?P<file>[^\s:][^:\n]*):(?P<line>\d+):(?:(?P<column>\d+):)?|[\w+./-]+:) +"
    r"(?:(?P<level>(?:fatal )?error|note|warning|sorry, unimplemented): )?(?P<text>.*)",
    re.M,
)
_NOT_ORDINARY = re.compile(
    r"command failed|unable to execute command|error in backend|too many errors|signal terminated program"
)
_QUOTED = re.compile(r"‘([^’\n]*)’|'([^'\n]*)'")
_CRASH_PLACE = re.compile(r"^(?:\d+\.\s+)?([^\s:][^:\n]*):(\d+):(\d+): (?!warning|note|error)", re.M)
_CRASH_FUNCTION = re.compile(r"(?:on function|coroutine|[Ff]unction:|pass \".*\" on(?: function)?) ['\"(]?@?([\w$.]+)")


def _last_name(text: str) -> str:
    text = re.sub(r" \[with .*", "", text)
    if operator := re.search(r"operator ?(\(\)|\[\]|[^\w\s(]+|\w+)", text):
        return "operator" + operator[1]
    return bare_name(text).split("::")[-1].rstrip("*&")


def _quoted_names(text: str) -> tuple[str, ...]:
    return tuple(filter(None, (_last_name(curly or plain) for curly, plain in _QUOTED.findall(text))))


def read_diagnostics(log: str) -> tuple[Diagnostic, ...]:
    """The ordinary errors in the form `file:line:column: error: text`, each with the places of its notes."""
    errors: list[tuple[str, list[Place], list[str]]] = []
    context: list[Place] = []  # GCC prints "required from" lines before the error that they explain.
    for match in _LINE.finditer(log):
        level, text = match["level"], match["text"]
        place = [Place(match["file"], int(match["line"]), int(match["column"] or 1))] if match["file"] else []
        if level is None:
            context += place
        elif level == "note":
            if errors and len(errors[-1][1]) < 8:
                errors[-1][1].extend(place)
        elif level == "warning" or _NOT_ORDINARY.search(text):
            context = []
        elif len(errors) == MOST_ERRORS:
            break
        else:
            errors.append((text, place + context[:2], list(_quoted_names(text))))
            context = []
    return tuple(Diagnostic(text, tuple(places), tuple(names)) for text, places, names in errors)


def read_clues(log: str) -> Clues:
    """The places and functions that a crash names."""
    places = [Place(file, int(line), int(column)) for file, line, column in _CRASH_PLACE.findall(log)]
    names = [_last_name(demangle(name.split(".")[0])) for name in _CRASH_FUNCTION.findall(log)]
    return Clues(tuple(places), tuple(dict.fromkeys(names)))
