"""Rewrites that move code: inlining, merging, and lifting out of classes and namespaces."""

from collections.abc import Iterator
from itertools import pairwise

from deice.languages.cpp import words as w
from deice.languages.cpp.declarations import Decl
from deice.languages.cpp.index import CppIndex
from deice.outline import Edit, Patch


def _unqualified(outline: CppIndex, holder: Decl) -> list[Patch]:
    """Remove `holder::` wherever it is written."""
    ends = ((index, outline.extent(index)[1]) for index in outline.mentions(holder))
    return [outline.tokens.put(index, end + 1) for index, end in ends if outline.words[end] == "::"]


def flatten_namespace(outline: CppIndex) -> Iterator[Edit]:
    """Remove a namespace and its name as a qualifier, or join two blocks of it."""
    tokens = outline.tokens
    blocks = [node for node in outline.nodes if isinstance(node, Decl) and node.kind in ("namespace", "linkage")]
    for block in blocks:
        twins = outline.redeclarations(block)
        if block is twins[0]:
            shells = [tokens.put(*part) for t in twins for part in ((t.first, t.brace + 1), (t.last - 1, t.last))]
            yield Edit(*shells, *_unqualified(outline, block))
        for before, after in pairwise(twins) if block is twins[0] else ():
            if before.last == after.first:
                yield Edit(tokens.put(before.last - 1, after.brace + 1), variant="join")
            elif before.parent is after.parent:
                between = tokens.put(before.last - 1, before.last), tokens.put(after.first, after.brace + 1)
                yield Edit(*between, variant="widen")
        members = outline.members(block)
        if len(members) > 1 and block.path and len(outline.text) < 3000:
            head, opening = members[0], tokens.span(block.first, block.brace + 1)
            names = [i for i in outline.mentions(head) if outline.words[i - 2 : i] == [block.name, "::"]]
            if names:
                moved = tokens.put(block.first, block.brace + 1), tokens.put(head.last, head.last, opening)
                yield Edit(*moved, *(tokens.put(index - 2, index) for index in names), variant="member")


def make_struct(outline: CppIndex) -> Iterator[Edit]:
    """Make everything in a class public, which lets its labels and friends go."""
    tokens, words = outline.tokens, outline.words
    for decl in outline.decls("class"):
        if decl.type and decl.brace:
            labels = [outline.cut(member) for member in outline.members(decl) if member.kind == "access"]
            bases = [tokens.put(i, i + 1) for i in range(decl.colon or decl.brace, decl.brace) if words[i] in w.ACCESS]
            if labels or bases:
                key = [tokens.put(decl.type[0], decl.type[0] + 1, b" struct")] if words[decl.type[0]] == "class" else []
                yield Edit(*labels, *bases, *key)


def _with_own_arguments(outline: CppIndex, specialisation: Decl, name: int) -> Patch | None:
    """The arguments that a use would have if the specialisation were the template itself."""
    bindings = outline.match(specialisation, name) or {}
    arguments = [bindings.get(parameter.symbol) for parameter in specialisation.template_parameters]
    if not arguments or not all(arguments):
        return None
    pieces = [piece for argument in arguments for piece in (b",", *(argument or ()))]
    return outline.tokens.put(name + 2, outline.tokens.closer(name + 1), *pieces[1:])


