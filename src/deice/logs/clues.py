"""What a crash says about the user's code."""

import re

from deice.logs.diagnostics import last_name
from deice.logs.frames import demangle
from deice.logs.reports import without_quotes
from deice.logs.text import LONGEST_LINE, plain
from deice.model import Clues, Place

_MOST = 40
_LINE = re.compile(
    r"^(?:\d+\.\s| ?for |- function:|in function|LLVM ERROR|fatal error: |#\d+ \[|While |Begin Error| *--> "
    r"|error|warning|note"
    r"|[^\s:|][^:\n|]*:(?:\d+:\d+: (?!warning|note|error)| In )).*",
    re.M,
)
_AT = r":(\d{1,9}):(\d{1,9})"
_PLACES = re.compile(rf"^(?:\d+\.\s+| *--> )?([^\s:#][^:]*){_AT}(?:: | <|$)|\bat \[?([^\s:][^:\[]{{,400}}){_AT}")
_NAMES = re.compile(
    r"(?:on function|coroutine|[Ff]unction:|^in function|pass \".{,400}\" on(?: function)?+(?! module"
    r"| loop)) +['\"(]?@?\"?([\w$.]+)"
    r"|(?:^ ?for(?: \w+ for)?|While [\w -]+?) '([^']+)'|^#\d+ \[\w+\] [^`]*`([^`]+)`"
    r"|: In (?:[a-z]+ )+(?:‘([^’]+)’|'([^']+)')|(?:function (?:body|definition)|for declaration) '([^']+)'"
)


def _source_names(name: str, is_symbol: bool) -> list[str]:
    """A symbol is given as it is too, since that is its name in IR."""
    if is_symbol:
        symbol = name.rstrip(".")  # A dot starts a clone's suffix, but in Rust's symbols it is part of a path.
        return [last_name(demangle(symbol if "$" in symbol else symbol.split(".")[0])), symbol]
    return [last_name(re.sub(r"::\{\w+#\d+\}", "", name))]


def read_clues(log: str) -> Clues:
    """The places and functions that a crash names, the most telling first."""
    places: list[Place] = []
    names: list[str] = []
    is_crash = False  # Whether rustc's next arrow belongs to a crash.
    for found in _LINE.finditer(without_quotes(plain(log))):
        line = found[0][:LONGEST_LINE]
        if line.startswith(("error", "warning", "note")):
            is_crash = "internal compiler error" in line
        elif "Program arguments:" not in line and (is_crash or "--> " not in line) and len(places) + len(names) < 999:
            for groups in _PLACES.findall(line):
                file, row, column = filter(None, groups)
                # Swift's stack dump goes from the outside in.
                places.insert(0 if groups[3] and ".swift" in file else len(places), Place(file, int(row), int(column)))
            for groups in _NAMES.findall(line):
                names += _source_names("".join(groups), is_symbol=bool(groups[0]))
    return Clues(tuple(dict.fromkeys(places))[:_MOST], tuple(dict.fromkeys(filter(None, names)))[:_MOST])
