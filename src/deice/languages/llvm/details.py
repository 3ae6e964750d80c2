"""Edits to what qualifies the code: settings, attributes, flags, initialisers and metadata."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from deice.languages.cuts import in_runs
from deice.languages.llvm import syntax
from deice.languages.llvm.outline import Function, Module
from deice.languages.llvm.values import without_item
from deice.outline import Edit, Node, Patch

_QUALIFIER = re.compile(
    rb"""%s|(?:,\ |\ )(?:
        (?P<attachment>![a-zA-Z][\w.]*)\ !(?:\d+|\{\})
      | (?P<pair>align|section|gc)\ (?:\d+|"[^"]*")
      | (?P<handler>personality)\ .*?(?=\ !\w|\ \{\n)
      | (?P<group>\#)\d+
      | (?P<word>
            tail|nsw|nuw|nusw|exact|inbounds|disjoint|nneg|samesign|fast|nnan|ninf|nsz|arcp|contract|afn|reassoc
          | dso_local|(?:local_)?unnamed_addr|hidden|protected|comdat|internal|private|linkonce_odr|weak_odr
          | noundef|nonnull|nocapture|noalias|nofree|readonly|readnone|writeonly|writable|returned|immarg
          | signext|zeroext
          | dead_on_\w+|dereferenceable\w*|captures|initializes|range|nofpclass|inreg|sret|byval|swift(?:self|error)
        )(?:\((?:[^()\n]|\([^()\n]*\))*\))?(?=[ ,)\n])
    )"""
    % syntax.STRING,
    re.X,
)
_CONVENTION = re.compile(rb" (?:\w+cc|amdgpu_\w+|ptx_\w+|spir_\w+|volatile)(?= )")
_ATTRIBUTE = re.compile(rb" (?:%s(?:=%s)?|\w+(?:\([^)]*\)|=\d+)?)" % (syntax.STRING, syntax.STRING))
_RECORD = re.compile(rb"!DI(\w+)\(|!\{")
_TYPE_BODY = re.compile(rb"= type (<?\{ .*)")
_VARIABLE = re.compile(rb"@%s = (?P<linkage>(?:%s )?).*?\b(?:global|constant) " % (syntax.NAME, syntax.LINKAGE))
# Without these a record does not parse, or its module's debug information is thrown away as invalid.
_REQUIRED = re.compile(
    rb"\w+ (?:tag|language|filename|directory|unit|spFlags|emissionKind|var|expr|count|value|isDefinition)"
    rb"|(?:Location|Local\w+|Lexical\w+|Namespace|Imported\w+) scope|CompileUnit file|\w+ baseType|Subroutine\w+ types"
    rb"|(?:Enumerator|Label) \w+|LexicalBlockFile discriminator|(?:Subprogram|GlobalVariable|Template\w+) type"
)


def _by_name(found: Iterable[tuple[bytes, Patch]], variant: str) -> Iterator[Edit]:
    """All at once, and all of each name."""
    groups = defaultdict(list)
    for name, patch in found:
        groups[name].append(patch)
    if len(groups) > 1:
        yield Edit(*sorted(patch for patches in groups.values() for patch in patches), variant=f"every {variant}")
    for patches in groups.values():
        yield Edit(*patches, variant=variant)


def drop_setting(module: Module) -> Iterator[Edit]:
    """Remove a line that nothing names: the data layout, named metadata, a list of constructors."""
    settings = [Patch(node.start, node.end) for node in module.top if node.attached]
    others = [patch for patch in settings if not module.text.startswith(b"target triple", patch.start)]
    if len(others) > 1:
        yield Edit(*others, variant="all")
    yield from (Edit(patch, variant="" if patch in others else "triple") for patch in settings)


def _qualifiers(module: Module) -> Iterator[tuple[bytes, Patch]]:
    for node in module.top:
        for match in _QUALIFIER.finditer(module.text, node.start, node.end) if node.kind != "attributes" else ():
            if match.lastgroup and not _is_required(module, node, match):
                yield match[match.lastgroup], Patch(*match.span())


def _is_required(module: Module, holder: Node, qualifier: re.Match[bytes]) -> bool:
    """A debug record needs its place, and a function that catches needs its personality."""
    if qualifier["attachment"] == b"!dbg":
        return (host := module.node_at(*qualifier.span())) is not None and host.kind == "debug record"
    return bool(qualifier["handler"]) and isinstance(holder, Function) and any(block.is_pad for block in holder.blocks)


def drop_qualifiers(module: Module) -> Iterator[Edit]:
    found = list(_qualifiers(module))
    yield from _by_name(((name, patch) for name, patch in found if name != b"!dbg"), "qualifier")
    yield from in_runs([patch for name, patch in found if name == b"!dbg"], "place")
    yield from _by_name(((word[0], Patch(*word.span())) for word in _CONVENTION.finditer(module.text)), "convention")


def drop_one_qualifier(module: Module) -> Iterator[Edit]:
    return (Edit(patch) for _, patch in _qualifiers(module))


def drop_attribute(module: Module) -> Iterator[Edit]:
    for node in module.top:
        if node.kind == "attributes" and (opening := module.text.find(b"{", node.start, node.end)) >= 0:
            attributes = [Patch(*match.span()) for match in _ATTRIBUTE.finditer(module.text, opening, node.end)]
            yield from (edit for edit in in_runs(attributes, "") if len(edit.patches) < len(attributes))


def drop_initialiser(module: Module) -> Iterator[Edit]:
    text = module.text
    for node in module.top:
        head = _VARIABLE.match(text, node.start, node.end)
        type_ = head and next(syntax.types_in(text, head.end(), node.end, module.types), None)
        if head and type_ and text[type_.end : node.end].strip():
            yield Edit(Patch(type_.end, node.end, (b"\n",)), Patch(*head.span("linkage"), (b"external ",)))


def empty_type(module: Module) -> Iterator[Edit]:
    for node in module.top:
        if node.kind == "type" and (body := _TYPE_BODY.search(module.text, node.start, node.end)):
            yield Edit(Patch(*body.span(1), (b"{}",)))


def drop_metadata(module: Module) -> Iterator[Edit]:
    """Remove the optional fields of debug records, the members of lists, and the steps of expressions."""
    text, fields, members = module.text, [], []
    for record in _RECORD.finditer(text):
        items = syntax.items(text, record.end() - 1)
        if record[1] == b"Expression" and items:
            fields.append((b"expression", Patch(items[0].start, items[-1].end)))
        elif record[1]:
            for item in items:
                field, _, value = module.read(item).partition(b": ")
                if value and not _REQUIRED.fullmatch(b"%s %s" % (record[1], field)):
                    fields.append((field.removesuffix(b"kind"), without_item(text, item)))
                elif field == b"baseType" and value != b"null":
                    fields.append((field, Patch(item.end - len(value), item.end, (b"null",))))
        elif not text.startswith(b'!"', items[1].start if len(items) == 3 else 0):  # A module flag has three parts.
            members += [without_item(text, item) for item in items]
    yield from _by_name(fields, "field")
    yield from in_runs(members, "member")