def merge_declarations(outline: CppIndex) -> Iterator[Edit]:
    """Move a definition to where it is first declared, or let a specialisation replace its template."""
    tokens = outline.tokens
    for decl in outline.decls("class", "function"):
        first = outline.redeclarations(decl)[0]
        if first is decl or not decl.path:
            continue
        if outline.has_arguments(decl.name_at):
            arguments = tokens.put(decl.name_at + 1, tokens.after(decl.name_at + 1))
            others = [outline.cut(other) for other in outline.redeclarations(decl) if other is not decl]
            uses = [index for index in outline.mentions(decl) if outline.has_arguments(index) and decl.kind == "class"]
            rebound = [patch for index in uses if (patch := _with_own_arguments(outline, decl, index))]
            yield Edit(*others, arguments, *rebound, variant="specialisation")
            if decl.brace:
                body = tokens.span(decl.colon or decl.brace, decl.last)
                yield Edit(
                    outline.cut(decl),
                    tokens.put(first.colon or first.brace or first.last - 1, first.last, body),
                    variant="body",
                )
        elif decl.brace and not first.brace and decl.kind == "class":
            yield Edit(outline.cut(decl), tokens.put(first.first, first.last, tokens.span(decl.first, decl.last)))
        elif decl.brace and not first.brace and first.paren:
            yield Edit(outline.cut(decl), tokens.put(first.paren, first.last, tokens.span(decl.paren, decl.last)))
            if len(decl.path.names) > 1:
                yield Edit(tokens.put(decl.path.first, decl.name_at), outline.cut(first), variant="free function")


def merge_base(outline: CppIndex) -> Iterator[Edit]:
    """Copy a base class's members into the class that derives from it."""
    tokens = outline.tokens
    for decl in outline.decls("class"):
        items = tokens.split(decl.colon + 1, decl.brace) if decl.colon and decl.brace else []
        for position, (first, _) in enumerate(items):
            path = outline.path_at.get(first + (outline.words[first] in w.ACCESS))
            symbol = path and outline.meaning(path.names[-1])
            for base in symbol.decls[:3] if path and symbol and symbol.kind == "class" else ():
                assert path
                if base.brace and base is not decl and (bindings := outline.match(base, path.names[-1])) is not None:
                    members = outline.copy((base.brace + 1, tokens.closer(base.brace)), bindings, decl.name_at)
                    if base.colon:
                        clause = tokens.put(
                            *items[position], *outline.copy((base.colon + 1, base.brace), bindings, first)
                        )
                    else:
                        clause = tokens.cut_item(items, position) if items[1:] else tokens.put(decl.colon, decl.brace)
                    yield Edit(clause, tokens.put(decl.brace + 1, decl.brace + 1, *members))


def _object_before(outline: CppIndex, index: int) -> int:
    """Where the simple object expression starts whose member is named at `index`."""
    while outline.words[index - 1] in (".", "->", "::") and outline.words[index - 2].isidentifier():
        index -= 2
    return index


def lift_member(outline: CppIndex) -> Iterator[Edit]:
    """Move a member out of its class, or all of them, so that the class can go."""
    tokens = outline.tokens
    for holder in outline.decls("class"):
        if not holder.children or (holder.owner and not holder.owner.wrapper):
            continue
        members = [member for member in outline.members(holder) if member.kind != "access" and not member.attached]
        reached = {
            member: [
                tokens.put(start, index)
                for index in outline.mentions(member)
                if (start := min(_object_before(outline, index), outline.extent(index)[0])) < index
            ]
            for member in members
        }
        if not holder.headers and not holder.declarators:
            shell = tokens.put(holder.first, holder.brace + 1), tokens.put(tokens.closer(holder.brace), holder.last)
            outside = [
                twin for member in members for twin in outline.redeclarations(member) if twin.owner is not holder
            ]
            heads = [tokens.put(twin.path.first, twin.name_at) for twin in outside if twin.path]
            yield Edit(*shell, *heads, *(patch for patches in reached.values() for patch in patches), variant="all")
        parameters = [index for parameter in holder.template_parameters for index in outline.mentions(parameter)]
        for member in members:
            if member.kind in ("variable", "function", "class", "alias") and not any(
                member.first <= index < member.last for index in parameters
            ):
                moved = tokens.put(holder.first, holder.first, tokens.span(member.first, member.last))
                yield Edit(outline.cut(member), moved, *reached[member])


