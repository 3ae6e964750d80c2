"""Whose code a failure is in, and how far the compiler had got."""

import re

from deice.logs.clues import read_clues
from deice.logs.text import first
from deice.model import Origin

_SYSTEM = re.compile(
    r"/usr/(?:\w+/\.\./)?(?:include|lib)|/include/c\+\+|\.sdk/|/rustc(?:-dev)?/|Windows Kits|/MSVC/|^\"?<"
)
_SOURCE = r"\.(?:c|cc|cpp|cxx|C|m|mm|cu|cl|ii?|ll|bc|mir|mlir|swift|rs|[fF]90|ptx|spv|hlsl|glsl|comp|frag|vert)"
# The nearest line of progress is no evidence in a parallel build; the line that says which target failed is.
_FILES = (
    r"^(.{1,400}?)\((\d{1,9})(?:,\d+)?\) ?: (?:fatal |internal |catastrophic )?[Ee]rror(?! MSB)",
    rf'(?:source_file|for file) "(.{{1,400}}?{_SOURCE})"()',
    rf"on module ['\"](.{{1,400}}?{_SOURCE})['\"]()",
    rf"-(?:primary-file|main-file-name) (.{{1,400}}?{_SOURCE})\b()",
    rf"Program arguments: .*?(?<!-o) ([^\s-]\S{{,400}}{_SOURCE})(?= |$)()",
    rf"^(?:FAILED: (?:\[code=\d+\] )?|g?make\S* \*\*\* \[(?:\S+: )?)(\S+{_SOURCE})\.o()",
    r"^(?:FAILED: (?:\[code=\d+\] )?|g?make\S* \*\*\* \[(?:\S+: )?)(\S+\.o)\b()",
)
_VERSIONED = r"([\w.+-]+?)-(\d+\.\d[\w.+-]*)/"
_PACKAGES = (
    rf"/registry/src/[^/]+/{_VERSIONED}",
    rf"/portage/[^/]+/{_VERSIONED}",
    r"/git/checkouts/([\w.+-]+)-[0-9a-f]{16}/()",
    r"(?:^|/)(?:checkouts|Checkouts|Pods|buildtrees|site-packages|external|third[_-]?party|subprojects"
    r"|vendor)/([\w.+-]+)/()",
    r"(?:^|/)node_modules/(?:@[^/]+/)?([\w.+-]+)/()",
    r"(?:^|/)_deps/([\w.+-]+)-(?:src|build)/()",
)
# The innermost phase comes first.
_PHASES = (
    (r"DESERIALIZATION FAILURE|While deserializing", "deserialization"),
    (r"^\d+\. Code generation$|Bad machine code|Cannot select|SelectionDAG", "code generation"),
    (r"^\d+\. (?:Optimizer|Per-\w+ optimization.*)$", "optimization"),
    (r"IRGenRequest|While emitting IR|IR generation of|Generating code for|swift::irgen::", "IR generation"),
    (r"ExecuteSILPipelineRequest|While running pass #|SILPassManager", "SIL passes"),
    (r"ASTLoweringRequest|While silgen|While emitting SIL|SILGenFunction", "SILGen"),
    (r"TypeCheck\w+Request|While type-checking", "type-checking"),
    (r"^during (\w+) pass", "{} passes"),
    (r"^#0 \[(\w+)\]", "{}"),
    (r"'([\w+.-]+)' died|^(ptxas|nvlink) ", "{}"),
    (r"compiler file '(?:msc1|.*[\\/]p1[\\/])|current parser token|parsing function body|clang::Sema::", "front end"),
    (r"compiler file '.*[\\/][pP]2[\\/]", "back end"),
    (r"HloPassPipeline", "HLO passes"),
)


def _place(text: str) -> tuple[str | None, int | None]:
    places = read_clues(text).places
    if own := next((place for place in places if not _SYSTEM.search(place.file)), None):
        return own.file, own.line
    if match := next(filter(None, (re.search(pattern, text, re.M) for pattern in _FILES)), None):
        return match[1], int(match[2]) if match[2] else None
    return (places[0].file, places[0].line) if places and "<" not in places[0].file else (None, None)


def origin_at(file: str | None, line: int | None, log: str) -> Origin:
    """A place with the package that it lies in. The log may say which version of that was fetched."""
    path = (file or "").replace("\\", "/")
    match = next(filter(None, (re.search(pattern, path) for pattern in _PACKAGES)), None)
    package = match[1] if match else first(r"could not compile `([\w-]+)`", log)
    version = match and match[2]
    if package and not version:
        version = first(rf"[/ ]{re.escape(package)}(?:\.git)? (?:at |resolved at |v|@ )(\d[\w.+-]*)", log)
    return Origin(file, line, package, version or None)


def read_origin(text: str, log: str) -> Origin:
    """The user's file and package that `text`, one failure's part of `log`, points at."""
    return origin_at(*_place(text), log)


def read_phase(text: str) -> str | None:
    for pattern, phase in _PHASES:
        if match := re.search(pattern, text, re.M):
            return phase.format(*filter(None, match.groups()))
    return None
