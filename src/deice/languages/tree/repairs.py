"""Passes that change a declaration together with its uses."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from deice.languages.tree.outline import Item, TreeOutline
from deice.languages.tree.syntax import Syntax
from deice.outline import Edit, Patch, Piece
from deice.outline.edits import Patches

MOST_USERS = 20
MOST_TYPES_MERGED, MOST_TYPES_TRIED = 6, 2
_ASSIGNED = re.compile(rb"\s*=(?![=>])\s*")


def together(subject: Patch, repairs: list[Patch], variant: str = "") -> Edit:
    """A repair that lies within another patch is left out."""
    rest = [patch for patch in repairs if patch.end <= subject.start or subject.end <= patch.start]
    return Edit(subject, *Patches(rest).all, variant=variant)


def _alone_and_together(removals: Iterable[tuple[str, list[Patch]]]) -> Iterator[Edit]:
    """Each removal of a parameter, and all of one name at once, since a parameter that is passed on keeps its name."""
    by_name: dict[str, list[list[Patch]]] = defaultdict(list)
    for name, patches in removals:
        by_name[name].append(patches)
        yield together(patches[0], patches[1:])
    for name, group in by_name.items():
        if name and len(group) > 1:
            first, *rest = (patch for patches in group for patch in patches)
            yield together(first, rest, "everywhere")


def drop_with_users(outline: TreeOutline) -> Iterator[Edit]:
    """Remove a declaration with its namesakes and the statements that name it: a requirement with its witnesses."""
    for node in outline.focus:
        users = [*outline.users.get(node.name, ()), *outline.definers.get(node.name, ())]
        if node.name and node.droppable and 1 < len(users) <= MOST_USERS:
            others = [user for user in users if user is not node and (user.droppable or user.kind == "statement")]
            repairs = [Patch(user.start, user.end, () if user.droppable else (outline.diverging,)) for user in others]
            yield together(Patch(node.start, node.end), repairs, node.kind)


def drop_parameter(outline: TreeOutline) -> Iterator[Edit]:
    """Remove a parameter from the functions of one name, together with its argument at every call."""
    return _alone_and_together(_parameter_removals(outline))


def _parameter_removals(outline: TreeOutline) -> Iterator[tuple[str, list[Patch]]]:
    namesakes: dict[str, list[Syntax]] = defaultdict(list)
    for syntax in outline.all:
        if syntax.type in outline.functions:
            namesakes[outline.called_as(syntax)].append(syntax)
    for function in outline.focused():
        if function.type not in outline.functions or not (parameters := outline.parameters_of(function)):
            continue
        name = outline.called_as(function)
        others = (outline.parameters_of(other) for other in namesakes[name] if other is not function)
        alike = [other for other in others if other and len(other.items) == len(parameters.items)]
        brackets = filter(None, map(outline.arguments_after, outline.mentions[name]))
        calls = list(filter(None, map(outline.items_in, brackets)))
        for index in range(len(parameters.items)):
            given = ((call, outline.argument_for(parameters, index, call)) for call in calls)
            repairs = [call.removal(position) for call, position in given if position is not None]
            own = outline.spelling(parameters.items[index][0].get("pattern", "name"))
            yield own, [parameters.removal(index), *repairs, *(other.removal(index) for other in alike)]


def _type_arguments(name: Syntax) -> Syntax | None:
    siblings = name.parent.children if name.parent else []
    following = [sibling for sibling in siblings if sibling.start >= name.end and sibling.type != "::"]
    return following[0] if following and following[0].type == "type_arguments" else None


def _replacement(name: Syntax, *pieces: Piece) -> Patch:
    """Replace a type's name with its arguments."""
    return Patch(name.start, (_type_arguments(name) or name).end, pieces)


def drop_generic_parameter(outline: TreeOutline) -> Iterator[Edit]:
    """Remove a generic parameter and its arguments. A plain type, its bound or a type in use takes its place."""
    removals = list(_generic_removals(outline))
    yield from _alone_and_together((name, patches) for name, variant, patches in removals if not variant)
    yield from (together(patches[0], patches[1:], variant) for _, variant, patches in removals if variant)


def _generic_removals(outline: TreeOutline) -> Iterator[tuple[str, str, list[Patch]]]:
    lets = (syntax for syntax in outline.all if syntax.type in ("type_annotation", "let_declaration"))
    in_use = dict.fromkeys(outline.spelling(syntax.after(":")) for syntax in lets)
    others = [name for name in in_use if name.isalnum() and name.encode() not in outline.plain_types]
    for brackets in outline.focused():
        if brackets.type != "type_parameters" or not (owner := brackets.parent):
            continue
        parameters = outline.items_in(brackets)
        uses = filter(None, map(_type_arguments, outline.mentions[outline.name_of(owner)]))
        lists = list(filter(None, map(outline.items_in, uses)))
        for index, (parameter, *_) in enumerate(parameters.items if parameters else []):
            assert parameters
            name, *bounds = [word for word in outline.words_in(parameter) if word not in ("each", "const")] or [""]
            repairs = [items.removal(index) for items in lists if len(items.items) == len(parameters.items)]
            inside = [use for use in outline.mentions[name] if owner.holds(use) and not parameter.holds(use)]
            is_constant = parameter.type == "const_parameter"
            plains = {"": b"1" if is_constant else outline.plain_types[0]}
            if inside and not is_constant:
                guesses = [*bounds[:1], *(others if len(others) <= MOST_TYPES_TRIED else ())]
                plains |= {guess: guess.encode() for guess in guesses if guess != name}
            for variant, plain in plains.items():
                yield name, variant, [parameters.removal(index), *repairs, *(use.becomes(plain) for use in inside)]


