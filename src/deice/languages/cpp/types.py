"""Make types simpler: `int`, one of their own arguments, or what a name stands for."""

from collections.abc import Iterator
from itertools import combinations

from deice.languages.cpp import words as w
from deice.languages.cpp.declarations import Decl, Path
from deice.languages.cpp.index import TYPE_KINDS, Bindings, CppIndex
from deice.languages.cpp.tokens import Range
from deice.outline import Edit, Piece

FEW_CLASSES = 16  # Up to this many, pairs of them are tried.


def _is_type(outline: CppIndex, path: Path) -> bool:
    symbol, words = outline.meaning(path.names[-1]), outline.words
    if symbol and symbol.kind != "using":
        return symbol.kind in TYPE_KINDS and words[path.names[-1] - 1] != "~"
    return words[path.first - 1] in ("typename", "typedef") or path.last in outline.declared or bool(symbol)


def _types(outline: CppIndex) -> Iterator[tuple[Decl, Range, list[Range]]]:
    """Each written type, with its node and its template arguments."""
    for node, path in outline.paths():
        if _is_type(outline, path):
            arguments = [argument for index in path.names for argument in outline.arguments(index)]
            yield node, outline.extent(path.names[-1]), arguments
    for node, _ in outline.focused():
        for index in (index for first, last in outline.resolver.own_ranges(node) for index in range(first, last)):
            if outline.words[index] in w.TYPE_OPERATORS:
                last = outline.tokens.after(index + 1)
                names = (name for name in range(index, last) if name in outline.path_at)
                yield node, (index, last), [argument for name in names for argument in outline.arguments(name)][:4]


def _is_base(node: Decl, text: Range) -> bool:
    return node.kind == "class" and node.colon < text[0] < node.brace and node.colon > 0


def make_int(outline: CppIndex) -> Iterator[Edit]:
    tokens, words = outline.tokens, outline.words
    for node, (first, last), _ in outline.for_focus(_types):
        is_whole_base = _is_base(node, (first, last)) and first in tokens.walk(node.colon, node.brace)
        if not is_whole_base and node.kind != "using":
            symbol = outline.meaning(first)
            is_parameter = symbol and symbol.kind == "type parameter" and last == first + 1
            place = (
                "parameter"
                if is_parameter
                else "argument"
                if words[first - 1] in ("<", ",") and words[last] in (">", ",")
                else ""
            )
            yield Edit(tokens.put(first, last, b" int"), variant=place)
    for decl in outline.decls("function", "variable", "parameter"):
        if not decl.type or words[decl.type[0]] in ("auto", "void") or (decl.kind != "function" and not decl.value):
            continue
        last = decl.path.first if decl.path and len(decl.declarators) == 1 else decl.type[1]
        is_simple = last - decl.type[0] == 1 and words[decl.type[0]] in w.BUILTIN_TYPES
        if not is_simple and decl.kind == "function":
            yield Edit(tokens.put(decl.type[0], last, b" void "), variant="void")
        if not is_simple and (decl.brace or decl.kind == "variable"):
            yield Edit(tokens.put(*decl.type, b" auto"), variant="auto")


def hoist_type(outline: CppIndex) -> Iterator[Edit]:
    """Replace `X<T>` by `T` or a pointer to it, and a dependent type by a template parameter."""
    tokens, words = outline.tokens, outline.words
    for node, (first, last), arguments in outline.for_focus(_types):
        for start, end in arguments:
            if not words[start][0].isdigit() and words[start] not in ("true", "false") and words[end - 1] != "...":
                yield Edit(tokens.put(first, last, tokens.span(start, end)))
        nested = (index for start, end in arguments if end - start > 1 for index in range(start, end))
        parameters = {words[i]: i for i in nested if (symbol := outline.meaning(i)) and symbol.kind == "type parameter"}
        for index in list(parameters.values())[:2]:
            yield Edit(tokens.put(first, last, tokens.span(index, index + 1)), variant="nested")
        if len(arguments) == 1 and last in outline.declared and outline.declared[last].kind != "alias":
            yield Edit(tokens.put(first, last, tokens.span(*arguments[0]), b" *"), variant="pointer")
        is_aliased = node.kind == "alias" and (first, last) in (node.value, node.type)
        if is_aliased and words[first] in ("typename", "decltype"):
            holders = (holder for holder in (node, *node.ancestors()) if isinstance(holder, Decl))
            for parameter in [p for holder in holders for p in holder.template_parameters if p.path][:2]:
                name = tokens.span(parameter.name_at, parameter.name_at + 1)
                for suffix in (b"", b" *", b" &"):
                    yield Edit(tokens.put(first, last, name, suffix), variant="guess")


