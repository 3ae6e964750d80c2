"""Edits to instructions and parameters. `mend` puts zero wherever a value that is gone was used."""

import re
from collections.abc import Iterator

from deice.languages.cuts import in_runs
from deice.languages.llvm import syntax
from deice.languages.llvm.outline import Function, Instruction, Module
from deice.outline import Edit, Key, Patch, Piece, Span

_PARAMETER_NAME = re.compile(rb"%%(%s)\s*$" % syntax.NAME)
_CALL = re.compile(rb"(?P<fixed>\(.*\.\.\.\) )?(?P<callee>[%%@]%s|\bnull)\(" % syntax.NAME)
_KERNEL = re.compile(rb"\b(?:amdgpu|ptx|spir)_kernel\b")
_CONSTANT = re.compile(
    rb"%s|(?P<pointer>(?:getelementptr|bitcast|inttoptr|addrspacecast)(?: \w+)* \()"
    rb"|(?:ptrtoint|splat) \(|<(?!\d|vscale|\{)" % syntax.STRING
)
_OPERAND_END = re.compile(rb"%%%s" % syntax.NAME)


def drop_effect(module: Module) -> Iterator[Edit]:
    """Remove stores, calls and debug records, with all that only they need."""
    for kind in ("effect", "debug record"):
        yield from in_runs([Patch(node.start, node.end) for node in module.nodes if node.kind == kind], kind)


def _values(module: Module) -> Iterator[Instruction]:
    return (node for node in module.instructions() if node.kind in ("value", "effect") and node.result)


def make_zero(module: Module) -> Iterator[Edit]:
    """Only for what cannot be passed in. An argument is the better guess, and may become zero afterwards."""
    for value in _values(module):
        if value.opcode == b"phi" or not _passable_type(module, value):
            yield Edit(Patch(value.start, value.end), variant="phi" if value.opcode == b"phi" else "")


def make_any_zero(module: Module) -> Iterator[Edit]:
    return (Edit(Patch(value.start, value.end)) for value in _values(module))


def _passable_type(module: Module, value: Instruction) -> Span | None:
    """A function whose address is taken has its type spelled out there, if pointers have types."""
    function = value.block.function
    is_only_called = len(_calls(module, function)) == len(module.uses_of[function.symbol]) - 1
    return module.type_of(value) if is_only_called or module.has_opaque_pointers else None


def make_argument(module: Module) -> Iterator[Edit]:
    """Pass a value in. Unlike a constant, an argument gives the compiler nothing to fold."""
    for value in _values(module):
        function = value.block.function
        if type_ := _passable_type(module, value):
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
    ranks = [module.rank.get(source, 0) for source in module.predecessors(value.block)]
    return module.rank.get(definition.block, 0) <= min(ranks, default=0)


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
        lists = [syntax.items(text, opening) for opening in (function.opening, *_calls(module, function))]
        is_spelled_out = b"..." in map(module.read, lists[0]) and module.users.get(function.symbol)
        if is_spelled_out or function.symbol.startswith(b"@llvm."):
            continue
        unused: list[Patch] = []
        for index, parameter in enumerate(lists[0]):
            name = _PARAMETER_NAME.search(text, *parameter)
            patches = [without_item(text, items[index]) for items in lists if index < len(items)]
            is_used = name and module.uses_of.get((function, name[1]))
            unused += [] if is_used else patches
            yield Edit(*patches, variant="used" if is_used else "unused" if function.entry else "declared")
        if len(unused) > len(lists):
            yield Edit(*unused, variant="all unused" if function.entry else "all declared")


def drop_argument(module: Module) -> Iterator[Edit]:
    """Remove an argument that no declaration asks for: a variadic one, or one of an indirect call."""
    for node in module.instructions():
        call = _CALL.search(module.text, node.operands, node.end) if node.opcode in (b"call", b"invoke") else None
        untyped = (b"null", b"%") if module.has_opaque_pointers else (b"null",)
        if call and (call["fixed"] or call["callee"].startswith(untyped)):
            fixed = len(syntax.items(module.text, call.start("fixed"))) - 1 if call["fixed"] else 0
            for argument in syntax.items(module.text, call.end() - 1)[fixed:]:
                yield Edit(without_item(module.text, argument))


def _returning(module: Module, function: Function, type_: Piece, value: bytes) -> list[Patch]:
    """Change what a function returns, unless something calls it. Its head comes first."""
    if not (head := module.returning(function, type_)) or module.users.get(function.symbol):
        return []
    lasts = (last for block in function.blocks for last in block.instructions[-1:] if last.opcode == b"ret")
    returns = [Patch(last.operands, last.end, (b" ", type_, value + b"\n")) for last in lasts]
    return [head, *returns]


def return_nothing(module: Module) -> Iterator[Edit]:
    for function in module.functions:
        if module.read(module.return_type(function)) != b"void":
            yield Edit(*_returning(module, function, b"void", b""))


def return_value(module: Module) -> Iterator[Edit]:
    """Return a value as soon as it is there, which keeps it alive without all that used it."""
    for value in _values(module):
        block, function, type_ = value.block, value.block.function, module.type_of(value)
        if not type_ or _KERNEL.search(module.text, function.start, function.opening):
            continue
        if others := _returning(module, function, type_, b" " + syntax.zero_of(module.read(type_))):
            start, (_, use) = max(node.end for node in (value, *block.phis)), module.uses_of[function, value.result][0]
            name = Span(use, use + 1 + len(value.result or b""))
            end = Patch(start, block.end, (b"  ret ", type_, b" ", name, b"\n"))
            yield Edit(end, *(patch for patch in others if not start <= patch.start < block.end))


def make_null(module: Module) -> Iterator[Edit]:
    """Replace a variable or a declared function by the null pointer."""
    for node in module.top:
        symbol = node.defines[0] if node.kind in ("global", "function") and not node.entry else None
        if isinstance(symbol, bytes) and not symbol.startswith(b"@llvm."):
            uses = [offset for user, offset in module.uses_of[symbol] if user is not node]
            yield Edit(*(Patch(use, use + len(symbol), (b"null",)) for use in uses), variant=node.kind)


def drop_constant(module: Module) -> Iterator[Edit]:
    """Replace a constant expression or a vector by zero."""
    for node in module.instructions():
        for match in _CONSTANT.finditer(module.text, node.operands, node.end):
            if not match[0].startswith(b'"'):
                zero = b"null" if match["pointer"] else b"zeroinitializer"
                yield Edit(Patch(match.start(), syntax.closing(module.text, match.end() - 1), (zero,)))
