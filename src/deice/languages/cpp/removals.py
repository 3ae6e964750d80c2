"""Edits that remove a part of a declaration or a body, together with whatever would dangle."""

import re
from collections.abc import Iterator

from deice.languages.cpp import words as w
from deice.languages.cpp.declarations import Decl, skip_attributes, skip_constraint
from deice.languages.cpp.index import CppIndex
from deice.languages.cpp.statements import Statement
from deice.languages.cpp.tokens import Range
from deice.outline import Edit, Patch

_HAS_EFFECT = re.compile(r"[({]|\+\+|--|<<=?|[-+*/%&|^]?=|co_\w+|throw|delete")
_OPTIONAL_WORDS = (w.SPECIFIERS | w.QUALIFIERS | w.ACCESS | {"override", "final", "unsigned", "signed"}) - {"typedef"}


def _remove(outline: CppIndex, statement: Statement) -> Patch:
    """A statement that is the whole branch of another leaves a `;`."""
    is_branch = outline.words[statement.first - 1] in (")", "else", "do")
    return outline.tokens.put(statement.first, statement.last, *([b";"] if is_branch else []))


def _declared_by(outline: CppIndex, statement: Statement) -> list[Decl]:
    if statement.kind != "declaration":
        return []
    decls = (outline.declared.get(index) for index in outline.tokens.walk(statement.first, statement.last))
    return [decl for decl in decls if decl]


def _role(outline: CppIndex, decl: Decl) -> str | None:
    """What sort of declaration this is, as far as that bears on removing it. None if the program plainly needs it."""
    if decl.kind == "directive" and outline.libraries and decl not in outline.libraries and not decl.name:
        return None  # A library may bring the same header in, and could then never go itself.
    if decl.path and outline.has_arguments(decl.name_at):
        return "specialisation"
    if not any(outline.users.get(key) for key in decl.defines):
        return f"unnamed {decl.kind}" if decl.attached else "unused"
    if decl.kind == "function" and decl.path and len(decl.path.names) > 1:
        return "outside its class"
    if decl.symbol is None:
        return "operator" if decl.kind == "function" else decl.kind
    twins = [twin for twin in outline.redeclarations(decl) if twin.owner is decl.owner or decl.kind == "class"]
    if len(twins) > 1 and decl.kind != "class":
        return "overload" if decl.kind == "function" else "repeated"
    if decl.kind == "class" and any(twin is not decl and not outline.has_arguments(twin.name_at) for twin in twins):
        return "class definition" if decl.brace else "repeated"
    is_named = any(outline.meaning(i) and not decl.first <= i < decl.last for i in outline.mentions(decl))
    is_alone = len(decl.symbol.decls) == 1 or decl.kind == "class"
    if is_named and is_alone and decl.kind not in ("function", "using", "directive", "namespace alias"):
        return None
    return f"{'named' if is_named else 'member'} {decl.kind}"


def drop_declaration(outline: CppIndex) -> Iterator[Edit]:
    """Remove a declaration. A member function goes with its definitions outside the class."""
    for decl in outline.nodes:
        if isinstance(decl, Decl) and decl.droppable and not decl.wrapper and (role := _role(outline, decl)):
            twins = outline.redeclarations(decl) if decl.kind == "function" and not decl.brace else []
            outside = [twin for twin in twins if twin.path and len(twin.path.names) > 1]
            outside = [twin for twin in outside if len(twin.parameters) == len(decl.parameters) and twin is not decl]
            yield Edit(outline.cut(decl), *map(outline.cut, outside), variant=role)


def _is_idle(outline: CppIndex, statement: Statement) -> bool:
    return not any(_HAS_EFFECT.fullmatch(word) for word in outline.words[statement.first : statement.last])


def drop_statement(outline: CppIndex) -> Iterator[Edit]:
    """Remove a statement. A declaration goes with the statements that use it."""
    for _, parts in outline.focused():
        for statement in parts.statements:
            doomed = [statement]
            for gone in doomed:
                uses = (index for decl in _declared_by(outline, gone) for index in outline.mentions(decl))
                doomed += {user for index in uses if (user := outline.statement_at(index)) and user not in doomed}
            variant = statement.kind if statement.kind in ("declaration", "jump") else ""
            variant = "no effect" if statement.kind == "expression" and _is_idle(outline, statement) else variant
            yield Edit(*(_remove(outline, gone) for gone in doomed), variant="with users" if doomed[1:] else variant)