def _uses_of(outline: TreeOutline, item: Item) -> list[Syntax]:
    return [use for use in outline.mentions[item.name] if not item.syntax.holds(use)]


def replace_type(outline: TreeOutline) -> Iterator[Edit]:
    """Remove a type, and name in its place a plain type, its own base, or one like it among the few that are left."""
    few = outline.types if len(outline.types) <= MOST_TYPES_MERGED else {}
    for item in outline.items:
        if outline.declared_type(item.syntax) and 0 < len(uses := _uses_of(outline, item)) <= MOST_USERS:
            bases, is_protocol = outline.bases_of(item.syntax), bool(item.syntax.get("protocol", "trait"))
            alike = [name for name, other in few.items() if other.type == item.syntax.type and name != item.name]
            is_thrown = any(holder.type == "throws_clause" for use in uses for holder in use.ancestors())
            choices = {
                "plain": () if is_thrown else outline.plain_types[is_protocol:],
                "base": [name.encode() for name in bases if is_protocol or item.syntax.get("class")],
                "another": [name.encode() for name in alike if outline.bases_of(few[name]) == bases],
            }
            for variant, names in choices.items():
                for new in names:
                    first, *rest = Patches(_replacement(use, new) for use in uses).all
                    yield Edit(first, Patch(item.start, item.end), *rest, variant=variant)


def inline_alias(outline: TreeOutline) -> Iterator[Edit]:
    for item in outline.items:
        if item.syntax.type in outline.aliases and (target := item.syntax.after("=")):
            repairs = [_replacement(use, target.span) for use in _uses_of(outline, item)]
            if repairs:
                yield together(Patch(item.start, item.end), repairs)


def inline_variable(outline: TreeOutline) -> Iterator[Edit]:
    """Put a variable's value where it is used, if that is one place."""
    for item in outline.focus:
        if isinstance(item, Item) and item.name and (value := item.syntax.get("value")) and item.syntax.parent:
            uses = [
                use for use in _uses_of(outline, item) if item.syntax.parent.holds(use) and outline.is_expression(use)
            ]
            if len(uses := [use for use in uses if use.start > item.start]) == 1:
                yield Edit(Patch(item.start, item.end), uses[0].becomes(value.span))
            elif not uses and item.kind == "statement":
                yield Edit(Patch(item.start, value.start), variant="bare value")


def drop_assigned_variable(outline: TreeOutline) -> Iterator[Edit]:
    """Remove a variable that is only written, and keep the values."""
    for item in outline.items:
        names = [each for each in item.own if each.type in outline.names and outline.binds(each)]
        if item.kind == "statement" and len(names) == 1 and (block := item.syntax.parent):
            uses = [use for use in outline.mentions[outline.spelling(names[0])] if item.end <= use.start < block.end]
            signs = [match for use in uses if (match := _ASSIGNED.match(outline.text, use.end))]
            if uses and len(signs) == len(uses):
                repairs = [Patch(use.start, sign.end()) for use, sign in zip(uses, signs, strict=True)]
                yield together(Patch(item.start, item.end), repairs)


def unwrap_declaration(outline: TreeOutline) -> Iterator[Edit]:
    """Put the members of a type, an extension or a module in its place, and stop naming it before them."""
    for item in outline.items:
        if item.kind in ("type", "extension", "module") and (body := item.syntax.get("body")) and item.children:
            if any(syntax.type == "self_parameter" for syntax in body.walk()):
                continue
            uses = outline.mentions[item.name] if item.kind != "extension" else []
            marks = [(use, mark) for use in uses for mark in (b"::", b".") if outline.text.startswith(mark, use.end)]
            repairs = [Patch(use.start, use.end + len(mark)) for use, mark in marks]
            for use in (use for member in item.children if member.name for use in outline.mentions[member.name]):
                access = next((holder for holder in use.ancestors() if holder.start < use.start - 1), use)
                if access.type in ("navigation_expression", "field_expression") and access.end == use.end:
                    repairs.append(Patch(access.start, use.start))
            members = (member.own for member in item.children if isinstance(member, Item))
            repairs += [word.becomes() for own in members for word in own if word.type in ("static", "mutating")]
            yield together(Patch(item.start, body.start + 1), [Patch(body.end - 1, body.end), *repairs], item.kind)
