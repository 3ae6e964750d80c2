"""Rust's items, and what keeps each alive."""

import re
from collections.abc import Sequence
from types import MappingProxyType

from deice.languages.tree import Item, Syntax, TreeOutline

_HOLDERS = frozenset(
    "source_file declaration_list block field_declaration_list enum_variant_list match_block use_list".split()
)
_KINDS = {
    **dict.fromkeys(["struct_item", "enum_item", "union_item", "trait_item"], "type"),
    **dict.fromkeys(["type_item", "associated_type"], "alias"),
    **dict.fromkeys(["function_item", "function_signature_item"], "function"),
    **dict.fromkeys(["const_item", "static_item"], "constant"),
    "impl_item": "extension",
    "mod_item": "module",
    "macro_definition": "macro",
    "field_declaration": "field",
    "enum_variant": "variant",
    "use_declaration": "import",
}
_NAMED_TYPES = frozenset(["type_identifier", "scoped_type_identifier"])
_PATHS = frozenset(["identifier", "scoped_identifier"])
_STANDARD_TRAIT = re.compile(r"_|\w*(?:Write|Read|Seek|Ext|Hash|Hasher|FromStr|Error|Any|Borrow|Deref|Mut|Future)")
_VALUE_FIELDS = frozenset(["value", "left", "right", "condition"])