def unwrap_statement(outline: CppIndex) -> Iterator[Edit]:
    """Replace a statement by a part of it: a branch, its condition, or the value that it returns or stores."""
    tokens, words = outline.tokens, outline.words
    for _, parts in outline.focused():
        for statement in parts.statements:
            first, last, kind, branches = statement
            if kind == "block" and words[first - 1] != "(":
                yield Edit(tokens.put(first, first + 1), tokens.put(last - 1, last), variant="block")
            elif kind == "jump" and last - first > 2:
                yield Edit(tokens.put(first, first + 1), variant="value")
            elif kind == "declaration":
                for decl in _declared_by(outline, statement)[:1]:
                    if decl.value and not outline.mentions(decl):
                        yield Edit(tokens.put(first, decl.value[0]), variant="value")
            elif kind != "block":
                for start, end in branches:
                    start, end = (start + 1, end - 1) if words[start] == "{" else (start, end)
                    yield Edit(tokens.put(first, start), tokens.put(end, last), variant="branch")
                if kind in ("if", "while", "switch") and words[first + 1] == "(":
                    closer = tokens.closer(first + 1)
                    yield Edit(tokens.put(first, first + 2), tokens.put(closer, last, b";"), variant="condition")
                if len(branches) == 2:
                    yield Edit(tokens.put(branches[0][1], last), variant="else")
                for clause in tokens.split(first + 2, tokens.closer(first + 1), ";") if kind == "for" else ():
                    if clause[0] < clause[1] and words[tokens.find(*clause, ":")] != ":":
                        yield Edit(tokens.put(*clause), variant="clause")


def empty_braces(outline: CppIndex) -> Iterator[Edit]:
    """Empty a class or a body, or leave only a declaration of the class."""
    tokens = outline.tokens
    for decl in outline.decls("class", "enum", "function", "lambda"):
        if decl.brace and (closer := tokens.closer(decl.brace)) > decl.brace + 1:
            yield Edit(tokens.put(decl.brace + 1, closer), variant=decl.kind)
        if decl.kind == "class" and decl.brace and decl.path and not decl.declarators:
            yield Edit(tokens.put(decl.colon or decl.brace, tokens.after(decl.brace)), variant="declaration")


def _drop_each(outline: CppIndex, items: list[Range], variant: str, colon: int = 0) -> Iterator[Edit]:
    if colon and items:
        yield Edit(outline.tokens.put(colon, items[-1][1]), variant=variant)
    elif len(items) > 1:
        yield Edit(outline.tokens.put(items[0][0], items[-1][1]), variant=f"all {variant}s")
    if len(items) > 1 or not colon:
        yield from (Edit(outline.tokens.cut_item(items, index), variant=variant) for index in range(len(items)))


def drop_item(outline: CppIndex) -> Iterator[Edit]:
    """Remove a base class, a member initialiser, an enumerator, a declarator, a capture or a template argument."""
    tokens = outline.tokens
    for decl in outline.decls():
        if decl.colon and decl.brace and decl.kind != "body":
            variant = "initialiser" if decl.kind == "function" else "base"
            yield from _drop_each(outline, tokens.split(decl.colon + 1, decl.brace), variant, decl.colon)
        if decl.kind == "enum" and decl.brace:
            items = tokens.items(decl.brace)
            used = {outline.words[index] for index in outline.path_at if not decl.first <= index < decl.last}
            yield from (
                Edit(tokens.cut_item(items, index), variant="enumerator")
                for index, (first, _) in enumerate(items)
                if outline.words[first] not in used
            )
        elif decl.kind == "lambda" and outline.words[decl.first] == "[":
            yield from _drop_each(outline, tokens.items(decl.first), "capture")
        elif len(decl.declarators) > 1:
            items = [(first, last) for first, last, _ in decl.declarators]
            yield from (Edit(tokens.cut_item(items, index), variant="declarator") for index in range(len(items)))
    for _, path in outline.paths():
        for index in filter(outline.has_arguments, path.names):
            symbol, items = outline.meaning(index), outline.arguments(index)
            parameters = symbol.decls[0].template_parameters if symbol and symbol.decls else ()
            may_be_deduced = symbol is None or symbol.kind not in ("alias", "concept")
            if may_be_deduced and outline.words[path.last] in ("(", "{"):
                yield Edit(tokens.put(index + 1, tokens.after(index + 1)), variant="template arguments")
            for position in range(len(items)):
                if parameters and outline.is_pack(parameters[-1]) and position >= len(parameters) - 1:
                    yield Edit(tokens.cut_item(items, position), variant="pack argument")
                elif position == len(items) - 1 < len(parameters) and parameters[position].value:
                    yield Edit(tokens.cut_item(items, position), variant="default argument")


