"""Edits to instructions and parameters. `mend` puts zero wherever a value that is gone was used."""

import re
from collections.abc import Iterator

from deice.languages.cuts import in_runs
from deice.languages.llvm import syntax
from deice.languages.llvm.outline import Function, Instruction, Module
from deice.outline import Edit, Key, Patch, Span

_KEPT_BEFORE_VOID = re.compile(rb"define(?: (?:%s|\w*cc\b|cc ?\d+|amdgpu_\w+|ptx_\w+|spir_\w+))*" % syntax.LINKAGE)
_PARAMETER_NAME = re.compile(rb"%%(%s)\s*$" % syntax.NAME)
_OPERAND_END = re.compile(rb"%%%s" % syntax.NAME)


def drop_effect(module: Module) -> Iterator[Edit]:
    """Remove stores, calls and debug records, with all that only they need."""
    for kind in ("effect", "debug record"):
        yield from in_runs([Patch(node.start, node.end) for node in module.nodes if node.kind == kind], kind)


def _values(module: Module) -> Iterator[Instruction]:
    return (node for node in module.instructions() if node.kind in ("value", "effect") and node.result)


def make_zero(module: Module) -> Iterator[Edit]:
    for value in _values(module):
        yield Edit(Patch(value.start, value.end), variant="phi" if value.opcode == b"phi" else "")


def make_argument(module: Module) -> Iterator[Edit]:
    """Pass a value in. Unlike a constant, an argument gives the compiler nothing to fold."""
    for value in _values(module):
        function = value.block.function
        if (type_ := module.type_of(value)) and module.read(type_) not in (b"token", b"label", b"metadata"):
            parameter = Patch(function.opening + 1, function.opening + 1, (type_, b" %%%s, " % (value.result or b"")))
            zero = b" %s, " % syntax.zero_of(module.read(type_))
            arguments = [Patch(opening + 1, opening + 1, (type_, zero)) for opening in _calls(module, function)]
            yield Edit(Patch(value.start, value.end), parameter, *arguments)


def use_operand(module: Module) -> Iterator[Edit]:
    """Replace a value by one of its own operands that has the same type."""
    for value in _values(module):
        function, wanted = value.block.function, module.read(module.type_of(value))
        uses = [offset for _, offset in module.uses_of[function, value.result]]
        operands = {key: offset for offset, key in module.open(value) if isinstance(key, tuple)}
        for key, offset in operands.items():
            type_ = syntax.type_of_operand(module.text, value.start, offset, module.types)
            name = _OPERAND_END.match(module.text, offset)
            if wanted and name and module.read(type_) == wanted and _reaches(module, key, value):
                length, operand = 1 + len(value.result or b""), Span(*name.span())
                patches = [Patch(use, use + length, (operand,)) for use in uses if not value.start <= use < value.end]
                if patches:
                    yield Edit(*patches, Patch(value.start, value.end), variant=_sole(len(operands)))


def _reaches(module: Module, operand: Key, value: Instruction) -> bool:
    """An operand is set on every path to its instruction, but that of a phi may be set on only one."""
    definitions = (node for node in module.definers.get(operand, ()) if isinstance(node, Instruction))
    if value.opcode != b"phi" or not (definition := next(definitions, None)):
        return True
    ranks = [module.rank[source] for source in module.predecessors(value.block)]
    return module.rank[definition.block] <= min(ranks, default=0)


def _sole(count: int) -> str:
    return "the only one" if count == 1 else ""


def _calls(module: Module, function: Function) -> list[int]:
    """The bracket of the arguments at each call."""
    ends = (offset + len(function.symbol) for user, offset in module.uses_of[function.symbol] if user is not function)
    return [end for end in ends if module.text.startswith(b"(", end)]


def without_item(text: bytes, item: Span) -> Patch:
    """Remove an item of a list with the comma after it. `mend` removes a comma that is left last."""
    return Patch(item.start, item.end + (2 if text.startswith(b", ", item.end) else text.startswith(b",", item.end)))


def drop_parameter(module: Module) -> Iterator[Edit]:
    """Remove parameters together with their arguments at every call: the unused ones at once, then each."""
    text = module.text
    for function in module.functions:
        if function.symbol.startswith(b"@llvm."):
            continue
        lists = [syntax.items(text, opening) for opening in (function.opening, *_calls(module, function))]
        unused: list[Patch] = []
        for index, parameter in enumerate(lists[0]):
            if module.read(parameter) == b"...":
                break
            name = _PARAMETER_NAME.search(text, *parameter)
            patches = [without_item(text, items[index]) for items in lists if index < len(items)]
            is_used = name and module.uses_of.get((function, name[1]))
            unused += [] if is_used else patches
            yield Edit(*patches, variant="used" if is_used else "unused")
        if len(unused) > len(lists):
            yield Edit(*unused, variant="all unused")


def return_nothing(module: Module) -> Iterator[Edit]:
    for function in module.functions:
        head, type_ = _KEPT_BEFORE_VOID.match(module.text, function.start), module.return_type(function)
        if head and type_ and module.read(type_) != b"void" and not module.users.get(function.symbol):
            lasts = (last for block in function.blocks for last in block.instructions[-1:])
            returns = [Patch(last.operands, last.end, (b" void\n",)) for last in lasts if last.opcode == b"ret"]
            yield Edit(Patch(head.end(), type_.end, (b" void",)), *returns)
