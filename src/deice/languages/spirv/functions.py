"""Edits to whole functions: their bodies, their parameters, and which of them is the entry point."""

from collections.abc import Iterator, Sequence

from deice.languages.spirv.outline import Function, Module, Op
from deice.outline import Edit, Patch, Piece, Span


def _defined(module: Module) -> list[Function]:
    return [function for function in module.functions if function.blocks and function.head.parts.ids]


def _calls(module: Module, function: Function) -> list[Op]:
    return [user for user, _ in module.mentions[function.head.id] if user.op == "FunctionCall"]


def _returns(function: Function) -> list[Op]:
    return [block.last for block in function.blocks if block.last.op == "ReturnValue"]


def empty_function(module: Module) -> Iterator[Edit]:
    for function in _defined(module):
        head, first, body = function.head, function.blocks[0], list[Piece]()
        value = next((op for block in function.blocks for op in block.ops if op.type), None)
        if module.is_a(head.type, "TypeVoid"):
            body += head.encoding.write("Return", None, None)
        elif value:  # Its id is free now.
            body += head.encoding.write("Undef", head.parts.type, id_ := module.plain(value.parts.result))
            body += head.encoding.write("ReturnValue", None, None, id_)
        if body and _calls(module, function) and (len(function.blocks) > 1 or len(first.ops) > 3):
            yield Edit(Patch(first.label.end, function.blocks[-1].end, (*body,)))


def _as_locals(module: Module, function: Function, parameters: list[Op]) -> list[Patch]:
    """Turn parameters into variables and undefined values. Variables must come first in a function."""
    first, encoding = function.blocks[0], function.head.encoding
    variables, values = list[Piece](), list[Piece]()
    for parameter in (parameter for parameter in parameters if module.mentions.get(parameter.id)):
        if module.is_a(parameter.type, "TypePointer"):
            result = module.plain(parameter.parts.result)
            variables += encoding.write("Variable", parameter.parts.type, result, encoding.function_storage)
        else:
            values += parameter.undefined()
    place = max((op.end for op in first.ops if op.op == "Variable"), default=first.label.end)
    locals_ = [Patch(place, place, (*variables, *values))] if variables or values else []
    return [*(parameter.deleted() for parameter in parameters), *locals_]


def make_entry_point(module: Module) -> Iterator[Edit]:
    """Let a function take the place of the entry point, and so lose all that only its callers need."""
    for entry in (op for op in module.ops if op.op == "EntryPoint" and op.ids):
        main = module.definition.get(entry.ids[0])
        for function in _defined(module):
            head = function.head
            if not (main and head.parts.result and head.file == main.file and _calls(module, function)):
                continue
            about = (op for op in module.ops if op.op.startswith(("EntryPoint", "ExecutionMode")))
            names = [op for op in about if op.ids[:1] == [main.id]]
            yield Edit(
                head.becomes("Function", main.parts.type, head.parts.result, *main.parts.operands),
                *_as_locals(module, function, function.parameters),
                *(op.becomes("Return", None, None) for op in _returns(function)),
                # An annotation lives by its old target, so one that changes target is written anew.
                *(Patch(op.start, op.end, _retargeted(op, head.parts.result)) for op in names),
            )


def _retargeted(op: Op, target: Span) -> tuple[Piece, ...]:
    return op.encoding.write(
        op.op, None, None, *(target if word == op.parts.ids[0] else word for word in op.parts.operands)
    )


def _with_signature(module: Module, function: Function, types: list[Span]) -> list[Patch]:
    """Give a function another type: one that exists, or else its own, changed, if no other function has that."""
    head, wanted = function.head, [function.head.read(word) for word in types]
    same = next((op for op in module.top if isinstance(op, Op) and op.op == "TypeFunction" and op.ids == wanted), None)
    if same and same.parts.result:
        return [Patch(*head.parts.ids[0], (same.parts.result,))]
    own = module.definition[head.ids[0]]
    if len(module.mentions[own.id]) > 1:
        return []
    # The new type may name a type that is declared later than the old one.
    place, result = min(other.start for other in module.functions if other.head.file == head.file), own.parts.result
    return [own.deleted(), Patch(place, place, own.encoding.write(own.op, None, module.plain(result), *types))]


def _signed(module: Module) -> Iterator[tuple[Function, list[Span]]]:
    for function in _defined(module):
        if module.is_a(function.head.ids[0], "TypeFunction"):
            yield function, module.definition[function.head.ids[0]].parts.ids


def drop_parameters(module: Module) -> Iterator[Edit]:
    """Make a function's parameters local: all of them, or each."""
    for function, types in _signed(module):
        every = range(len(function.parameters))
        for dropped in (every, *([index] for index in every if len(every) > 1)):
            kept = [word for index, word in enumerate(types, -1) if index not in dropped]
            if dropped and (signature := _with_signature(module, function, kept)):
                calls = [
                    call.becomes(call.op, call.parts.type, call.parts.result, *_without(call.parts.operands, dropped))
                    for call in _calls(module, function)
                ]
                parameters = _as_locals(module, function, [function.parameters[index] for index in dropped])
                yield Edit(*parameters, *signature, *calls, variant="all" if dropped is every else "")


def _without(operands: list[Span], dropped: Sequence[int]) -> list[Span]:
    return [word for index, word in enumerate(operands, -1) if index not in dropped]


def return_nothing(module: Module) -> Iterator[Edit]:
    """Make a function void if no caller uses its value."""
    voids = {op.file: op.parts.result for op in module.ops if op.op == "TypeVoid"}
    for function, types in _signed(module):
        calls, void = _calls(module, function), voids.get(function.head.file)
        if void and _returns(function) and not any(module.mentions.get(call.id) for call in calls):
            typed = [Patch(*op.parts.type, (void,)) for op in (function.head, *calls) if op.parts.type]
            if signature := _with_signature(module, function, [void, *types[1:]]):
                yield Edit(*(op.becomes("Return", None, None) for op in _returns(function)), *typed, *signature)
