"""HLO text as computations and instructions."""

import re
from collections.abc import Iterator
from functools import cached_property, reduce
from operator import or_

from deice.outline import Key, Node, Outline, Source, Span

NAME = re.compile(rb"[A-Za-z_][\w.\-]*")
LAYOUT = re.compile(rb"(?<=\])\{[\d,]*\}")
_STRING = rb'"(?:\\.|[^"\\])*"'
_COMMENT = rb"/\*.*?\*/|//[^\n]*"
_GAP = re.compile(rb"(?:\s+|%s)*" % _COMMENT, re.S)
_PUNCTUATION = re.compile(rb"%s|%s|[][(){},]" % (_STRING, _COMMENT), re.S)
_MODULE = re.compile(rb"HloModule\s+[\w.\-]+")
_COMPUTATION = re.compile(rb"^[ \t]*(ENTRY\s+)?%?([\w.\-]+)\s*(?:\([^=]*?\)\s*->[^=]*?\s)?\{(?![\d,:]*\})", re.M)
_INSTRUCTION = re.compile(rb"(ROOT\s+)?%?([\w.\-]+)\s*=\s*")
_ARRAY = re.compile(rb"\w+\[[^\]]*\](?:\{[^{}]*\})?")
_OPCODE = re.compile(rb"\s*([\w\-]+)\s*(?=\()")
_ATTRIBUTE = re.compile(rb"\s*,\s*([\w\-]+)\s*=\s*")
_WORD = re.compile(rb'%s|[^\s,"(){}[\]]+' % _STRING)
_OPERAND_NAME = re.compile(rb"[\w.\-]+(?=\s*$)")
_REFERENCES = re.compile(
    rb"to_apply|calls|body|condition|select|scatter|\w+_computations?|control-predecessors|comparator"
)


