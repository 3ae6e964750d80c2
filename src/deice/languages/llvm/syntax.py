"""The little of LLVM IR's syntax that editing needs. All of it assumes one instruction to a line."""

import re
from collections.abc import Iterator

from deice.outline import Span

NAME = rb'(?:[-\w$.]+|"[^"\n]*")'
STRING = rb'"[^"\n]*"'
LABEL = re.compile(rb"(%s):" % NAME)
TARGET = re.compile(rb"\blabel %%(%s)" % NAME)
INSTRUCTION = re.compile(rb"\s*(?:%%(?P<result>%s)\s*=\s*)?(?:(?:must|no)?tail )?(?P<opcode>#?\w*)" % NAME)
CALLEE = re.compile(rb"(@%s)\s*\(" % NAME)
TERMINATORS = frozenset(
    b"ret br switch indirectbr invoke callbr resume catchswitch catchret cleanupret unreachable".split()
)
LINKAGE = rb"(?:private|internal|available_externally|linkonce(?:_odr)?|weak(?:_odr)?|common|appending|external)"

_NESTING = re.compile(rb"%s|[][(){}<>,]" % STRING)
_SCALAR = rb"(?:i\d+|half|bfloat|float|double|fp128|x86_(?:fp80|mmx|amx)|ppc_fp128|ptr|void|token|label|metadata)\b"
_TYPE_START = re.compile(
    rb"(?<![-\w$.%%@!#])%s|[<[](?=(?:vscale x )?\d+ x )|<?\{|\btarget\(|[%%@]%s|!?%s"
    rb"|\b(?!asm\b|null\b|undef\b|poison\b)[a-z_]+\((?=\S)" % (_SCALAR, NAME, STRING)
)
_TYPE_SUFFIX = re.compile(rb"(?: addrspace\(\d+\))?\**")
_ONE_TYPE = frozenset(
    b"add fadd sub fsub mul fmul udiv sdiv fdiv urem srem frem shl lshr ashr and or xor icmp fcmp phi".split()
)


def closing(text: bytes, opening: int) -> int:
    """The offset just after the bracket that closes the one at `opening`, or the end of the line."""
    depth, end = 0, text.find(b"\n", opening) % (len(text) + 1)
    for match in _NESTING.finditer(text, opening, end):
        depth += (match[0] in b"([{<") - (match[0] in b")]}>")
        if depth == 0:
            return match.end()
    return end


def items(text: bytes, opening: int) -> list[Span]:
    """What the commas separate within the bracket at `opening`."""
    found, depth, start = [], 0, opening + 1
    for match in _NESTING.finditer(text, opening, closing(text, opening)):
        depth += (match[0] in b"([{<") - (match[0] in b")]}>")
        if depth == 0 or (depth == 1 and match[0] == b","):
            if item := text[start : match.start()].lstrip():
                found.append(Span(match.start() - len(item), match.start()))
            start = match.end()
    return found


def types_in(text: bytes, start: int, end: int, named: frozenset[bytes]) -> Iterator[Span]:
    """The outermost types in a part of a line. `named` holds the module's own, each with its `%`."""
    while match := _TYPE_START.search(text, start, end):
        word, start = match[0], match.end()
        if word.endswith(b"("):  # An attribute with arguments, or a type of the target's.
            start = closing(text, start - 1)
            if word != b"target(":
                continue
        elif word[:1] in b"<[{":
            start = closing(text, match.start())
        elif word[:1] in b'%@!"' and word not in named:
            continue
        start = _after_suffix(text, start)
        if text.startswith(b" (", start) and text.startswith(b"*", closing(text, start + 1)):
            start = _after_suffix(text, closing(text, start + 1))
        yield Span(match.start(), start)


def _after_suffix(text: bytes, position: int) -> int:
    while (suffix := _TYPE_SUFFIX.match(text, position)) and suffix[0]:
        position = suffix.end()
    return position


def type_of_operand(text: bytes, line: int, operand: int, named: frozenset[bytes]) -> Span | None:
    """The type that the instruction at `line` gives to the operand at an offset."""
    head = INSTRUCTION.match(text, line)
    assert head
    types = list(types_in(text, head.end(), operand, named))
    return (types[0] if head["opcode"] in _ONE_TYPE else types[-1]) if types else None


def zero_of(type_: bytes) -> bytes:
    if type_.endswith(b"*") or type_.startswith(b"ptr"):
        return b"null"
    return b"0" if re.fullmatch(rb"i\d+", type_) else b"zeroinitializer"


def named_types(text: bytes) -> frozenset[bytes]:
    return frozenset(re.findall(rb"\n(%%%s)\s*=\s*type\b" % NAME, b"\n" + text))


def incoming(text: bytes, start: int, end: int) -> Iterator[tuple[Span, Span, bytes]]:
    """The entries of a phi: each one whole, its value, and the block that it comes from."""
    while (start := text.find(b"[", start, end)) >= 0:
        parts, close = items(text, start), closing(text, start)
        if len(parts) == 2 and text.startswith(b"%", parts[1].start):
            yield Span(start, close), parts[0], text[parts[1].start + 1 : parts[1].end].strip()
        start = close
