"""Rewrites that keep a module well-shaped.

A patch keeps alive what it copies only while its node lives, so none of these covers the node that it rewrites whole.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_

from deice.languages.hlo.outline import Computation, HloOutline, Instruction, bracketed
from deice.outline import Edit, Patch, Piece, Span

_SHORT = 30  # Instructions. A longer computation is bisected.
_LEAVES = (b"parameter", b"constant", b"iota")
_NEAREST_ANCESTORS = 12
_SIZES = re.compile(rb"(?<=\w\[)[\d,]+(?=\])|(?<=:)\d+(?=\])|(?<=_sizes=\{)[\d,]+")


def _delete(node: Instruction | Computation) -> Patch:
    return Patch(node.start, node.end)


def _delete_item(items: Sequence[Span], index: int) -> Patch:
    if len(items) == 1:
        return Patch(*items[0])
    return Patch(items[index - 1].end, items[index].end) if index else Patch(items[0].start, items[1].start)


def _delete_all_but(outline: HloOutline, entry: Computation, values: Sequence[Instruction]) -> list[Patch]:
    """The sweep would do this, but then the search could not see how much the edit is worth."""
    kept = reduce(or_, (outline.cones[node] for node in values))
    return [_delete(node) for index, node in enumerate(entry.instructions) if not (kept >> index & 1 or node.attached)]


def new_root(outline: HloOutline) -> Iterator[Edit]:
    """Return an earlier value: in a called computation, one of the same shape."""
    for computation in outline.computations:
        root, is_short = computation.root, len(computation.instructions) <= _SHORT
        for node in computation.instructions if is_short else dict.fromkeys(outline.inputs(root)):
            if node is not root and (node.opcode not in _LEAVES if computation.attached else node.type == root.type):
                moved = Patch(root.start, root.close, (b"ROOT ", Span(node.label.start, node.close)))
                yield Edit(
                    moved,
                    _delete(node),
                    *_delete_all_but(outline, computation, [node]),
                    variant="of a tuple" * (root.opcode == b"tuple"),
                )


def _cuts(outline: HloOutline, entry: Computation) -> Iterator[list[Instruction]]:
    """Sets of values that part the instructions that depend on little from the rest."""
    cones = {node: outline.cones[node] for node in entry.instructions}
    for eighths in (1, 2, 4, 6):
        early = {node for node, cone in cones.items() if 8 * cone.bit_count() <= eighths * len(cones)}
        crossing = {operand for node in cones if node not in early for operand in outline.inputs(node)} & early
        if values := [node for node in cones if node in crossing and cones[node].bit_count() > 2]:
            yield values


def bisect_graph(outline: HloOutline) -> Iterator[Edit]:
    """Keep only what comes before a cut, by returning its values; or what comes after, by taking them as inputs."""
    for entry in (node for node in outline.computations if node.attached):
        for values in _cuts(outline, entry):
            shapes = b", ".join(outline.text[slice(*node.shape)] for node in values)
            names = [piece for node in values for piece in (b", ", outline.reads(node)[0])][1:]
            if entry.root.opcode != b"tuple" or not set(values) <= set(outline.inputs(entry.root)):
                result = Patch(entry.root.shape.start, entry.root.close, (b"(%s) tuple(" % shapes, *names, b")"))
                yield Edit(result, *_delete_all_but(outline, entry, values), variant="before")
            if inputs := [_as_parameter(node) for node in values if _may_be_input(outline, node)]:
                yield Edit(*inputs, variant="after")


def new_entry(outline: HloOutline) -> Iterator[Edit]:
    """Run a called computation by itself."""
    for entry in (node for node in outline.computations if node.attached):
        for node in outline.computations:
            if node is not entry and len(node.instructions) > 3:
                moved = b"ENTRY ", Span(node.label.start, node.instructions[-1].end)
                yield Edit(Patch(entry.start, entry.instructions[-1].end, moved), _delete(node))


def drop_result(outline: HloOutline) -> Iterator[Edit]:
    """Remove one element of the tuple that the module returns."""
    for root in (node.root for node in outline.computations if node.attached and node.root.opcode == b"tuple"):
        shapes = bracketed(outline.text, root.shape.start)[0]
        for index in range(len(shapes) if len(shapes) == len(root.items) > 1 else 0):
            yield Edit(_delete_item(root.items, index), _delete_item(shapes, index))


def _may_be_input(outline: HloOutline, node: Instruction) -> bool:
    """Random indices would break a promise that indices are sorted or unique, and the result would be undefined."""
    return not (outline.has_promises and re.search(rb"\b[su]\d+\[", node.type))


def _as_parameter(node: Instruction) -> Patch:
    return Patch(node.opcode_start, node.close, (b"parameter(99999)",))  # Numbered when the file is mended.


def to_parameter(outline: HloOutline) -> Iterator[Edit]:
    for entry in (node for node in outline.computations if node.attached):
        for node in entry.instructions:
            if node.opcode != b"parameter" and node is not entry.root and _may_be_input(outline, node):
                yield Edit(_as_parameter(node))


def to_constant(outline: HloOutline) -> Iterator[Edit]:
    for node in outline.instructions:
        if node.opcode in _LEAVES or not _may_be_input(outline, node):
            continue
        if not (array := re.fullmatch(rb"([a-z]\w*)\[([\d,]*)\]", node.type)):
            continue
        one = b"constant(%s)" % {b"p": b"true", b"c": b"(1, 0)"}.get(array[1][:1], b"1")
        if not array[2]:
            yield Edit(Patch(node.opcode_start, node.close, (one,)))
        elif node.opcode != b"broadcast":
            name = node.name.encode() + b".one"
            yield Edit(
                Patch(node.opcode_start, node.close, (b"broadcast(%s), dimensions={}" % name,)),
                Patch(
                    node.start, node.label.start, (b"%s = %s[] %s\n  " % (name, array[1], one), b"ROOT " * node.is_root)
                ),
            )


def bypass(outline: HloOutline) -> Iterator[Edit]:
    """Use a nearby earlier value of the same shape in place of an instruction's result."""
    for node in outline.instructions:
        reads, ancestors = outline.reads(node), outline.inputs(node)
        for ancestor in ancestors:
            if len(ancestors) < _NEAREST_ANCESTORS:
                ancestors += [earlier for earlier in outline.inputs(ancestor) if earlier not in ancestors]
        for ancestor in dict.fromkeys(ancestors if reads and not node.attached else ()):
            if ancestor.type == node.type:
                mention = outline.reads(ancestor)[0]
                yield Edit(*(Patch(*read, (mention,)) for read in reads))