class RustOutline(TreeOutline):
    grammar = "tree_sitter_rust"
    comments = frozenset(["line_comment", "block_comment"])
    names = frozenset(["identifier", "type_identifier", "field_identifier"])
    functions = frozenset(["function_item", "function_signature_item"])
    type_declarations = frozenset(["struct_item", "enum_item", "union_item", "trait_item"])
    aliases = frozenset(["type_item"])
    blocks = frozenset(["block"])
    optional = frozenset(
        "attribute_item visibility_modifier function_modifiers mutable_specifier where_clause trait_bounds lifetime "
        "type_arguments else_clause ordered_field_declaration_list base_field_initializer move".split()
    )
    fixed_lists = frozenset(["parameters", "type_parameters", "arguments", "type_arguments", "array_type"])
    bounds = frozenset(["trait_bounds", "dynamic_type", "abstract_type", "impl_item"])
    bare_lists = MappingProxyType(
        {
            "trait_bounds": (":", ()),
            "where_clause": ("where", ()),
            "field_initializer_list": ("{", ("}",)),
            "struct_pattern": ("{", ("}",)),
        }
    )
    plain_types = (b"u8",)
    diverging = b"loop {}"

    @property
    def plain_values(self) -> Sequence[bytes]:
        return b"0", self.diverging, b"Default::default()"

    @classmethod
    def masked(cls, data: bytes) -> bytes:
        return re.sub(rb"\bbecome\b", b"return", data)

    def item_for(self, syntax: Syntax, parent: Item | None) -> Item | None:
        holder = syntax.parent or syntax
        if syntax.type == "block" and holder.type == "function_item":
            item, result = Item("body", syntax), holder.after("->")
            item.attached, item.droppable = True, False
            item.stub = b"{ %s }" % self.diverging if result else b"{}"
            item.risky_stub = "impl" in self.words_in(result)
            return item
        if holder.type not in _HOLDERS or syntax.type in ("attribute_item", "label"):
            return None
        item = Item("import" if holder.type == "use_list" else _KINDS.get(syntax.type, "statement"), syntax)
        self._widen(item, holder.children)
        if item.kind == "extension":
            self._describe_impl(item)
        elif item.kind == "import":
            self._describe_import(item)
        elif item.kind != "statement" or syntax.type == "let_declaration":
            item.name = self.name_of(syntax) or "".join(self.words_in(syntax.get("pattern"))[:1])
            item.defines = [item.name, *(self._members(syntax) if syntax.type == "trait_item" else [])]
        item.wrapper = item.kind == "module" and (parent is None or parent.wrapper) and bool(syntax.get("body"))
        item.entry = item.kind == "function" and item.name == "main" and parent is None
        item.attached |= item.entry or item.kind == "statement" or self._is_implicit(item, parent)
        return item

    def _widen(self, item: Item, siblings: list[Syntax]) -> None:
        """An item takes in the attributes before it and the comma after it."""
        first = index = siblings.index(item.syntax)
        while first and siblings[first - 1].type == "attribute_item":
            first -= 1
        item.start = siblings[first].start
        item.own += [syntax for attribute in siblings[first:index] for syntax in attribute.walk()]
        if index + 1 < len(siblings) and siblings[index + 1].type == ",":
            item.end = siblings[index + 1].end

    def _members(self, syntax: Syntax) -> list[str]:
        return [name for member in (syntax.get("body") or syntax).children if (name := self.name_of(member))]

    def _describe_impl(self, item: Item) -> None:
        """It lives while the trait and the type that it joins do, or for its members if it names no trait."""
        trait, subject = (self._head_name(item.syntax.get(field)) for field in ("trait", "type"))
        own = [name for name in (subject, trait) if name in self.types]
        item.name, item.needs = subject, own
        item.defines = own if trait else self._members(item.syntax)
        item.attached = not item.defines

    def _head_name(self, syntax: Syntax | None) -> str:
        while syntax and (inner := syntax.get("type", "name")):
            syntax = inner
        return self.spelling(syntax)

    def _describe_import(self, item: Item) -> None:
        """A trait from another crate is imported for its methods, so its name says nothing of its use."""
        path = item.syntax.get("argument") or item.syntax
        name = "".join(self.words_in(path)[-1:]) if path.type in (*_PATHS, "use_as_clause") else ""
        whole = next((holder for holder in item.syntax.ancestors() if holder.type == "use_declaration"), item.syntax)
        is_standard = not {"std", "core", "alloc"}.isdisjoint(self.words_in(whole)) and not _STANDARD_TRAIT.fullmatch(
            name
        )
        is_known = name not in ("", "self") and (name in self.types or name[0].islower() or is_standard)
        item.name, item.defines, item.attached = name, [name] * is_known, not is_known
        if listed := path.get("use_list"):  # It can go once its names have.
            item.droppable = not any(child.is_named for child in listed.children)

    def _is_implicit(self, item: Item, parent: Item | None) -> bool:
        """Whether a member is needed though nothing names it."""
        if parent is None:
            return False
        if item.kind in ("field", "variant"):  # Each generic parameter must be used, and so must `#[default]`.
            return bool(parent.syntax.get("type_parameters")) or item.start < item.syntax.start
        trait = self._head_name(parent.syntax.get("trait")) if parent.kind == "extension" else ""
        return bool(trait) and trait not in self.types

    def is_type(self, syntax: Syntax) -> bool:
        if syntax.type in _NAMED_TYPES:
            return syntax.field != "name" and not (syntax.parent and syntax.parent.type == "generic_type")
        return syntax.type.endswith("_type") and syntax.type != "associated_type"

    def is_expression(self, syntax: Syntax) -> bool:
        if syntax.type in _PATHS:
            return syntax.field in _VALUE_FIELDS or bool(syntax.parent and syntax.parent.type in ("arguments", "block"))
        return syntax.type.endswith(("_expression", "_literal")) or syntax.type == "macro_invocation"

    def binds(self, name: Syntax) -> bool:
        holder = (name.parent or name).type
        is_use = holder.startswith("scoped_") or holder == "struct_expression"
        return (name.field in ("name", "pattern") and not is_use) or holder in ("tuple_pattern", "closure_parameters")

    def is_optional_clause(self, syntax: Syntax, token: str) -> bool:
        return super().is_optional_clause(syntax, token) or (token == ":" and syntax.type == "let_declaration")

    def bases_of(self, declaration: Syntax) -> list[str]:
        return self.words_in(declaration.get("trait_bounds"))

    def arguments_after(self, name: Syntax) -> Syntax | None:
        for holder in name.ancestors():
            if holder.end > name.end and holder.type != "generic_function":
                arguments = holder.get("arguments") if holder.type == "call_expression" else None
                return arguments if arguments and arguments.start >= name.end else None
        return None
