"""PTX as functions, scopes, labels, declarations and instructions."""

import re
from collections.abc import Iterator

from deice.outline import Key, Node, Outline, Source, Span

NAME = re.compile(rb'"(?:\\.|[^"\\\n])*"|(?<![\w.$%])(?<!::)([A-Za-z_$%][\w$]*)')
COMMENT = re.compile(rb'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.S)
_GAP = re.compile(rb"(?:\s+|\xef\xbb\xbf|//[^\n]*|/\*.*?\*/)*", re.S)
_PART = re.compile(
    rb"""(?P<directive>\.version\s+[\d.]+|\.target\s+\w+(?:\s*,\s*\w+)*|\.address_size\s+\d+|(?:\.file|\.loc\b|\#)[^\n]*
        |\.section\b[^{}]*\{[^{}]*\})
    |(?P<function>(?:\.\w+\s+)*\.(?:entry|func)\b[^{;]*[{;])
    |(?P<scope>\{)|(?P<close>\})|(?P<label>[\w$%]+\s*:(?!:|\s*\.(?:callprototype|branchtargets|calltargets)))
    |(?P<statement>(?:"(?:\\.|[^"\\\n])*"|[^;{}]|\{(?:[^{};]|\{[^{};]*\})*\})++;?)""",
    re.X,
)
_FUNCTION_NAME = re.compile(rb"\.(?:entry|func)\s*(?:\.attribute\s*\(.*?\)\)\s*)?(?:\([^()]*\)\s*)?([\w$%]+)")
_PARAMETER = re.compile(rb"\.(?:param|reg)\b[^,()]*")
_INSTRUCTION = re.compile(rb"(@!?\s*[\w$%]+\s*)?([a-z][\w.:]*)\s*")
_OPERAND = re.compile(rb"(?:\{[^{}]*\}|\[[^][]*\]|\([^()]*\)|[^,;\s])(?:\s*(?:[|+-]\s*)?[^,;\s{[(])*")
_DECLARED = re.compile(rb"(?<![\w.$%])([A-Za-z_$%][\w$]*)")
# Instructions whose only effect is to write their first operand.
_PURE = frozenset(
    b"""abs add and bfe bfi bfind brev clz cnot copysign cos cvt cvta div dp2a dp4a ex2 fma isspacep ld ldu lg2 lop3 mad
    mad24 max min mov mul mul24 neg not or popc prmt rcp rem rsqrt sad selp set setp shf shl shr sin slct sqrt sub tanh
    testp xor""".split()
)


class Instruction(Node):
    """`guard` is empty if there is none. An instruction that is not `attached` only writes its first operand."""

    def __init__(self, text: bytes, head: re.Match[bytes], end: int) -> None:
        self.guard = Span(head.start(), head.start(2))
        self.opcode = Span(*head.span(2))
        self.operation = head[2].partition(b".")[0]
        self.operands = [Span(*operand.span()) for operand in _OPERAND.finditer(text, head.end(), end)]
        self.attached = self.operation not in _PURE or not self.operands
        super().__init__("effect" if self.attached else "value", head.start(), end)


class PtxOutline(Outline):
    """A declaration's key is (its scope, its name); a register's value has the key ("value", its scope, its name)."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.parameters: list[list[Span]] = []  # For each kernel.
        for span in source.spans.values():
            self._read(*span)
        self.instructions = [node for node in self.nodes if isinstance(node, Instruction)]
        for node in self.instructions:
            if not node.attached:
                node.defines = [key for _, key in self._values(node, *node.operands[0])]
                node.attached = not node.defines
                for key in node.defines:
                    self.definers[key].append(node)

    def _read(self, position: int, end: int) -> None:
        holder: Node | None = None
        while match := _PART.match(self.text, _skip(self.text, position, end), end):
            position = match.end()
            if match["close"]:
                if holder:
                    holder.end, holder = position, holder.parent
                continue
            node = self._node(match, holder)
            self.add(node, holder)
            if match["scope"] or (match["function"] or b"").endswith(b"{"):
                node.end, holder = end, node

    def _node(self, match: re.Match[bytes], holder: Node | None) -> Node:
        text, kind = match[0], str(match.lastgroup)
        if kind == "statement" and not text.startswith(b"."):
            head = _INSTRUCTION.match(self.text, *match.span())
            if head and not re.match(rb"[\w$%]+\s*:(?!:)", text):
                return Instruction(self.text, head, match.end())
        node = Node("declaration" if kind == "statement" else kind, *match.span())
        names: list[bytes] = []
        if kind == "function":
            named = _FUNCTION_NAME.search(text)
            names = [named[1]] if named else []
            is_kernel = b".entry" in text
            node.entry = text.endswith(b"{") and (is_kernel or text.startswith(b".visible"))
            if is_kernel:
                self.parameters.append([Span(*found.span()) for found in _PARAMETER.finditer(self.text, *match.span())])
            for parameter in _PARAMETER.findall(text):
                self.definers.update({(node, name): [] for name in _DECLARED.findall(parameter)})
        elif kind in ("label", "statement") and not text.startswith(b".pragma"):
            names = _DECLARED.findall(re.split(rb"[=:]", text)[0])
        node.defines = [(holder, name) for name in names]
        node.name = names[0].decode() if names else ""
        node.attached = not names
        node.droppable = not text.startswith((b".version", b".target"))
        return node

    def declaration_of(self, node: Node, name: bytes) -> tuple[Node | None, bytes] | None:
        """`%r<9>` declares `%r0` to `%r8`."""
        for scope in (*node.ancestors(), None):
            for key in ((scope, name), (scope, name.rstrip(b"0123456789"))):
                if key in self.definers:
                    return key
        return None

    def _values(self, node: Node, start: int, end: int) -> Iterator[tuple[int, Key]]:
        for match in NAME.finditer(self.text, start, end):
            if match[1] and (declared := self.declaration_of(node, match[1])):
                yield match.start(), ("value", declared[0], match[1])

    def find_uses(self, node: Node) -> list[tuple[int, Key]]:
        if node.kind in ("function", "scope", "label"):
            return []
        names = [match for match in NAME.finditer(self.text, node.start, node.end) if match[1]]
        uses: list[tuple[int, Key]] = [
            (match.start(), key) for match in names if (key := self.declaration_of(node, match[1]))
        ]
        if isinstance(node, Instruction):
            written = range(0) if node.attached else range(*node.operands[0])
            uses += [use for use in self._values(node, node.start, node.end) if use[0] not in written]
        return sorted(uses, key=lambda use: use[0])


def _skip(text: bytes, position: int, end: int) -> int:
    gap = _GAP.match(text, position, end)
    return gap.end() if gap else position