def _calls(outline: HloOutline, node: Instruction) -> Iterator[tuple[Computation, Sequence[Span]]]:
    """What could stand in for an instruction: its callee, one turn of its loop, or one of its branches."""
    if attribute := {b"call": b"to_apply", b"fusion": b"calls", b"while": b"body"}.get(node.opcode):
        yield from ((callee, node.operands) for callee in outline.callees(node, attribute))
    kinds = (b"true_computation", b"false_computation", b"branch_computations")
    branches = [callee for kind in kinds for callee in outline.callees(node, kind)]
    yield from ((callee, [operand]) for callee, operand in zip(branches, node.operands[1:], strict=False))


def _parameters(outline: HloOutline, computation: Computation) -> list[Instruction]:
    found = [node for node in computation.instructions if node.opcode == b"parameter" and node.items]
    return sorted(found, key=lambda node: outline.text[slice(*node.items[0])].rjust(9))


def inline(outline: HloOutline) -> Iterator[Edit]:
    for call in outline.instructions:
        for callee, arguments in _calls(outline, call):
            parameters = _parameters(outline, callee)
            if len(parameters) != len(arguments) or callee.root in parameters:
                continue
            suffix = b"." + call.name.encode().rpartition(b".")[2]
            names: dict[bytes, Piece] = {node.name.encode(): node.name.encode() + suffix for node in callee.children}
            names |= {node.name.encode(): argument for node, argument in zip(parameters, arguments, strict=True)}
            names[callee.root.name.encode()] = call.name.encode()
            pieces: list[Piece] = []
            for node in (node for node in callee.instructions if node not in parameters):
                pieces += [b"\n  " * bool(pieces), b"ROOT " * (node is callee.root and call.is_root)]
                position = node.label.start
                for start, end in (node.label, *node.operands):
                    pieces += [outline.text[position:start], names.get(outline.text[start:end], b"")]
                    position = end
                pieces.append(Span(position, node.close))
            yield Edit(Patch(call.start, call.close, tuple(pieces)), variant=call.opcode.decode())


def drop_argument(outline: HloOutline) -> Iterator[Edit]:
    """Remove an unused parameter of a computation that is only called, with its argument in every call."""
    for computation in outline.computations:
        users = outline.users.get(computation.defines[0], ())
        calls = [node for node in users if isinstance(node, Instruction) and node.opcode in (b"call", b"fusion")]
        for index, node in enumerate(_parameters(outline, computation) if calls and calls == users else ()):
            if node is not computation.root and not outline.reads(node):
                yield Edit(*(_delete_item(call.items, index) for call in calls if call.items[index:]), _delete(node))


def drop_attribute(outline: HloOutline) -> Iterator[Edit]:
    for span in outline.module_attributes:
        yield Edit(Patch(*span), variant="module")
    for node in outline.instructions:
        for name, span in node.whole_attributes.items():
            if name not in (b"dimensions", b"to_apply", b"index", b"slice", b"body", b"condition", b"calls"):
                yield Edit(Patch(*span), variant=name.decode())


def shrink_dimension(outline: HloOutline) -> Iterator[Edit]:
    """Make every dimension of one size smaller."""
    places: dict[int, list[Span]] = defaultdict(list)
    for sizes in _SIZES.finditer(outline.text):
        for number in re.compile(rb"\d+").finditer(outline.text, *sizes.span()):
            places[int(number[0])].append(Span(*number.span()))
    for size, spans in places.items():
        for smaller in dict.fromkeys([1, 2, size // 16, 1 << max(size - 1, 1).bit_length() - 1]):
            if 0 < smaller < size:
                yield Edit(*(Patch(*span, (b"%d" % smaller,)) for span in spans))