def inline_variable(outline: CppIndex) -> Iterator[Edit]:
    """Replace a variable by its initial value, or by a temporary of its type, or by another variable."""
    tokens, words = outline.tokens, outline.words
    variables = [decl for decl in outline.decls("variable") if len(decl.declarators) == 1 and decl.type]
    for position, decl in enumerate(variables):
        mentions = outline.mentions(decl)
        if not mentions or words[decl.last - 1] != ";" or not decl.type:
            continue
        places = [
            (min(_object_before(outline, index), outline.extent(index)[0]), outline.extent(index)[1])
            for index in mentions
        ]
        if decl.value and (len(mentions) == 1 or decl.value[1] - decl.value[0] <= 3):
            bound = [outline.bind(decl.template_parameters, outline.arguments(index)) or {} for index in mentions]
            values = [
                outline.copy(decl.value, bindings, index) for bindings, index in zip(bound, mentions, strict=True)
            ]
            yield Edit(
                outline.cut(decl), *(tokens.put(*place, *value) for place, value in zip(places, values, strict=True))
            )
        elif len(mentions) == 1 and decl.type[1] == decl.name_at:
            yield Edit(outline.cut(decl), tokens.put(*places[0], tokens.span(*decl.type), b"()"), variant="temporary")
        alike = [
            other
            for other in variables[:position]
            if other.type and words[slice(*other.type)] == words[slice(*decl.type)]
        ]
        for other in alike[-1:]:
            name = tokens.span(other.name_at, other.name_at + 1)
            yield Edit(outline.cut(decl), *(tokens.put(index, index + 1, name) for index in mentions), variant="other")
            if other.last == decl.first and other.specifiers == decl.specifiers:
                yield Edit(tokens.put(other.last - 1, decl.type[1], b","), variant="one declaration")


def make_call_a_variable(outline: CppIndex) -> Iterator[Edit]:
    """`T f();` becomes `T f;`, and its calls become reads."""
    tokens = outline.tokens
    for function in outline.decls("function"):
        is_void = not function.type or outline.words[function.type[0]] == "void"
        openers = list(filter(None, map(outline.call_at, outline.mentions(function))))
        if openers and not (is_void or function.brace or function.parameters or function.headers):
            calls = (tokens.put(opener, tokens.after(opener)) for opener in openers)
            yield Edit(tokens.put(function.paren, function.last - 1), *calls)


def declare_with_class(outline: CppIndex) -> Iterator[Edit]:
    """`struct A {}; A a;` becomes `struct A {} a;`."""
    tokens = outline.tokens
    for variable in outline.decls("variable"):
        if variable.type == (variable.first, variable.first + 1) and (symbol := outline.meaning(variable.first)):
            for holder in symbol.decls[-1:] if symbol.kind == "class" else ():
                if holder.brace and holder.owner is variable.owner and not (holder.headers or holder.declarators):
                    declarators = tokens.span(variable.first + 1, variable.last)
                    yield Edit(outline.cut(variable), tokens.put(holder.last - 1, holder.last, declarators))


def inline_function(outline: CppIndex) -> Iterator[Edit]:
    """Replace calls by the body: its one returned expression, or its statements where the call is a statement."""
    tokens, words = outline.tokens, outline.words
    for function in outline.decls("function"):
        if not function.brace or not function.symbol:
            continue
        first, last = function.brace + 1, tokens.closer(function.brace)
        is_expression = words[first] == "return" and tokens.find(first, last, ";") == last - 1
        patches = []
        for index in outline.mentions(function):
            opener = outline.call_at(index)
            bindings = outline.bind(function.parameters, tokens.items(opener)) if opener else None
            if not opener or bindings is None or function.first < index < function.last:
                continue
            bindings |= outline.bind(function.template_parameters, outline.arguments(index)) or {}
            start, end = outline.extent(index)[0], tokens.after(opener)
            if is_expression:
                patches.append(tokens.put(start, end, *outline.copy((first + 1, last - 1), bindings, index)))
            elif statement := outline.statement_at(index):
                start, end = (
                    (statement.first, statement.last) if statement.kind == "expression" else (statement.first,) * 2
                )
                patches.append(tokens.put(start, end, *outline.copy((first, last), bindings, index)))
        if patches and (is_expression or len(patches) == 1):
            cuts = [
                outline.cut(twin) for twin in outline.redeclarations(function) if twin is function or not twin.brace
            ]
            yield Edit(*cuts, *patches, variant="expression" if is_expression else "statements")
