"""Edits to instructions and values."""

from collections import defaultdict
from collections.abc import Iterator

from deice.languages.cuts import in_runs
from deice.languages.spirv.outline import Block, Function, Id, Module, Op
from deice.outline import Edit, Node, Patch, Piece, Span

FEW_EFFECTS = 8  # The failure needs some of so few, so a run of them seldom goes.
_NEEDED = ("MemoryModel", "EntryPoint")


def _spellings(**enumerants: int) -> set[bytes]:
    return {word for name, value in enumerants.items() for word in (name.encode(), value.to_bytes(4, "little"))}


_LAYOUT = _spellings(Block=2, BufferBlock=3, RowMajor=4, ColMajor=5, ArrayStride=6, MatrixStride=7, Offset=35)
_REQUIRED_MODES = _spellings(OriginUpperLeft=7, OriginLowerLeft=8, LocalSize=17)


def _dropped(op: Op, module: Module) -> Patch:
    return Patch(op.start, op.end, op.undefined() if module.mentions.get(op.id) else ())


def drop_effect(module: Module) -> Iterator[Edit]:
    """Remove stores and calls, with all that only they need. A call's value becomes undefined."""
    patches = [_dropped(op, module) for op in module.ops if op.kind == "effect"]
    yield from in_runs(patches, "") if len(patches) > FEW_EFFECTS else map(Edit, patches)


def drop_only_stores(module: Module) -> Iterator[Edit]:
    """Leave the stored values as dead code, which many passes still trip over. A value that moves is not swept."""
    patches = []
    for store in (op for op in module.ops if op.op == "Store" and len(op.ids) > 1):
        value = module.definition.get(store.ids[1])
        is_movable = value and value.kind == "value" and value.parent and value.op != "Phi"
        if value and is_movable and len(module.mentions[value.id]) == 1:
            patches += [Patch(store.start, store.end, (Span(value.start, value.end),)), value.deleted()]
    yield Edit(*patches)


def drop_setting(module: Module) -> Iterator[Edit]:
    """Remove capabilities, extensions, decorations, and an entry point if there are others."""
    entries = [op for op in module.ops if op.op == "EntryPoint"]
    yield from (Edit(op.deleted(), variant="entry point") for op in entries if len(entries) > 1)
    capabilities = [op for op in module.ops if op.op == "Capability"]
    for op in module.ops:
        if op.kind == "setting" and op.op not in _NEEDED and [op] != capabilities:
            yield Edit(op.deleted())
    annotations = (op for op in module.ops if op.kind == "annotation" and op.op != "TypeForwardPointer")
    yield from in_runs([op.deleted() for op in annotations if not _is_required(op)], "annotation")


def empty_strings(module: Module) -> Iterator[Edit]:
    """Debug information holds paths and whole sources."""
    strings = [op for op in module.ops if op.op == "String" and op.parts.result]
    empty = [op.becomes(op.op, None, module.plain(op.parts.result), op.encoding.empty_string) for op in strings]
    yield from in_runs([patch for patch in empty if patch.added() < patch.end - patch.start], "")


def _is_required(annotation: Op) -> bool:
    """A buffer must keep its layout, and a shader its origin or its size."""
    words = annotation.parts.operands[1 + annotation.op.startswith("Member") :]
    table = _REQUIRED_MODES if annotation.op.startswith("ExecutionMode") else _LAYOUT
    return bool(words) and annotation.read(words[0])[1] in table


def _replaced(module: Module, old: Op, new: Op) -> list[Patch]:
    uses = [word for user, word in module.mentions.get(old.id, ()) if user.op != "EntryPoint" and user is not new]
    return [Patch(*word, (new.parts.result,)) for word in uses if new.parts.result]


def _values(module: Module) -> Iterator[Op]:
    return (op for op in module.focus if isinstance(op, Op) and op.kind == "value" and op.type)


def make_constant(module: Module) -> Iterator[Edit]:
    """Replace a computed value by a constant that the module has, or else by an undefined value."""
    constants: dict[Id | None, Op] = {}
    for op in reversed(module.top):
        if isinstance(op, Op) and op.op.startswith(("Constant", "Undef")):
            constants[op.type] = op
    for op in _values(module):
        if not isinstance(op.parent, Block) or module.is_a(op.type, "TypePointer"):
            continue
        if op.type in constants and (patches := _replaced(module, op, constants[op.type])):
            yield Edit(*patches)
        elif op.op not in ("Undef", "Phi"):
            yield Edit(Patch(op.start, op.end, op.undefined()), variant="undefined")


def make_variable(module: Module) -> Iterator[Edit]:
    """Replace the pointers of one type by local variables, which frees the buffer or the array that they point into."""
    pointers: dict[Id | None, list[Op]] = defaultdict(list)
    for op in module.ops:
        if module.is_a(op.type, "TypePointer"):
            pointers[op.type].append(op)
    for type_, ops in pointers.items():
        users = (user for op in ops for user, _ in module.mentions.get(op.id, ()))
        if all(op.op.endswith("AccessChain") for op in ops) and all(user.op in ("Load", "Store") for user in users):
            pointer, storage = module.definition[type_], ops[0].encoding.function_storage
            variables: dict[int, list[Piece]] = defaultdict(list)
            for op in ops:
                if op.parent and isinstance(function := op.parent.parent, Function):
                    variable = op.encoding.write("Variable", op.parts.type, module.plain(op.parts.result), storage)
                    variables[function.blocks[0].label.end] += variable
            yield Edit(
                *(op.deleted() for op in ops),
                *(Patch(place, place, (*pieces,)) for place, pieces in variables.items()),
                *(Patch(*word, (storage,)) for word in pointer.parts.operands[:1]),
            )


def use_operand(module: Module) -> Iterator[Edit]:
    """Replace a value by one of its own operands that has the same type."""
    for op in _values(module):
        for operand in filter(None, map(module.definition.get, dict.fromkeys(op.ids))):
            if operand.type == op.type and operand.start < op.start and (patches := _replaced(module, op, operand)):
                yield Edit(*patches, variant="phi" if op.op == "Phi" else "")


def share_declaration(module: Module) -> Iterator[Edit]:
    """Replace a constant, an undefined value or a pointer by the first of its type that is in reach."""
    first: dict[tuple[Node | None, Id | None], Op] = {}
    for op in (op for op in module.ops if op.kind == "value" and op.type):
        block, function = op.parent, op.parent.parent if op.parent else None
        if not block or op.op == "Undef" or module.is_a(op.type, "TypePointer"):
            other = first.get((None, op.type)) or first.get((function, op.type)) or first.get((block, op.type))
            if other and (patches := _replaced(module, op, other)):
                yield Edit(*patches, variant="local" if block else "global")
            first.setdefault((function if op.op == "Variable" else block, op.type), op)
