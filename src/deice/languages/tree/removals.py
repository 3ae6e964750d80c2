"""Passes that change one place."""

from collections.abc import Callable, Iterator

from deice.languages import generic
from deice.languages.tree.outline import Item, TreeOutline
from deice.languages.tree.syntax import Syntax
from deice.outline import Edit, Outline, Patch, Source, Span, count_tokens


def drop_statement(outline: TreeOutline) -> Iterator[Edit]:
    """Remove a statement that the code around it can do without."""
    for item in outline.items:
        if item.kind == "statement" and not _may_be_needed(outline, item):
            yield Edit(Patch(item.start, item.end))


def _may_be_needed(outline: TreeOutline, item: Item) -> bool:
    block = item.syntax.parent
    if (
        not block
        or block.type not in outline.blocks
        or any(each.type.startswith("assignment") for each in item.own[:2])
    ):
        return True
    if outline.statements_of(block)[-1] is item.syntax and outline.gives_a_value(block):
        return True
    names = (outline.spelling(each) for each in item.own if each.type in outline.names and outline.binds(each))
    return any(item.end <= use.start < block.end for name in names for use in outline.mentions[name])


def drop_item(outline: TreeOutline) -> Iterator[Edit]:
    """Remove a conformance, a constraint, a condition, an argument or an element from its list."""
    for syntax in outline.focused():
        if syntax.type not in (*outline.functions, *outline.fixed_lists) and (items := outline.items_in(syntax)):
            for index in range(len(items.items)):
                yield Edit(items.removal(index), variant=syntax.type)


def drop_part(outline: TreeOutline) -> Iterator[Edit]:
    """Remove an attribute, a modifier, a result type, a default value or a `where` clause."""
    for syntax in outline.focused():
        if syntax.type in outline.optional:
            yield Edit(syntax.becomes(), variant=syntax.type)
        for token, follower in zip(syntax.children, syntax.children[1:], strict=False):
            if follower.is_named and outline.is_optional_clause(syntax, token.type):
                yield Edit(Patch(token.start, follower.end), variant=f"{token.type} in {syntax.type}")


def drop_result(outline: TreeOutline) -> Iterator[Edit]:
    """Remove a function's result type with the statement that gives the result, or with all that it does."""
    for syntax in outline.focused():
        if syntax.type in outline.functions and (result := syntax.after("->")) and (body := syntax.get("body")):
            clause = Patch(next(child.start for child in syntax.children if child.type == "->"), result.end)
            yield Edit(clause, body.becomes(b"{}"), variant="body")
            statements = next(filter(None, (outline.statements_of(block) for block in (body, *body.children))), [])
            if len(statements) > 1:
                yield Edit(Patch(statements[-1].start, statements[-1].end), clause, variant="last statement")


def cut_statements(outline: TreeOutline) -> Iterator[Edit]:
    """Remove all the statements before one, or end a block early."""
    for block in outline.focused():
        statements = outline.statements_of(block)
        for index, statement in enumerate(statements):
            if index > 1:
                yield Edit(Patch(statements[0].start, statement.start), variant="before")
            rest = Span(statement.start, statements[-1].end)
            if outline.gives_a_value(block):
                yield Edit(Patch(*rest, (outline.diverging,)), variant="diverge")
            elif index + 1 < len(statements):
                yield Edit(Patch(*rest), variant="rest")


def _nearest(syntax: Syntax, is_wanted: Callable[[Syntax], bool]) -> Iterator[Syntax]:
    for child in syntax.children:
        if is_wanted(child):
            yield child
        else:
            yield from _nearest(child, is_wanted)


def unwrap_block(outline: TreeOutline) -> Iterator[Edit]:
    """Replace a statement by the statements of one of its blocks."""
    for block in outline.focused():
        for statement in outline.statements_of(block):
            for inner in _nearest(statement, lambda syntax: syntax.type in outline.blocks):
                if body := outline.statements_of(inner):
                    kept = Span(body[0].start, body[-1].end)
                    yield Edit(Patch(statement.start, kept.start), Patch(kept.end, statement.end))


def hoist(outline: TreeOutline) -> Iterator[Edit]:
    """Replace an expression or a type by one that it holds."""
    for syntax in outline.focused():
        for variant, is_alike in (("expression", outline.is_expression), ("type", outline.is_type)):
            if is_alike(syntax):
                for part in _nearest(syntax, is_alike):
                    if (
                        _is_applied(part) and syntax.type == "call_expression"
                    ):  # A method is no value, but its owner is.
                        part = next(_nearest(part, is_alike), part)
                    if part.span != syntax.span:
                        yield Edit(syntax.becomes(part.span), variant=variant)


def make_plain(outline: TreeOutline) -> Iterator[Edit]:
    """Replace a type or an expression by the plainest there is."""
    for syntax in outline.focused():
        text = outline.text[syntax.start : syntax.end]
        if outline.is_type(syntax) and (count_tokens(text) > 1 or outline.spelling(syntax) in outline.types):
            is_bound = (syntax.parent or syntax).type in outline.bounds
            for plain in () if is_bound else outline.plain_types:
                yield Edit(syntax.becomes(plain), variant=plain.decode())
        elif outline.is_expression(syntax) and text not in outline.plain_values:
            if syntax.field == "condition":
                yield Edit(syntax.becomes(b"true"), variant="true")
            elif not (_is_applied(syntax) or _is_statement(outline, syntax) or _is_passed_closure(syntax)):
                for plain in outline.plain_values[: None if count_tokens(text) > 1 else 1]:
                    if count_tokens(plain) <= count_tokens(text):
                        yield Edit(syntax.becomes(plain), variant=plain.decode())


def _is_applied(syntax: Syntax) -> bool:
    """Whether an expression is called, or has a member read. A plain value has neither."""
    parent = syntax.parent or syntax
    return parent.start == syntax.start and parent.type.startswith(("call_", "navigation_", "field_"))


def _is_passed_closure(syntax: Syntax) -> bool:
    return syntax.type in ("closure_expression", "lambda_literal") and syntax.field != "value"


def _is_statement(outline: TreeOutline, syntax: Syntax) -> bool:
    parent = syntax.parent or syntax
    is_result = outline.statements_of(parent)[-1:] == [syntax] and outline.gives_a_value(parent)
    return parent.type == "expression_statement" or (parent.type in outline.blocks and not is_result)


def drop_tokens(outline: TreeOutline) -> Iterator[Edit]:
    """Remove a few tokens in a row, where that breaks the syntax no further."""
    faults = {span: outline.count_faults(outline.text[slice(*span)]) for span in outline.source.spans.values()}
    for edit in generic.drop_tokens(outline):
        start, end, _ = edit.patches[0]
        file = next(span for span in faults if start < span.end)
        if outline.count_faults(outline.text[file.start : start] + outline.text[end : file.end]) <= faults[file]:
            yield edit


def cut_unparsed(outline: TreeOutline) -> Iterator[Edit]:
    """Treat as plain text what the grammar could not parse, and what it leaves unparsed: the arguments of macros."""
    reach = 0
    for syntax in outline.all:
        if syntax.type in ("ERROR", "token_tree") and syntax.start >= reach:
            start, reach = syntax.span
            text = Outline(Source({"": outline.text[start:reach]}))
            for propose in (generic.drop_lines, generic.drop_block, generic.empty_brackets):
                for edit in propose(text):
                    yield Edit(
                        *(Patch(start + low, start + high) for low, high, _ in edit.patches), variant=syntax.type
                    )