def skip_gap(text: bytes, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def bracketed(text: bytes, start: int) -> tuple[list[Span], int]:
    """The items between the bracket at `start` and its partner, and the position after that."""
    depth, items, first = 0, [], start + 1
    for mark in _PUNCTUATION.finditer(text, start):
        depth += (mark[0] in b"([{") - (mark[0] in b")]}")
        if depth == 0 or (depth == 1 and mark[0] == b","):
            if (first := skip_gap(text, first)) < mark.start():
                items.append(Span(first, mark.start()))
            first = mark.end()
            if depth == 0:
                return items, mark.end()
    return [], len(text)


def _attributes(text: bytes, position: int) -> Iterator[tuple[bytes, Span, Span]]:
    """Each attribute's name, its value, and all of it from the comma on."""
    while head := _ATTRIBUTE.match(text, position):
        position = head.end()
        while (word := _WORD.match(text, position)) or text[position : position + 1] in (b"{", b"(", b"["):
            position = word.end() if word else bracketed(text, position)[1]
        yield head[1], Span(head.end(), position), Span(head.start(), position)


class Instruction(Node):
    """`[ROOT] label = shape opcode(operands), attributes`, up to `close`. The node also holds the gap that follows."""

    def __init__(self, text: bytes, head: re.Match[bytes], shape_end: int, opcode: re.Match[bytes]) -> None:
        self.is_root = bool(head[1])
        self.label = Span(*head.span(2))
        self.shape = Span(head.end(), shape_end)
        self.type = re.sub(rb"\s|/\*.*?\*/", b"", LAYOUT.sub(b"", text[head.end() : shape_end]))
        self.opcode, self.opcode_start = opcode[1], opcode.start(1)
        self.items, self.operands_end = bracketed(text, opcode.end())
        items = [] if self.opcode in (b"constant", b"parameter") else self.items
        self.operands = [Span(*name.span()) for item in items if (name := _OPERAND_NAME.search(text, *item))]
        found = list(_attributes(text, self.operands_end))
        self.attributes = {name: value for name, value, _ in found}
        self.whole_attributes = {name: whole for name, _, whole in found}
        self.close = found[-1][2].end if found else self.operands_end
        super().__init__("instruction", head.start(), skip_gap(text, self.close))
        self.name = head[2].decode()


class Computation(Node):
    def __init__(self, head: re.Match[bytes], instructions: list[Instruction], end: int) -> None:
        super().__init__("computation", skip_gap(head.string, head.start()), end)
        self.label = Span(*head.span(2))
        self.signature = Span(head.end(2), head.end() - 1)
        self.name = head[2].decode()
        self.defines = [head[2]]
        self.attached = bool(head[1])
        self.instructions = instructions
        self.root = next((node for node in instructions if node.is_root), instructions[-1])


class HloOutline(Outline):
    """A computation's key is its name, and an instruction's is its computation with its name."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.computations: list[Computation] = []
        self.module_attributes: list[Span] = []
        for span in source.spans.values():
            self._read(*span)
        self.has_promises = b"unique_indices=true" in self.text or b"indices_are_sorted=true" in self.text
        self.by_name = {node.defines[0]: node for node in self.computations}
        self.instructions = [node for computation in self.computations for node in computation.instructions]

    def _read(self, position: int, end: int) -> None:
        if module := _MODULE.search(self.text, position, end):
            wholes = [whole for _, _, whole in _attributes(self.text, module.end())]
            self.module_attributes += wholes
            position = wholes[-1].end if wholes else module.end()
        found = []
        while head := _COMPUTATION.search(self.text, position, end):
            instructions = list(self._instructions(skip_gap(self.text, head.end())))
            position = min(bracketed(self.text, head.end() - 1)[1], end)
            if instructions and instructions[-1].end < position:
                found.append(Computation(head, instructions, min(skip_gap(self.text, position), end)))
        if found and not any(node.attached for node in found):
            found[-1].attached = True
        for computation in found:
            self.add(computation)
            for node in computation.instructions:
                node.defines = [(computation, node.name.encode())]
                # Only the entry's parameters can go without their arguments.
                node.attached = node is computation.root or (node.opcode == b"parameter" and not computation.attached)
                self.add(node, computation)
        self.computations += found

    def _instructions(self, position: int) -> Iterator[Instruction]:
        text = self.text
        while head := _INSTRUCTION.match(text, position):
            array = _ARRAY.match(text, position := head.end())
            shape_end = bracketed(text, position)[1] if text.startswith(b"(", position) else position
            if not (opcode := _OPCODE.match(text, shape_end := array.end() if array else shape_end)):
                return
            yield (node := Instruction(text, head, shape_end, opcode))
            position = node.end

    def find_uses(self, node: Node) -> list[tuple[int, Key]]:
        if not isinstance(node, Instruction):
            return []
        uses: list[tuple[int, Key]] = [(start, (node.parent, self.text[start:end])) for start, end in node.operands]
        for attribute, value in node.attributes.items():
            if _REFERENCES.fullmatch(attribute):
                for name in NAME.finditer(self.text, *value):
                    uses.append((name.start(), (node.parent, name[0]) if b"-" in attribute else name[0]))
        return uses

    def inputs(self, node: Instruction) -> list[Instruction]:
        keys = ((node.parent, self.text[start:end]) for start, end in node.operands)
        return [found for key in keys for found in self.definers.get(key, ()) if isinstance(found, Instruction)]

    @cached_property
    def cones(self) -> dict[Instruction, int]:
        """What each instruction depends on, itself included, as one bit for each instruction of its computation."""
        cones: dict[Instruction, int] = {}
        for computation in self.computations:
            for index, node in enumerate(computation.instructions):
                cones[node] = reduce(or_, (cones.get(operand, 0) for operand in self.inputs(node)), 1 << index)
        return cones

    def reads(self, node: Node) -> list[Span]:
        """Every place that names a node."""
        key, length = node.defines[0], len(node.name)
        users = self.users.get(key, ())
        return [Span(offset, offset + length) for user in users for offset, used in self.open(user) if used == key]

    def callees(self, node: Instruction, attribute: bytes) -> list[Computation]:
        names = NAME.findall(self.text, *node.attributes.get(attribute, (0, 0)))
        return [self.by_name[name] for name in names if name in self.by_name]