def drop_decoration(outline: CppIndex) -> Iterator[Edit]:
    """Remove a specifier, an attribute, an exception specification or a constraint."""
    tokens, words = outline.tokens, outline.words
    for node, _ in outline.focused():
        for index in (index for first, last in outline.resolver.own_ranges(node) for index in range(first, last)):
            word = words[index]
            if (last := skip_attributes(tokens, index)) > index:
                yield Edit(tokens.put(index, last), variant="attribute")
            elif word in ("noexcept", "explicit") or (word == "throw" and words[index - 1] in (")", "const")):
                yield Edit(
                    tokens.put(index, tokens.after(index + 1) if words[index + 1] == "(" else index + 1), variant=word
                )
            elif word == "requires" and words[index - 1] not in ("=", "requires", "&&", "||"):
                yield Edit(tokens.put(index, skip_constraint(tokens, index)), variant="constraint")
            elif word in _OPTIONAL_WORDS and words[index + 1] != ":":
                yield Edit(tokens.put(index, index + 1), variant=word if word in ("static", "const") else "specifier")
            elif word == "long" and words[index + 1] in ("long", "int", "double", "unsigned"):
                yield Edit(tokens.put(index + 1, index + 2), variant="specifier")
            elif (
                word == "typename"
                and words[outline.tokens.find(index, index + 12, "::", ",", ">", ";", "=", "")] == "::"
            ) or (word == "template" and words[index - 1] in ("::", ".", "->")):
                yield Edit(tokens.put(index, index + 1), variant="typename")
            elif word == "this" and words[index + 1] == "->":
                yield Edit(tokens.put(index, index + 2), variant="this")


def drop_declarator_part(outline: CppIndex) -> Iterator[Edit]:
    """Remove an initialiser, a default, an unused name, a pointer, a dimension or a trailing return type."""
    tokens, words = outline.tokens, outline.words
    for decl in outline.decls():
        is_parameter = decl.kind.endswith("parameter")
        if decl.value and (is_parameter or decl.kind in ("variable", "function")):
            yield Edit(tokens.put(decl.value[0] - 1, decl.value[1]), variant="default" if is_parameter else "value")
        if is_parameter and decl.path and not outline.mentions(decl):
            yield Edit(tokens.put(decl.name_at, decl.name_at + 1), variant="name")
        if is_parameter and outline.is_pack(decl) and decl.owner:
            dots = [index for index in range(decl.owner.first, decl.owner.last) if words[index] == "..."]
            if decl.kind != "parameter":
                yield Edit(*(tokens.put(index, index + 1) for index in dots), variant="pack")
        if not decl.type or decl.kind in ("class", "enum"):
            continue
        last = decl.value[0] if decl.value else decl.colon or decl.brace or decl.last
        for index in tokens.walk(decl.type[1], last):
            if words[index] in ("*", "&", "&&") and words[index - 1] != "operator":
                yield Edit(tokens.put(index, index + 1), variant="pointer" if words[index] == "*" else "reference")
            elif words[index] in ("[", "(", "{") and not decl.paren:
                yield Edit(tokens.put(index, tokens.after(index)), variant="suffix")
            elif words[index] == "->" and decl.paren and words[index - 1] != "operator":
                end = tokens.find(index, last, ";", "requires")
                yield Edit(tokens.put(index, end), variant="return type")
                yield Edit(tokens.put(*decl.type, tokens.span(index + 1, end)), tokens.put(index, end), variant="arrow")
                break


def drop_qualifier(outline: CppIndex) -> Iterator[Edit]:
    for _, path in outline.paths():
        if path.names[-1] > path.first and outline.words[path.first] != "~":
            symbol = outline.meaning(path.names[0])
            is_namespace = len(path.names) == 1 or (symbol and symbol.kind == "namespace")
            first = path.first - (outline.words[path.first - 1] == "typename" and not is_namespace)
            last = path.names[min(1, len(path.names) - 1)] if is_namespace else path.names[-1]
            yield Edit(outline.tokens.put(first, last), variant="namespace" if is_namespace else "class")
