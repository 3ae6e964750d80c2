"""A module without its debug instructions, and the repair of what an edit leaves behind."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator

from deice.languages.spirv.encoding import MAGIC, Encoding, Instruction, encoding_of, joined
from deice.model import Files
from deice.outline import Piece, Span, count_tokens

BRANCHES = frozenset(["Branch", "BranchConditional", "Switch"])
_DEBUG = frozenset("Source SourceContinued SourceExtension Name MemberName Line NoLine ModuleProcessed".split())
_DEBUG_SET = re.compile(rb"DebugInfo")


@functools.lru_cache(maxsize=4)  # A candidate is mended and then counted.
def _instructions(data: bytes) -> list[Instruction]:
    return list(encoding_of(data).read(data, 0, len(data)))


def _without_debug_info(data: bytes, ops: list[Instruction]) -> list[Instruction]:
    """Names and lines, and the extended sets that describe the source."""
    imports = (op for op in ops if op.name == "ExtInstImport" and _DEBUG_SET.search(data, op.start, op.end))
    sets = {data[op.result.start : op.result.end] for op in imports if op.result}
    others = (op for op in ops if not (op.name.startswith("ExtInst") and op.ids and data[slice(*op.ids[0])] in sets))
    return [op for op in others if op.name not in _DEBUG]


def _in_plain_form(data: bytes, with_debug_info: bool) -> bytes:
    """Little-endian words, or text without comments."""
    if data.startswith(MAGIC[::-1]):
        data = b"".join(data[offset : offset + 4][::-1] for offset in range(0, len(data), 4))
    data = data.removeprefix(b"\xef\xbb\xbf")
    encoding, ops = encoding_of(data), _instructions(data)
    kept = ops if with_debug_info else _without_debug_info(data, ops)
    if data.startswith(MAGIC):
        return data[: ops[0].start] + b"".join(data[op.start : op.end] for op in kept) if ops else data
    return b"".join(joined(data, encoding.write(op.name, op.type, op.result, *op.operands)) for op in kept)


def normal_forms(files: Files) -> Iterator[Files]:
    for with_debug_info in (False, True):
        if (plain := {name: _in_plain_form(data, with_debug_info) for name, data in files.items()}) != files:
            yield plain


def tokens(data: bytes) -> int:
    """As many as the assembly text has, taking a string for one."""
    if not data.startswith(MAGIC):
        return count_tokens(data)
    return sum(1 + 2 * bool(op.type) + 3 * bool(op.result) + len(op.ids) + _count(op) for op in _instructions(data))


def _count(op: Instruction) -> int:
    if op.name == "EntryPoint":
        return len(op.ids) + 2
    return 1 if op.name in ("String", "ExtInstImport", "Extension", "SourceExtension") else len(op.operands)


def mend(data: bytes) -> bytes:
    """An entry point lists only variables that exist, and a phi only the blocks that branch to its own."""
    encoding, ops = encoding_of(data), _instructions(data)
    defined = {data[op.result.start : op.result.end] for op in ops if op.result}
    sources, block = defaultdict(set), b""
    for op in ops:
        if op.name == "Label" and op.result:
            block = data[op.result.start : op.result.end]
        elif op.name in BRANCHES:
            for start, end in op.ids:
                sources[data[start:end]].add(block)
    pieces: list[Piece] = []
    undefined: list[Piece] = []  # Phis that became OpUndef, which must follow the other phis.
    position = 0
    for op in ops:
        new = None
        if op.name == "Label" and op.result:
            block = data[op.result.start : op.result.end]
        elif op.name == "EntryPoint":
            gone = [word for word in op.ids[1:] if data[word.start : word.end] not in defined]
            new = encoding.write(op.name, None, None, *(word for word in op.operands if word not in gone))
        elif op.name == "Phi" and (new := _phi(data, encoding, op, sources[block], defined)) == ():
            undefined += encoding.write("Undef", op.type, op.result)
        if undefined and op.name != "Phi":
            new, undefined = (*undefined, Span(op.start, op.end)), []
        if new is not None:
            pieces += [Span(position, op.start), *new]
            position = op.end
    return joined(data, [*pieces, Span(position, len(data))])


def _phi(
    data: bytes, encoding: Encoding, op: Instruction, sources: set[bytes], defined: set[bytes]
) -> tuple[Piece, ...]:
    """The phi with one value for each of the blocks, or nothing if it lacks one."""
    words = [data[start:end] for start, end in op.operands]
    pairs = [pair for pair in zip(words[::2], words[1::2], strict=False) if pair[0] in defined and pair[1] in sources]
    if not pairs or len(pairs) != len(sources):
        return ()
    return encoding.write("Phi", op.type, op.result, *(word for pair in pairs for word in pair))