def make_class(outline: CppIndex) -> Iterator[Edit]:
    """Replace a type that takes working out by one of the program's plain classes."""
    plain = [decl for decl in outline.decls("class") if decl.path and not decl.headers and decl.brace]
    plain = [decl for decl in plain if not decl.owner or decl.owner.wrapper]
    for node, (first, last), arguments in outline.for_focus(_types):
        for decl in plain[-3:] if arguments else ():
            name = (decl.name_at, decl.name_at + 1)
            yield Edit(
                outline.tokens.put(first, last, *outline.copy(name, {}, first)), *outline.brought_before(name, node)
            )


def _aliased(outline: CppIndex, alias: Decl) -> list[Range]:
    """The tokens of the type that an alias stands for."""
    if alias.value or not alias.type:
        return [alias.value] if alias.value else []
    first = alias.head + 1 + (outline.words[alias.head] == "__extension__")
    return [(first, alias.name_at), (alias.name_at + 1, alias.last - 1)] if len(alias.declarators) == 1 else []


def _expansion(outline: CppIndex, alias: Decl, bindings: Bindings, to: int) -> list[Piece]:
    text = _aliased(outline, alias)
    if (
        text
        and outline.words[text[0][0]] == "typename"
        and outline.words[outline.extent(to)[0] - 1] in ("typename", ":", "public")
    ):
        text[0] = (text[0][0] + 1, text[0][1])
    path = outline.path_at.get(text[0][0]) if text else None
    is_dependent = (
        path and alias.headers and path.names[1:] and not outline.meaning(path.names[-1]) and alias.kind == "alias"
    )
    return [b" typename"] * bool(is_dependent) + [piece for part in text for piece in outline.copy(part, bindings, to)]


def inline_alias(outline: CppIndex) -> Iterator[Edit]:
    """Replace an alias or a concept by what it stands for: everywhere, or at one place."""
    for alias in outline.decls("alias", "concept", "namespace alias"):
        if not _aliased(outline, alias):
            continue
        patches, mentions = [], outline.mentions(alias)
        for index in mentions:
            bindings = outline.bind(alias.template_parameters, outline.arguments(index))
            in_reach = not alias.owner or not alias.owner.headers or alias.owner.first < index < alias.owner.last
            if (
                bindings is not None
                and in_reach
                and (outline.meaning(index) or not alias.owner or not alias.owner.headers)
            ):
                patches.append(outline.tokens.put(*outline.extent(index), *_expansion(outline, alias, bindings, index)))
        if patches:
            yield Edit(*patches, *([outline.cut(alias)] if len(patches) == len(mentions) else []))


def inline_using(outline: CppIndex) -> Iterator[Edit]:
    """Replace a using-declaration by qualified names."""
    tokens = outline.tokens
    for using in outline.decls("using"):
        if using.path:
            names = (index for index in outline.mentions(using) if outline.words[index - 1] not in ("::", ".", "->"))
            path = tokens.span(using.path.first, using.path.last)
            yield Edit(outline.cut(using), *(tokens.put(index, index + 1, path) for index in names))


def name_return_type(outline: CppIndex) -> Iterator[Edit]:
    """`auto f() { return T(); }` becomes `T f();`. A local `T` moves out."""
    tokens, words = outline.tokens, outline.words
    for function in outline.decls("function"):
        if function.brace and function.type and not function.headers and words[function.type[0]] == "auto":
            closer = tokens.closer(function.brace)
            path = outline.path_at.get(tokens.find(function.brace + 1, closer, "return") + 1)
            if path and _is_type(outline, path):
                symbol = outline.meaning(path.names[0])
                local = [decl for decl in symbol.decls if function.brace < decl.first < closer] if symbol else []
                lifted = (tokens.span(decl.first, decl.last) for decl in local)
                named = tokens.put(function.first, function.type[1], *lifted, tokens.span(path.first, path.last))
                yield Edit(named, tokens.put(function.colon or function.brace, closer + 1, b";"))


