"""IR in a form that survives editing, the repair of what an edit leaves behind, and the final layout."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator

from deice.languages.llvm import syntax
from deice.languages.llvm.syntax import CALLEE, LABEL, NAME, STRING, TARGET
from deice.model import Files

_COMMENT = re.compile(rb'^((?:[^";\n]|%s)*);.*' % STRING, re.M)
_OLD_LABEL = re.compile(rb"^; <label>:(\d+).*", re.M)
_CONTINUATION = re.compile(rb"\n\s*(?=to label |cleanup\n|catch |filter |\]|i\d+ [-\w]+, label )")
_LABEL_THEN_CODE = re.compile(rb"^[ \t]*(%s:)[ \t]*(?=\S)" % NAME, re.M)
_NUMBERED = re.compile(rb"%s|(?<=[%%@])\d+\b|^\d+(?=:)" % STRING, re.M)
_DEFINE = re.compile(rb"^define\b.*\{\n(?:[ \t]*(%s):)?" % NAME, re.M)
_FUNCTION = re.compile(rb"^define\b.*\n(?:(?!\}).*\n)*", re.M)
_DEFINED = re.compile(rb"^\s*(?:%%(%s)\s*=|(%s):)" % (NAME, NAME), re.M)
_LOCAL = re.compile(rb"%%(%s)|%s" % (NAME, STRING))
_LAST_COMMA = re.compile(rb', *(?=[)}](?:[^"\n]*%s)*[^"\n]*$)' % STRING, re.M)
_PHI = re.compile(rb"\s*%%%s = phi " % NAME)
_DEBUG_RECORD = re.compile(rb"^ *(!\d+) = (?:distinct )?!DI.*\n", re.M)
_DECLARATION = re.compile(rb"^declare\b.*", re.M)
_LIST = re.compile(rb"!\{(.*)\}")
_DEBUG = re.compile(
    rb"^(?:\s*(?:(?:tail )?call .*@llvm\.dbg\.|#dbg_)|!llvm\.dbg\.cu ).*\n|,? !(?:dbg|DIAssignID|heapallocsite) !\d+",
    re.M,
)


def _editable(text: bytes) -> bytes:
    """One instruction to a line, and a name for each value and block, since numbers may leave no gaps."""
    text = _OLD_LABEL.sub(rb"\1:", text.removeprefix(b"\xef\xbb\xbf"))
    lines = (_COMMENT.sub(rb"\1", line) if b";" in line else line for line in text.splitlines())
    text = b"".join(line.rstrip() + b"\n" for line in lines if line.strip())
    text = _LABEL_THEN_CODE.sub(rb"\1\n  ", _CONTINUATION.sub(b" ", text).replace(b"\n{\n", b" {\n"))
    text = _DEFINE.sub(_with_explicit_numbers, text)
    prefix = next(b"v" * count for count in itertools.count(1) if not re.search(rb"[%%@]v{%d}\d+\b" % count, text))
    return _NUMBERED.sub(lambda match: match[0] if match[0].startswith(b'"') else prefix + match[0], text)


def _with_explicit_numbers(define: re.Match[bytes]) -> bytes:
    """Parameters and the first block may go unnamed, and then take the first numbers."""
    head, number, shift = define[0], 0, 0
    callee = CALLEE.search(head)
    for start, end in syntax.items(head, callee.end() - 1) if callee else ():
        parameter = define[0][start:end]
        name = re.search(rb"\s%%(%s)\s*$" % NAME, parameter)
        if not name and parameter != b"...":
            head = b"%s %%%d%s" % (head[: end + shift], number, head[end + shift :])
            shift = len(head) - len(define[0])
        number = int(name[1]) + 1 if name and name[1].isdigit() else number + (not name and parameter != b"...")
    return head if define[1] else b"%s%d:\n" % (head, number)


def without_debug_info(text: bytes) -> bytes:
    """The records go too, with their places in lists such as a loop's."""
    records = set(_DEBUG_RECORD.findall(text))

    def without_records(members: re.Match[bytes]) -> bytes:
        return b"!{%s}" % b", ".join(member for member in members[1].split(b", ") if member not in records)

    return _LIST.sub(without_records, _DEBUG.sub(b"", _DEBUG_RECORD.sub(b"", text)))


def normal_forms(files: Files) -> Iterator[Files]:
    editable = {name: _editable(data) for name, data in files.items()}
    if (stripped := {name: without_debug_info(data) for name, data in editable.items()}) != editable:
        yield stripped
    yield editable


def mend(text: bytes) -> bytes:
    """A value that is gone becomes zero, and each phi gets one entry for each edge into its block."""
    named = syntax.named_types(text)
    return _LAST_COMMA.sub(b"", _FUNCTION.sub(lambda function: _mended(function[0], named), text))


@functools.lru_cache(maxsize=256)
def _mended(function: bytes, named: frozenset[bytes]) -> bytes:
    head, *lines = function.splitlines(keepends=True)
    if len(lines) < 2 or not LABEL.match(lines[0]):
        return function
    defined = {*_LOCAL.findall(head), *map(b"".join, _DEFINED.findall(function)), *(name[1:] for name in named), b""}
    edges, block = defaultdict(list), b""
    for line in lines:
        block = label[1] if (label := LABEL.match(line)) else block
        for target in TARGET.findall(line) if b"label" in line else ():
            edges[target].append(block)
    mended = [head]
    for line in lines:
        block = label[1] if (label := LABEL.match(line)) else block
        if b" phi " in line and _PHI.match(line):
            line = _with_entries(line, edges[block])
        is_whole = defined.issuperset(_LOCAL.findall(line)) or b"blockaddress" in line
        mended.append(line if is_whole else _with_zeros(line, defined, named))
    return b"".join(mended)


def _with_entries(phi: bytes, edges: list[bytes]) -> bytes:
    entries = list(syntax.incoming(phi, 0, len(phi)))
    if not entries or not edges or sorted(edges) == sorted(block for _, _, block in entries):
        return phi
    values = {block: phi[value.start : value.end] for _, value, block in entries}
    new = b", ".join(b"[ %s, %%%s ]" % (values.get(block, b"zeroinitializer"), block) for block in edges)
    return phi[: entries[0][0].start] + new + phi[entries[-1][0].end :]


def _with_zeros(line: bytes, defined: set[bytes], named: frozenset[bytes]) -> bytes:
    def value(use: re.Match[bytes]) -> bytes:
        if (use[1] or b"") in defined:
            return use[0]
        type_ = None if line.startswith(b"(", use.end()) else syntax.type_of_operand(line, 0, use.start(), named)
        return syntax.zero_of(line[type_.start : type_.end] if type_ else b"")

    return _LOCAL.sub(value, line)


def layout(text: bytes) -> bytes:
    """Indent the instructions, set the functions apart, and leave out the names that nothing can use."""
    named = syntax.named_types(text)

    def declaration(line: re.Match[bytes]) -> bytes:
        return re.sub(rb" (%%%s)(?=[,)])" % NAME, lambda name: name[0] if name[1] in named else b"", line[0])

    def function(match: re.Match[bytes]) -> bytes:
        head, *lines = (line.strip() for line in match[0].splitlines())
        first = LABEL.fullmatch(lines[0]) if lines else None
        if first and first[1] not in _LOCAL.findall(match[0]):
            del lines[0]
        return b"\n%s\n" % b"\n".join([head, *(line if LABEL.fullmatch(line) else b"  " + line for line in lines)])

    text = _FUNCTION.sub(function, _DECLARATION.sub(declaration, text))
    return re.sub(rb"\n\}\n+", b"\n}\n\n", text).strip() + b"\n"
