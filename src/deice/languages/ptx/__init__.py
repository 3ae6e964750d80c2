"""PTX, NVIDIA's virtual instruction set. A register may be read unwritten, so any instruction can go by itself."""

import re
from collections.abc import Iterator

from deice.languages import generic
from deice.languages.ptx.outline import COMMENT, NAME, PtxOutline
from deice.model import Files
from deice.outline import Edit, Language, Node, Pass, Patch, Span
from deice.outline.language import drop_node

_REGISTER = re.compile(rb"[A-Za-z_$%][\w$]*")
_DECORATION = re.compile(
    rb"\.(?:visible|weak|noreturn|ptr)\s+|\.(?:align|maxntid|reqntid|minnctapersm|maxnreg)\s+\d+(?:\s*,\s*\d+)*\s*"
    rb"|\s*\+\s*-?\d+(?=\])|\s*=\s*\{[^;]*\}|\(\s*\)(?=\s*\{)"
)
_OPTIONAL_MODIFIER = re.compile(rb"\.(?:uni|ftz|sat|nc|volatile|global|shared|local|L[12]::\w+)\b")
_COUNT = re.compile(rb"([\w$%]+)<\d+>")
_SHORTEST_RUN = 4


def drop_effects(outline: PtxOutline) -> Iterator[Edit]:
    """Remove half of a function's stores, calls and branches, then a quarter; their operands go with them."""
    for function in outline.top:
        effects = [node for node in function.children if node.attached]
        width = len(effects) // 2
        while width >= _SHORTEST_RUN:
            for start in range(0, len(effects), width):
                yield Edit(*(Patch(node.start, node.end) for node in effects[start : start + width]))
            width //= 2


def straighten(outline: PtxOutline) -> Iterator[Edit]:
    """Remove all of a function's branches."""
    for function in outline.top:
        nodes = [node for node in outline.instructions if node.operation == b"bra" and function in node.ancestors()]
        if len(nodes) > 1:
            yield Edit(*(Patch(node.start, node.end) for node in nodes))


def drop_guard(outline: PtxOutline) -> Iterator[Edit]:
    for node in outline.instructions:
        if node.guard.start < node.guard.end:
            yield Edit(Patch(*node.guard))


def register_to_constant(outline: PtxOutline) -> Iterator[Edit]:
    for node in outline.instructions:
        is_float = re.search(rb"\.f(?:32|64)$", outline.text[slice(*node.opcode)])
        for operand in node.operands[1:]:
            if _REGISTER.fullmatch(outline.text, *operand):
                for constant in (b"0.0",) if is_float else (b"0", b"1"):
                    yield Edit(Patch(*operand, (constant,)), variant=constant.decode())


def bypass(outline: PtxOutline) -> Iterator[Edit]:
    """Read an instruction's operand wherever its result was read."""
    for node in outline.instructions:
        if len(node.defines) == 1:
            length = node.operands[0].end - node.operands[0].start
            reads = [
                offset
                for user in outline.users.get(node.defines[0], ())
                for offset, key in outline.open(user)
                if key == node.defines[0]
            ]
            for operand in node.operands[1:]:
                if reads and (node.operation == b"mov" or _REGISTER.fullmatch(outline.text, *operand)):
                    patches = (Patch(offset, offset + length, (operand,)) for offset in reads)
                    yield Edit(Patch(node.start, node.end), *patches, variant="mov" * (node.operation == b"mov"))


def drop_parameter(outline: PtxOutline) -> Iterator[Edit]:
    """Remove a kernel's parameter that nothing reads."""
    for spans in outline.parameters:
        unused = [span for span in spans if not _is_read(outline, span)]
        if spans and unused == spans:
            yield Edit(Patch(spans[0].start, spans[-1].end))
        for index, span in enumerate(spans):
            if span in unused and len(spans) > 1:
                yield Edit(Patch(spans[index - 1].end, span.end) if index else Patch(span.start, spans[1].start))


def _is_read(outline: PtxOutline, parameter: Span) -> bool:
    function = outline.node_at(*parameter)
    return any(outline.users.get((function, name)) for name in NAME.findall(outline.text, *parameter))


def unwrap_scope(outline: PtxOutline) -> Iterator[Edit]:
    for node in outline.nodes:
        if node.kind == "scope":
            yield Edit(Patch(node.start, node.start + 1), Patch(node.end - 1, node.end))


def drop_decoration(outline: PtxOutline) -> Iterator[Edit]:
    """Remove a linkage, an alignment, an offset, an initialiser or a modifier that has a default."""
    for pattern in (_DECORATION, _OPTIONAL_MODIFIER):
        for match in pattern.finditer(outline.text):
            yield Edit(Patch(*match.span()), variant="modifier" * (pattern is _OPTIONAL_MODIFIER))


def drop_percent_signs(outline: PtxOutline) -> Iterator[Edit]:
    """A register's name needs none, unless it is built in."""
    for node in outline.nodes:
        if node.name.startswith("%") and (key := node.defines[0]):
            users: list[Node] = [node, *outline.users.get(key, ())]
            offsets = [offset for user in users for offset, used in outline.open(user) if used == key]
            yield Edit(*(Patch(offset, offset + 1) for offset in offsets))


def declare_one_register(outline: PtxOutline) -> Iterator[Edit]:
    """Declare the only register of a numbered set that is used."""
    for node in outline.nodes:
        if node.kind == "declaration" and (count := _COUNT.search(outline.text, node.start, node.end)):
            member = re.compile(rb"(?<![\w.$%%])%s(\d+)\b" % re.escape(node.name.encode()))
            users = outline.users.get(node.defines[0], ()) if node.defines else ()
            numbers = {number for user in users for number in member.findall(outline.text, user.start, user.end)}
            if len(numbers) == 1:
                yield Edit(Patch(*count.span(), (count[1] + numbers.pop(),)))


def _without_comments(files: Files) -> Iterator[Files]:
    yield {name: generic.tidy(COMMENT.sub(rb"\1", data.removeprefix(b"\xef\xbb\xbf"))) for name, data in files.items()}


def _layout(data: bytes) -> bytes:
    lines, depth = [], 0
    for line in generic.tidy(re.sub(rb";(?=[^\n\"]*\n)", b";\n", data)).splitlines():
        text = b" ".join(line.split())
        lines.append(b"  " * (depth - text.startswith(b"}")) + text + b"\n")
        depth += text.count(b"{") - text.count(b"}")
    return b"".join(lines)


LANGUAGE = Language(
    name="ptx",
    suffixes=(".ptx",),
    outline=PtxOutline,
    passes=(
        Pass(drop_node, 0.6),
        Pass(drop_effects, 0.5),
        Pass(straighten, 0.5),
        Pass(drop_guard, 0.6),
        Pass(register_to_constant, 0.4, max_bytes=20_000),
        Pass(bypass, 0.4, max_bytes=20_000),
        Pass(drop_parameter, 0.9),
        Pass(unwrap_scope, 0.7, max_bytes=5_000),
        Pass(drop_decoration, 0.7, max_bytes=20_000),
        Pass(declare_one_register, 0.95, max_bytes=3_000),
        Pass(drop_percent_signs, 0.95, max_bytes=3_000),
    ),
    normal_forms=_without_comments,
    layout=_layout,
)
