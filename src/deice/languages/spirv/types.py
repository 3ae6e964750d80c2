"""Edits to types."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from deice.languages.spirv.outline import Id, Module, Op
from deice.outline import Edit, Patch, Span

_FIRST_INDEX = {"CompositeExtract": 1, "CompositeInsert": 2, "AccessChain": 1, "InBoundsAccessChain": 1}


class _Access(NamedTuple):
    """An operand that chooses a member: a literal, or the id of `constant`."""

    user: Op
    word: Span
    member: int
    constant: Op | None


def make_scalar(module: Module) -> Iterator[Edit]:
    """Put its element's type in the place of a vector or an array."""
    for op in module.ops:
        if op.op in ("TypeVector", "TypeArray", "TypeMatrix") and op.parts.ids:
            users = module.mentions.get(op.id, [])
            typed = [other for other in module.ops if other.type == op.id]
            if not any(other.op.endswith(("Composite", "Construct")) for other in typed):
                words = [*(word for _, word in users), *filter(None, (other.parts.type for other in typed))]
                yield Edit(op.deleted(), *(Patch(*word, (op.parts.ids[0],)) for word in words))


def _accesses(module: Module) -> dict[Id | None, list[_Access]]:
    """For each structure, the indices that choose among its members."""
    accesses = defaultdict(list)
    for op in module.ops:
        first = _FIRST_INDEX.get(op.op)
        if not first or len(op.parts.operands) <= first:
            continue
        base = module.definition.get(op.read(op.parts.operands[first - 1]))
        type_ = module.definition.get(base.type) if base else None
        if type_ and type_.op == "TypePointer" and type_.ids:
            type_ = module.definition.get(type_.ids[0])
        for word in op.parts.operands[first:]:
            member = 0
            if type_ and type_.op == "TypeStruct":
                constant = module.definition.get(op.read(word)) if op.op.endswith("AccessChain") else None
                member = op.number(constant.parts.operands[0] if constant and constant.parts.operands else word)
                accesses[type_.id].append(_Access(op, word, member, constant))
            type_ = module.definition.get(type_.ids[member]) if type_ and 0 <= member < len(type_.ids) else None
    return accesses


def drop_members(module: Module) -> Iterator[Edit]:
    """Remove the members of a structure that no index chooses: all of them, or only those at its end."""
    accesses = _accesses(module)
    for struct in (op for op in module.ops if op.op == "TypeStruct" and len(op.ids) > 1):
        used = sorted({access.member for access in accesses[struct.id]} & set(range(len(struct.ids)))) or [0]
        for kept in (used, list(range(used[-1] + 1))):
            indices = [_renumbered(module, access, kept) for access in accesses[struct.id] if access.member in kept]
            if len(kept) < len(struct.ids) and None not in indices:
                yield Edit(*_with_members(module, struct, kept), *filter(None, indices))
                break


def _renumbered(module: Module, access: _Access, kept: list[int]) -> Patch | None:
    """None if the module has no constant for the new index, and its old one has other uses."""
    index, constant = kept.index(access.member), access.constant
    if constant is None:
        return Patch(*access.word, (access.user.encoding.number(index),))
    for other in module.ops:
        is_alike = other.op == "Constant" and other.type == constant.type
        if is_alike and other.parts.result and list(map(other.number, other.parts.operands)) == [index]:
            return Patch(*access.word, (other.parts.result,))
    if len(module.mentions[constant.id]) == 1 and constant.parts.operands:
        return Patch(*constant.parts.operands[0], (constant.encoding.number(index),))
    return None


def _with_members(module: Module, struct: Op, kept: list[int]) -> Iterator[Patch]:
    for op in (
        struct,
        *(op for op in module.ops if op.type == struct.id and op.op.endswith(("Composite", "Construct"))),
    ):
        members = [word for index, word in enumerate(op.parts.operands) if index in kept]
        yield op.becomes(op.op, op.parts.type, op.parts.result, *members)
    for op in module.ops:
        if op.op.startswith("Member") and op.ids[:1] == [struct.id] and len(op.parts.operands) > 1:
            member = op.number(word := op.parts.operands[1])
            yield Patch(*word, (op.encoding.number(kept.index(member)),)) if member in kept else op.deleted()