def look_through_class(outline: CppIndex) -> Iterator[Edit]:
    """Replace `X<A>::type` by what some definition of `X` says that it is, and `X<A>` by its base."""
    tokens = outline.tokens
    for _, path in outline.paths():
        for position, index in enumerate(path.names):
            symbol = outline.meaning(index)
            for definition in symbol.decls[:4] if symbol and symbol.kind == "class" else ():
                if not definition.brace or definition.first < index < definition.last:
                    continue
                if (bindings := outline.match(definition, index)) is None:
                    continue
                following = path.names[position + 1 : position + 2]
                members = [
                    m for m in outline.members(definition) if following and m.name == outline.words[following[0]]
                ]
                for member in members[:1]:
                    own = outline.bind(member.template_parameters, outline.arguments(following[0]))
                    if own is not None and (member.kind == "alias" or member.value):
                        pieces = _expansion(outline, member, {**bindings, **own}, following[0])
                        yield Edit(tokens.put(*outline.extent(following[0]), *pieces), variant="member")
                for first, last in (
                    tokens.split(definition.colon + 1, definition.brace)[:2] if definition.colon and not members else ()
                ):
                    first += outline.words[first] in w.ACCESS
                    yield Edit(
                        tokens.put(*outline.extent(index), *outline.copy((first, last), bindings, index)),
                        variant="base",
                    )


def replace_class(outline: CppIndex) -> Iterator[Edit]:
    """Remove a class, and put `int`, its first argument or an earlier class wherever it was named."""
    tokens = outline.tokens
    classes = [decl for decl in outline.decls("class", "enum") if decl.path and decl is outline.redeclarations(decl)[0]]
    for doomed in classes:
        twins = outline.redeclarations(doomed)
        names = [i for i in outline.mentions(doomed) if not any(twin.first <= i < twin.last for twin in twins)]
        cuts = [outline.cut(twin) for twin in twins]
        if (len(names) < 2 and doomed.headers) or not names:
            continue
        if len(names) > 1:
            yield Edit(*(tokens.put(*outline.extent(index), b" int") for index in names), *cuts, variant="int")
        if all(outline.arguments(index) for index in names):
            firsts = [tokens.put(*outline.extent(index), tokens.span(*outline.arguments(index)[0])) for index in names]
            yield Edit(*firsts, *cuts, variant="argument")
        earlier = [other for other in classes if other is not doomed and not other.headers and other.last <= names[0]]
        for other in earlier[-3:] if len(classes) < FEW_CLASSES else ():
            name = outline.copy((other.name_at, other.name_at + 1), {}, names[0])
            yield Edit(*(tokens.put(*outline.extent(index), *name) for index in names), *cuts, variant="other")


def unwrap_class(outline: CppIndex) -> Iterator[Edit]:
    """Replace a class that only wraps one field by the type of that field."""
    tokens, words = outline.tokens, outline.words
    for wrapper in outline.decls("class"):
        if wrapper.path and not (wrapper.headers or wrapper.colon) and len(wrapper.children) == 1:
            [field] = outline.members(wrapper)
            if field.kind == "variable" and len(field.declarators) == 1:
                inner = field.first, field.name_at
                names = (index for index in outline.mentions(wrapper) if not wrapper.first <= index < wrapper.last)
                types = (tokens.put(*outline.extent(index), *outline.copy(inner, {}, index)) for index in names)
                reads = (
                    tokens.put(index - 1, index + 1) for index in outline.mentions(field) if words[index - 1] == "."
                )
                yield Edit(outline.cut(wrapper), *types, *reads)


def merge_classes(outline: CppIndex) -> Iterator[Edit]:
    """Of two classes with like members, the later one takes the place and the name of the earlier."""
    tokens = outline.tokens
    plain = [decl for decl in outline.decls("class") if decl.path and decl.brace and not decl.headers]
    bodies = {decl: (decl.colon or decl.brace, tokens.after(decl.brace)) for decl in plain[:FEW_CLASSES]}
    members = {decl: {outline.words[i] for i in range(*body) if i in outline.declared} for decl, body in bodies.items()}
    for first, second in combinations(sorted(bodies, key=lambda decl: decl.first), 2):
        if first.last <= second.first and members[first] & members[second]:
            name = first.name_at, first.name_at + 1
            users = (index for index in outline.mentions(second) if not second.first <= index < second.last)
            renamed = (tokens.put(*outline.extent(index), *outline.copy(name, {}, index)) for index in users)
            yield Edit(outline.cut(second), tokens.put(*bodies[first], tokens.span(*bodies[second])), *renamed)
