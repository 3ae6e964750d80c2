"""A module as globals, metadata and functions of blocks. A block lives while a live branch names it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from deice.languages.llvm import syntax
from deice.languages.llvm.syntax import CALLEE, INSTRUCTION, LABEL, NAME, STRING, TARGET, TERMINATORS
from deice.outline import Key, Node, Outline, Patch, Piece, Source, Span

_LINE = re.compile(rb"[^\n]+\n?")
_GLOBAL = re.compile(rb"(?:attributes )?([%%@$#]%s|!\d+)\s*=" % NAME)
_USE = re.compile(rb"[%%@$]%s|[!#]\d+|%s|\bcomdat\b(?!\()" % (NAME, STRING))
_BEFORE_RESULT = re.compile(rb"define(?: (?:%s|\w*cc\b|cc ?\d+|amdgpu_\w+|ptx_\w+|spir_\w+))*" % syntax.LINKAGE)
PADS = (b"landingpad", b"catchpad", b"cleanuppad", b"catchswitch")
_EFFECTS = frozenset([b"call", b"atomicrmw", b"cmpxchg", b"va_arg", *PADS])
_KINDS = {b"%": "type", b"@": "global", b"$": "comdat", b"#": "attributes", b"!": "metadata"}


class Function(Node):
    """A definition or a declaration. `opening` is the bracket of its parameters."""

    symbol: bytes
    symbol_start: int
    opening: int

    @property
    def blocks(self) -> list["Block"]:
        return [block for body in self.children for block in body.children if isinstance(block, Block)]


class Block(Node):
    label: bytes
    function: Function
    instructions: list["Instruction"]

    @property
    def phis(self) -> list["Instruction"]:
        return [instruction for instruction in self.instructions if instruction.opcode == b"phi"]

    @property
    def is_pad(self) -> bool:
        """Only an exception may enter it."""
        return any(instruction.opcode in PADS for instruction in self.instructions)


class Instruction(Node):
    """`operands` is the offset after its opcode."""

    result: bytes | None
    opcode: bytes
    operands: int
    block: Block


class Module(Outline):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.types = syntax.named_types(self.text)
        self.functions: list[Function] = []
        self.blocks: dict[tuple[Function, bytes], Block] = {}
        self.edges: dict[tuple[Function, bytes], list[Block]] = defaultdict(list)  # Into each label.
        for start, end in source.spans.values():
            lines = _LINE.finditer(self.text, start, end)
            for line in lines:
                if line[0].startswith((b"define", b"declare")) and (callee := CALLEE.search(self.text, *line.span())):
                    self._add_function(line, callee, lines)
                else:
                    self._add_global(line)

    def _add_global(self, line: re.Match[bytes]) -> None:
        head = _GLOBAL.match(line[0])
        node = Node(_KINDS[head[1][:1]] if head else "setting", *line.span())
        node.defines = [head[1]] if head else []
        node.attached = not head or head[1].startswith(b"@llvm.")
        self.add(node)

    def _add_function(self, head: re.Match[bytes], callee: re.Match[bytes], lines: Iterator[re.Match[bytes]]) -> None:
        function = Function("function", *head.span())
        function.symbol, function.symbol_start, function.opening = callee[1], callee.start(), callee.end() - 1
        function.name, function.defines = callee[1][1:].strip(b'"').decode(errors="replace"), [callee[1]]
        function.entry = head[0].startswith(b"define")
        self.add(function)
        self.functions.append(function)
        if not (function.entry and head[0].rstrip().endswith(b"{")):
            return
        body = Node("body", head.end(), head.end())
        body.attached, body.stub = True, b"  unreachable\n"
        self.add(body, function)
        block = None
        for line in lines:
            function.end = line.end()
            if line[0].startswith(b"}"):
                break
            label = LABEL.match(line[0].lstrip())
            if label or not block:
                block = self._add_block(function, body, line.start(), label[1] if label else b"")
            if not label:
                self._add_instruction(block, line)
            block.end = body.end = line.end()

    def _add_block(self, function: Function, body: Node, start: int, label: bytes) -> Block:
        block = self.blocks[function, label] = Block("block", start, start)
        block.label, block.function, block.instructions = label, function, []
        block.defines, block.attached = [(function, label)], not body.children
        self.add(block, body)
        return block

    def _add_instruction(self, block: Block, line: re.Match[bytes]) -> None:
        head = INSTRUCTION.match(self.text, *line.span())
        assert head
        result, opcode, text = head["result"], head["opcode"], line[0]
        if opcode in TERMINATORS:
            kind = "terminator"
            for target in TARGET.findall(text):
                self.edges[block.function, target].append(block)
        elif opcode.startswith(b"#dbg") or b"@llvm.dbg." in text:
            kind = "debug record"
        else:
            is_pure = opcode not in _EFFECTS or (opcode == b"call" and b"@llvm." in text)
            kind = (
                "value" if result and is_pure and b" volatile " not in text else "pad" if opcode in PADS else "effect"
            )
        node = Instruction(kind, *line.span())
        node.result, node.opcode, node.operands, node.block = result, opcode, head.end(), block
        node.defines, node.attached = [(block.function, result)] if result else [], kind != "value"
        block.instructions.append(node)
        self.add(node, block)

    def find_uses(self, node: Node) -> list[tuple[int, Key]]:
        if node.kind in ("body", "block"):
            return []
        function, spans = None, [Span(node.start, node.children[0].start if node.children else node.end)]
        if isinstance(node, Instruction):
            function, spans = node.block.function, self._operand_spans(node)
        uses: list[tuple[int, Key]] = []
        for use in (use for span in spans for use in _USE.finditer(self.text, *span)):
            word = use[0]
            if word == b"comdat" and node.defines and isinstance(own := node.defines[0], bytes):
                uses.append((use.start(), b"$" + own[1:]))
            elif function and word.startswith(b"%") and word not in self.types:
                uses.append((use.start(), (function, word[1:])))
            elif not word.startswith(b'"'):
                uses.append((use.start(), word))
        return uses

    def _operand_spans(self, node: Instruction) -> list[Span]:
        """A phi does not keep a block alive, nor a value that comes by an edge that is gone."""
        entries = list(syntax.incoming(self.text, node.operands, node.end)) if node.opcode == b"phi" else []
        if not entries:
            return [Span(node.operands, node.end)]
        labels = {block.label for block in self.predecessors(node.block)}
        values = [value for _, value, label in entries if label in labels]
        return [Span(node.operands, entries[0][0].start), *values, Span(entries[-1][0].end, node.end)]

    def predecessors(self, block: Block) -> list[Block]:
        return self.edges[block.function, block.label]

    def successors(self, block: Block) -> list[Block]:
        labels = TARGET.findall(self.text, block.instructions[-1].start, block.end) if block.instructions else []
        return [self.blocks[key] for label in dict.fromkeys(labels) if (key := (block.function, label)) in self.blocks]

    @cached_property
    def rank(self) -> dict[Block, int]:
        """Reverse postorder, in which only the back edge of a loop leads to a lower rank."""
        finished: list[Block] = []
        seen: set[Block] = set()
        pending = [(block, False) for block in self.blocks.values()][::-1]
        while pending:
            block, is_done = pending.pop()
            if is_done:
                finished.append(block)
            elif block not in seen:
                seen.add(block)
                pending += [(block, True), *((after, False) for after in self.successors(block))]
        return {block: -index for index, block in enumerate(finished)}

    @cached_property
    def has_opaque_pointers(self) -> bool:
        return bool(re.search(rb"[ (]ptr\b(?!\.)", self.text))

    @cached_property
    def uses_of(self) -> dict[Key, list[tuple[Node, int]]]:
        """Each use of each name: the node and the offset."""
        uses = defaultdict(list)
        for node in self.nodes:
            for offset, key in self.open(node):
                uses[key].append((node, offset))
        return uses

    def instructions(self) -> list[Instruction]:
        """Those that are worth fine edits."""
        return [node for node in self.focus if isinstance(node, Instruction)]

    def type_of(self, value: Instruction) -> Span | None:
        """A value's type, as one of its uses spells it."""
        uses = self.uses_of[value.block.function, value.result]
        return next(filter(None, (self.type_at(user, offset, value.result or b"") for user, offset in uses)), None)

    def type_at(self, user: Node, offset: int, name: bytes) -> Span | None:
        """The type of an operand, unless it is called, or is of a kind that cannot be passed or stored."""
        if self.text.startswith(b"(", offset + 1 + len(name)):
            return None
        type_ = syntax.type_of_operand(self.text, user.start, offset, self.types)
        return None if self.read(type_) in (b"token", b"label", b"metadata") else type_

    def return_type(self, function: Function) -> Span | None:
        return next(syntax.types_in(self.text, function.start, function.symbol_start, self.types), None)

    def returning(self, function: Function, type_: Piece) -> Patch | None:
        """Give a definition another return type, without the attributes of the old one."""
        head, old = _BEFORE_RESULT.match(self.text, function.start), self.return_type(function)
        return Patch(head.end(), old.end, (b" ", type_)) if head and old else None

    def read(self, span: Span | None) -> bytes:
        return self.text[span.start : span.end] if span else b""
