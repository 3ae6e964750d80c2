"""A module as declarations and functions of blocks. A decoration lives for as long as its target does."""

from collections import defaultdict
from functools import cached_property

from deice.languages.spirv.encoding import Encoding, Instruction, encoding_of
from deice.languages.spirv.forms import BRANCHES
from deice.outline import Key, Node, Outline, Patch, Piece, Source, Span

MERGES = ("LoopMerge", "SelectionMerge")
_STRUCTURE = frozenset(["Function", "FunctionParameter", "FunctionEnd", "Label", *MERGES])
_ANNOTATIONS = ("Name", "MemberName", "Decorate", "MemberDecorate", "TypeForwardPointer", "ExecutionMode")

Id = tuple[int, bytes]
"""Each file has its own ids, so the offset of the file is part of one."""


class Op(Node):
    """An instruction. `id` is its result, and `type` the id of that result's type."""

    def __init__(self, kind: str, module: "Module", file: int, encoding: Encoding, parts: Instruction) -> None:
        super().__init__(kind, parts.start, parts.end)
        self.file, self.encoding, self.parts, self.op = file, encoding, parts, parts.name
        self._text = module.text
        self.id = self.read(parts.result) if parts.result else None
        self.type = self.read(parts.type) if parts.type else None
        self.ids = [self.read(word) for word in parts.ids]

    def read(self, word: Span) -> Id:
        return self.file, self._text[word.start : word.end]

    def number(self, word: Span) -> int:
        return self.encoding.value(self._text[word.start : word.end])

    def becomes(self, name: str, type_: Piece | None, result: Piece | None, *operands: Piece) -> Patch:
        return Patch(self.start, self.end, self.encoding.write(name, type_, result, *operands))

    def undefined(self) -> tuple[Piece, ...]:
        """An OpUndef that stands in for this value."""
        return self.encoding.write("Undef", self.parts.type, self._text[slice(*self.parts.result or (0, 0))])

    def deleted(self) -> Patch:
        return Patch(self.start, self.end)


class Block(Node):
    def __init__(self, label: Op) -> None:
        super().__init__("block", label.start, label.end)
        self.label = label
        self.ops: list[Op] = []

    @property
    def last(self) -> Op:
        return self.ops[-1]

    @property
    def merge(self) -> Op | None:
        """The instruction that makes this block the header of a loop or a selection."""
        return next((op for op in self.ops[-3:] if op.op in MERGES and op.ids), None)

    @property
    def targets(self) -> list[Span]:
        return self.last.parts.ids[self.last.op != "Branch" :] if self.last.op in BRANCHES else []


class Function(Node):
    def __init__(self, head: Op) -> None:
        super().__init__("function", head.start, head.end)
        self.head = head
        self.parameters: list[Op] = []
        self.blocks: list[Block] = []


class Module(Outline):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.ops: list[Op] = []
        self.functions: list[Function] = []
        self.blocks: dict[Id | None, Block] = {}
        self.definition: dict[Id | None, Op] = {}
        for name, (start, end) in source.spans.items():
            self._add_file(encoding_of(source.files[name]), start, end)
        self.definition.pop(None, None)

    def _add_file(self, encoding: Encoding, start: int, end: int) -> None:
        function: Function | None = None
        block: Block | None = None
        for parts in encoding.read(self.text, start, end):
            op = Op("value", self, start, encoding, parts)
            if op.op == "Function":
                function, block = Function(op), None
                function.defines = [op.id]
                self.functions.append(function)
                self.add(function)
            elif op.op == "Label" and function:
                block = self.blocks[op.id] = Block(op)
                block.defines, block.attached = [op.id], not function.blocks
                function.blocks.append(block)
                self.add(block, function)
            elif op.op == "FunctionParameter" and function:
                function.parameters.append(op)
            elif op.op == "FunctionEnd":
                block = None
            self._classify(op, in_function=function is not None)
            self.add(op, block or function)
            self.ops.append(op)
            self.definition[op.id] = op
            for holder in filter(None, (block, function)):
                holder.end = op.end
            if block:
                block.ops.append(op)
            function = None if op.op == "FunctionEnd" else function
        for block in self.blocks.values():
            block.last.kind = "structure"

    def _classify(self, op: Op, in_function: bool) -> None:
        if op.op.startswith(_ANNOTATIONS) and op.ids and not in_function:
            op.kind, op.defines = "annotation", [("about", op.ids[0])]
        elif op.op in _STRUCTURE:
            op.kind, op.attached = "structure", True
        else:
            type_ = self.definition.get(op.type) if op.type else None
            is_void = in_function and type_ is not None and type_.op == "TypeVoid"
            op.attached = not op.id or is_void or op.op.startswith(("FunctionCall", "Atomic"))
            op.kind = ("effect" if in_function else "setting") if op.attached else "value"
            op.defines = [op.id] if op.id else []

    def find_uses(self, node: Node) -> list[tuple[int, Key]]:
        if not isinstance(node, Op):
            return []
        parts, words = node.parts, node.parts.ids
        if node.kind == "annotation":
            words = words[1:]
        elif node.op == "EntryPoint":
            words = words[:1]  # It keeps no variable alive.
        elif node.op == "Phi":
            words = words[::2]  # Nor does a phi keep a block alive.
        uses: list[tuple[int, Key]] = [(word.start, node.read(word)) for word in (parts.type, *words) if word]
        if parts.result:  # A copy of the result keeps the instruction alive, as the instruction does its decorations.
            uses += [(parts.result.start, node.id), (parts.result.start, ("about", node.id))]
        return sorted(uses, key=lambda use: use[0])

    @cached_property
    def mentions(self) -> dict[Id | None, list[tuple[Op, Span]]]:
        """Where each id stands as an operand, annotations aside."""
        mentions: dict[Id | None, list[tuple[Op, Span]]] = defaultdict(list)
        for op in self.ops:
            for id_, word in zip(op.ids, op.parts.ids, strict=True) if op.kind != "annotation" else ():
                mentions[id_].append((op, word))
        return mentions

    def plain(self, word: Span | None) -> bytes:
        """An id as new text, which keeps nothing alive."""
        return self.text[word.start : word.end] if word else b""

    def is_a(self, id_: Id | None, name: str) -> bool:
        return id_ in self.definition and self.definition[id_].op == name

    def successors(self, block: Block) -> list[Block]:
        return [self.blocks[id_] for id_ in dict.fromkeys(map(block.last.read, block.targets)) if id_ in self.blocks]

    @cached_property
    def headers(self) -> dict[Block, tuple[Block, ...]]:
        """For each block, the headers of the constructs that hold it, the innermost last."""
        pending = [function.blocks[0] for function in self.functions if function.blocks]
        headers: dict[Block, tuple[Block, ...]] = dict.fromkeys(pending, ())
        while pending:
            block = pending.pop()
            outer, merge = headers[block], block.merge
            inner = (*outer, block) if merge else outer
            # A merge block is placed before any break can reach it.
            named = zip(map(self.blocks.get, merge.ids if merge else ()), (outer, inner), strict=False)
            for after, holders in (*named, *((after, inner) for after in self.successors(block))):
                if after and after not in headers:
                    headers[after] = holders
                    pending.append(after)
        return headers

    @cached_property
    def inside(self) -> dict[Block, list[Block]]:
        """For each header, the other blocks of its construct, less the merge block."""
        inside = defaultdict(list)
        for block, headers in self.headers.items():
            for header in headers:
                inside[header].append(block)
        return inside
