"""Most failures need a few instructions and no control flow, so look for those by halving a function."""

import re
from collections.abc import Iterator

from deice.languages.llvm import syntax
from deice.languages.llvm.outline import Function, Instruction, Module
from deice.outline import Edit, Key, Patch, Piece, Span

_TIED = re.compile(rb"= phi |@llvm\.lifetime\.")  # To the blocks before it, and to an alloca.
FEWEST_INSTRUCTIONS = 12  # Below this, single edits do as well.


def keep_window(module: Module) -> Iterator[Edit]:
    """Keep half of a function's instructions as one block. Their inputs are passed in, their results stored."""
    for function in module.functions:
        blocks = sorted((block for block in function.blocks if block in module.rank), key=module.rank.__getitem__)
        plain = [
            node
            for block in blocks
            for node in block.instructions
            if node.kind not in ("terminator", "pad") and not _TIED.search(module.text, node.start, node.end)
        ]
        if len(plain) >= FEWEST_INSTRUCTIONS and not module.users.get(function.symbol):
            half = len(plain) // 2
            windows = {"first": plain[:half], "second": plain[half:], "middle": plain[half // 2 : -half // 2]}
            for name, window in windows.items():
                yield Edit(*_with_only(module, function, window), variant=name)


def _with_only(module: Module, function: Function, window: list[Instruction]) -> list[Patch]:
    text, void = module.text, module.returning(function, b"void")
    first = function.blocks[0]
    if not (void and first.label and first.instructions):
        return []
    defined = {key for node in window for key in node.defines}
    read: dict[Key, tuple[Instruction, int]] = {}
    for node in window:
        for offset, key in module.open(node):
            read.setdefault(key, (node, offset))
    parameters: list[Piece] = []
    for key, (node, offset) in read.items():
        if isinstance(key, tuple) and key not in defined and (type_ := module.type_at(node, offset, key[1])):
            parameters += [type_, b" %%%s, " % key[1]]
    body: list[Piece] = [Span(node.start, node.end) for node in window]
    for node in window:
        if node.kind == "value" and node.defines[0] not in read and (type_ := module.type_of(node)):
            place = (b"ptr",) if module.has_opaque_pointers else (type_, b"*")
            body += [b"  store volatile ", type_, b" %%%s, " % (node.result or b""), *place, b" null\n"]
    # The search knows an edit by its first patch. The label stays as it is until a window wins, and so does a miss.
    return [
        Patch(first.start, first.instructions[0].start, (first.label + b":\n",)),
        Patch(first.instructions[0].start, function.children[0].end, (*body, b"  ret void\n")),
        Patch(function.opening + 1, syntax.closing(text, function.opening) - 1, (*parameters,)),
        void,
    ]
