"""Parameters and template parameters go with their arguments."""

from collections.abc import Iterator

from deice.languages.cpp.declarations import Decl
from deice.languages.cpp.index import CppIndex
from deice.languages.cpp.tokens import Range
from deice.outline import Edit, Patch, Piece


def _calls(outline: CppIndex, function: Decl) -> list[list[Range]]:
    """The argument lists of the calls that fit a function. A constructor is called by its class's name."""
    is_constructor = function.owner and function.owner.kind == "class" and function.owner.name == function.name
    named = function.owner if is_constructor and function.owner else function
    openers = (outline.call_at(index) for index in outline.mentions(named))
    calls = [outline.tokens.items(opener) for opener in openers if opener]
    least = sum(not parameter.value and not outline.is_pack(parameter) for parameter in function.parameters)
    most = float("inf") if any(map(outline.is_pack, function.parameters)) else len(function.parameters)
    return [call for call in calls if least <= len(call) <= most]


def _cut_from(outline: CppIndex, items: list[Range], position: int, to_end: bool) -> list[Patch]:
    if position >= len(items):
        return []
    return [
        outline.tokens.cut_item([*items[:position], (items[position][0], items[-1][1])] if to_end else items, position)
    ]


def drop_parameter(outline: CppIndex) -> Iterator[Edit]:
    """Remove a parameter together with its argument at every call. One that is used becomes a global."""
    tokens = outline.tokens
    for function in outline.decls("function", "lambda"):
        if not function.parameters:
            if function.kind == "lambda" and function.paren:
                yield Edit(tokens.put(function.paren, function.paren + 2))
            continue
        twins = [
            other for other in outline.redeclarations(function) if len(other.parameters) == len(function.parameters)
        ]
        twins = [
            function,
            *(other for other in twins if other is not function and bool(other.brace) != bool(function.brace)),
        ]
        calls = _calls(outline, function)
        for position, parameter in enumerate(function.parameters):
            patches = [tokens.cut_item(tokens.items(twin.paren), position) for twin in twins]
            for call in calls:
                patches += _cut_from(outline, call, position, outline.is_pack(parameter))
            used = [twin.parameters[position] for twin in twins if outline.mentions(twin.parameters[position])]
            if not used:
                yield Edit(*patches, variant="operator" if function.name.startswith("operator") else "")
            elif not function.headers and used[0] is parameter:
                top = outline.outermost(function).first
                last = parameter.value[0] - 1 if parameter.value else parameter.last
                kept = [index for index in range(parameter.first, last) if outline.words[index] not in ("&", "const")]
                moved = tokens.put(top, top, *(tokens.span(index, index + 1) for index in kept), b";")
                yield Edit(*patches, moved, variant="to global")


def _argument_lists(outline: CppIndex, template: Decl) -> list[int]:
    """The names that are followed by template arguments, those of specialisations included."""
    names = [*outline.mentions(template), *(decl.name_at for decl in outline.redeclarations(template))]
    return [index for index in names if outline.has_arguments(index)]


def _stand_ins(
    outline: CppIndex, template: Decl, position: int, names: list[int]
) -> list[tuple[list[Piece], list[Patch]]]:
    """What a template parameter might be replaced by: an argument that it is given, or the simplest of its kind."""
    parameter, words = template.template_parameters[position], outline.words
    given: dict[str, tuple[list[Piece], list[Patch]]] = {}
    for index in names:
        arguments = outline.arguments(index)
        if position < len(arguments) and index not in outline.declared and not template.first <= index < template.last:
            first, last = arguments[position]
            if all(symbol.scope for i in range(first, last) if (symbol := outline.meaning(i))):
                copy = outline.copy((first, last), {}, template.name_at)
                given.setdefault(" ".join(words[first:last]), (copy, outline.brought_before((first, last), template)))
    if parameter.value:
        given.setdefault(" ".join(words[slice(*parameter.value)]), ([outline.tokens.span(*parameter.value)], []))
    simplest = "int" if parameter.kind == "type parameter" else "0"
    given = dict(list(given.items())[:2])
    given.setdefault(simplest, ([b" " + simplest.encode()], []))
    return list(given.values())


def drop_template_parameter(outline: CppIndex) -> Iterator[Edit]:
    """Remove a template parameter with its arguments. Where it is used, put in what it stands for."""
    tokens = outline.tokens
    for template in outline.decls():
        if not template.headers:
            continue
        if not template.template_parameters:
            yield Edit(tokens.put(template.headers[-1] - 1, template.headers[-1] + 2), variant="empty")
            continue
        twins = [template]
        if template.kind in ("class", "function"):
            primaries = (
                other for other in outline.redeclarations(template) if not outline.has_arguments(other.name_at)
            )
            twins += [
                other
                for other in primaries
                if other is not template and (template.kind == "class" or bool(other.brace) != bool(template.brace))
            ]
        is_specialisation = outline.has_arguments(template.name_at) if template.path else False
        twins = (
            [template]
            if is_specialisation
            else [twin for twin in twins if len(twin.template_parameters) == len(template.template_parameters)]
        )
        names = [] if is_specialisation else _argument_lists(outline, template)
        for position, parameter in enumerate(template.template_parameters):
            patches = []
            is_only = len(template.template_parameters) == 1
            for twin in twins:
                header = twin.headers[-1]
                whole = tokens.put(header - 1, tokens.after(header)) if not is_specialisation else None
                patches.append(whole if is_only and whole else tokens.cut_item(tokens.items(header), position))
            for index in names:
                if is_only:
                    patches.append(tokens.put(index + 1, tokens.after(index + 1)))
                else:
                    patches += _cut_from(outline, outline.arguments(index), position, outline.is_pack(parameter))
            uses = [index for twin in twins for index in outline.mentions(twin.template_parameters[position])]
            gone = [(patch.start, patch.end) for patch in patches]
            uses = [index for index in uses if not any(start <= tokens.offsets[index] < end for start, end in gone)]
            if not uses:
                yield Edit(*patches)
            elif not outline.is_pack(parameter):
                for pieces, moves in _stand_ins(outline, template, position, names):
                    yield Edit(
                        *(tokens.put(index, index + 1, *pieces) for index in uses), *patches, *moves, variant="used"
                    )
