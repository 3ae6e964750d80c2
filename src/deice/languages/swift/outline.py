"""Swift's declarations, and what keeps each alive."""

import re
from collections.abc import Sequence
from functools import cached_property
from types import MappingProxyType

from deice.languages.tree import Item, Items, Syntax, TreeOutline
from deice.outline import Key

_MEMBERS = frozenset(["source_file", "class_body", "enum_class_body", "protocol_body"])
_ACCESSORS = frozenset(["computed_getter", "computed_setter", "computed_modify"])
_KINDS = {
    "class_declaration": "type",
    "protocol_declaration": "type",
    "typealias_declaration": "alias",
    "associatedtype_declaration": "alias",
    "function_declaration": "function",
    "protocol_function_declaration": "function",
    "init_declaration": "initialiser",
    "subscript_declaration": "subscript",
    "property_declaration": "variable",
    "protocol_property_declaration": "variable",
    "enum_entry": "case",
    "import_declaration": "import",
}
# The compiler looks these up itself.
_IMPLICIT = frozenset(
    "main wrappedValue projectedValue callAsFunction dynamicallyCall appendInterpolation unownedExecutor CodingKeys "
    "buildBlock buildOptional buildEither buildArray buildExpression buildPartialBlock buildFinalResult".split()
)
# What the standard library's protocols require. A type that conforms to any other unseen protocol keeps all members.
_REQUIRED = {
    protocol: frozenset(names.split())
    for protocols, names in {
        "Error Sendable Copyable Escapable AnyObject Equatable Comparable Int UInt8 String Character unchecked": "",
        "Hashable": "hash hashValue",
        "Identifiable": "id ID",
        "CaseIterable": "allCases",
        "CustomStringConvertible CustomDebugStringConvertible": "description debugDescription",
        "Codable Encodable Decodable": "encode init",
        "Sequence IteratorProtocol": "makeIterator next Element Iterator",
        "RawRepresentable OptionSet": "rawValue RawValue init",
    }.items()
    for protocol in protocols.split()
}
_RAW_TYPE = re.compile(r"U?Int\d*|String|Character|Double|Float")
# The grammar does not know this operator. Blanks keep every offset.
_UNKNOWN = re.compile(rb"(?<=[\s(=])copy(?= +(?!in\b|as\b|is\b|else\b)\w)")
_APPLIED = re.compile(rb"\s*[(<{]")
_VALUE_FIELDS = frozenset(["value", "result", "lhs", "rhs", "target", "expr", "condition", "collection", "element"])


class SwiftOutline(TreeOutline):
    grammar = "tree_sitter_swift"
    comments = frozenset(["comment", "multiline_comment"])
    names = frozenset(["simple_identifier", "type_identifier"])
    functions = frozenset(["function_declaration", "protocol_function_declaration", "init_declaration"])
    type_declarations = frozenset(["class_declaration", "protocol_declaration"])
    aliases = frozenset(["typealias_declaration"])
    blocks = frozenset(["statements"])
    optional = frozenset(
        "modifiers attribute visibility_modifier inheritance_modifier property_modifier member_modifier "
        "function_modifier mutation_modifier ownership_modifier parameter_modifier property_behavior_modifier "
        "type_annotation type_constraints type_arguments where_clause throws throws_clause async indirect "
        "capture_list computed_setter willset_didset_block enum_type_parameters catch_block switch_entry ? ...".split()
    )
    fixed_lists = frozenset(["type_parameters", "throws_clause"])
    bounds = frozenset(
        "inheritance_specifier type_parameter associatedtype_declaration inheritance_constraint existential_type "
        "opaque_type protocol_composition_type throws_clause".split()
    )
    bare_lists = MappingProxyType(
        {
            "class_declaration": (":", ("type_constraints", "class_body", "enum_class_body")),
            "protocol_declaration": (":", ("type_constraints", "protocol_body")),
            "type_constraints": ("where_keyword", ()),
            "enum_entry": ("case", ()),
            "if_statement": ("if", ("{",)),
            "guard_statement": ("guard", ("else",)),
            "switch_entry": ("case", (":",)),
            "protocol_composition_type": ("", ()),
        }
    )
    plain_types = (b"Int", b"Any")
    diverging = b"fatalError()"

    @cached_property
    def plain_values(self) -> Sequence[bytes]:
        return (b"0", b"nil") if re.search(rb"[?!]|Optional|Nil", self.text) else (b"0",)

    @classmethod
    def masked(cls, data: bytes) -> bytes:
        return _UNKNOWN.sub(b"    ", data)

    def item_for(self, syntax: Syntax, parent: Item | None) -> Item | None:
        holder = syntax.parent.type if syntax.parent else ""
        if syntax.type == "function_body" or (syntax.type == "computed_property" and not syntax.each(*_ACCESSORS)):
            return self._body(syntax, parent)
        if syntax.type == "statements" and holder in _ACCESSORS:
            item = self._body(syntax, parent)
            item.stub = self.diverging
            return item
        if holder not in _MEMBERS and holder != "statements" and syntax.type != "switch_entry":
            return None
        kind = "extension" if syntax.get("extension") else _KINDS.get(syntax.type, "statement")
        item = Item("statement" if holder == "statements" and kind == "variable" else kind, syntax)
        item.defines = names = self._declared(syntax) if kind != "statement" else []
        item.name = names[0] if names else ""
        if kind == "extension":
            self._describe_extension(item)
        elif kind == "initialiser" and parent:
            item.name, item.defines = "init", ["init", f"{parent.name}()"]
        item.attached |= not item.defines or item.kind == "statement" or self._is_implicit(item, parent)
        item.entry = "main" in map(self.spelling, self._modifiers(syntax))
        item.attached |= item.entry
        if parent and parent.syntax.type == "protocol_declaration" and kind != "alias":
            # A witness of this may be all that says what an associated type is.
            associated = {self.name_of(other) for other in (syntax.parent or syntax).each("associatedtype_declaration")}
            item.defines = [*item.defines, *associated.intersection(self.words_in(syntax))]
        return item

    def _body(self, syntax: Syntax, owner: Item | None) -> Item:
        item = Item("body", syntax)
        item.attached, item.droppable = True, False
        head = self.text[owner.start : syntax.start] if owner else b""
        is_void = bool(owner and owner.kind == "function" and not owner.syntax.get("->"))
        item.stub = b"{}" if is_void else b"{ %s }" % self.diverging
        item.risky_stub = bool(re.search(rb"(?:->|var \w+:)\s*some\b|@\w*Builder", head))
        return item

    def _declared(self, syntax: Syntax) -> list[str]:
        if syntax.type in ("property_declaration", "protocol_property_declaration"):
            words = [word for pattern in syntax.each("pattern") for word in self.words_in(pattern)]
            return [word for word in words if word not in ("_", "var", "let")]
        if syntax.type == "enum_entry":
            return [self.spelling(name).strip("`") for name in syntax.each("simple_identifier")]
        name = syntax.get("name")
        return self.words_in(name)[-1:] if name and syntax.type != "subscript_declaration" else []

    def _modifiers(self, syntax: Syntax) -> list[Syntax]:
        modifiers = syntax.get("modifiers")
        return [leaf for leaf in modifiers.walk() if not leaf.children] if modifiers else []

    def bases_of(self, declaration: Syntax) -> list[str]:
        specifiers = declaration.each("inheritance_specifier")
        return [word for specifier in specifiers for word in self.words_in(specifier)[:1]]

    def _describe_extension(self, item: Item) -> None:
        """It lives for its members, or for the conformance that it adds, and only while its type does."""
        members = [child for child in (item.syntax.get("body") or item.syntax).children if child.type in _KINDS]
        names: list[Key] = [name for member in members for name in self._declared(member)]
        is_own = item.name in self.types
        conformances = self.bases_of(item.syntax)
        if conformances or any(not self._declared(member) or member.type == "init_declaration" for member in members):
            names += [item.name] if is_own else conformances
            item.attached = not is_own and not (conformances and all(name in self.types for name in conformances))
        item.defines, item.needs = names, [item.name] * is_own

    def _is_implicit(self, item: Item, parent: Item | None) -> bool:
        """Whether a member is needed though nothing names it."""
        if parent is None or parent.kind not in ("type", "extension"):
            return False
        if item.name in _IMPLICIT or (
            item.kind == "initialiser" and not parent.syntax.get("struct", "enum", "extension")
        ):
            return True
        if item.kind == "case":  # An enum with a raw type must have a case.
            has_raw_type = any(map(_RAW_TYPE.fullmatch, self.bases_of(parent.syntax)))
            return has_raw_type and not any(other.kind == "case" for other in parent.children)
        declaration = self.types.get(parent.name, parent.syntax)
        unseen = self._unseen_protocols([*self.bases_of(parent.syntax), *self.bases_of(declaration)], set())
        return any(name not in _REQUIRED or item.name in _REQUIRED[name] for name in unseen)

    def _unseen_protocols(self, names: list[str], met: set[str]) -> set[str]:
        """Those that the names stand for or refine, and that these files do not declare."""
        for name in names:
            if name not in met:
                met.add(name)
                self._unseen_protocols(self.bases_of(self.types[name]) if name in self.types else [], met)
        return met - self.types.keys()

    def declared_type(self, syntax: Syntax) -> str | None:
        return None if syntax.type == "class_declaration" and syntax.get("extension") else super().declared_type(syntax)

    def keys_of(self, word: re.Match[bytes]) -> Sequence[Key]:
        """`Name(` uses that type's initialisers, and `_name` the storage of a wrapped property."""
        name = word[0].decode(errors="replace")
        if name == "init":
            return [name] if self.text[word.start() - 1 : word.start()] == b"." or self._is_requirement(word) else []
        if name[0].isupper() and _APPLIED.match(self.text, word.end()):
            return [name, "init" if name == "Self" else f"{name}()"]
        return [name, name[1:]] if name[0] == "_" else [name]

    def _is_requirement(self, word: re.Match[bytes]) -> bool:
        node = self.node_at(*word.span())
        return bool(node and isinstance(node.parent, Item) and node.parent.syntax.type == "protocol_declaration")

    def is_type(self, syntax: Syntax) -> bool:
        is_name = bool(syntax.parent and syntax.parent.type in ("attribute", "class_declaration"))
        return (syntax.type.endswith("_type") and syntax.type != "lambda_function_type" and not is_name) or (
            syntax.type == "metatype"
        )

    def is_expression(self, syntax: Syntax) -> bool:
        if syntax.type == "simple_identifier":
            return syntax.field in _VALUE_FIELDS or bool(syntax.parent and syntax.parent.type == "statements")
        is_target = syntax.type == "directly_assignable_expression"
        return syntax.type.endswith(("_expression", "_literal")) and not is_target

    def binds(self, name: Syntax) -> bool:
        holder = (name.parent or name).type
        return name.field in ("name", "bound_identifier") or holder == "type_parameter"

    def is_optional_clause(self, syntax: Syntax, token: str) -> bool:
        if syntax.type == "property_declaration":
            return token == "=" and bool(syntax.get("type_annotation"))
        is_bound = token == ":" and syntax.type in ("type_parameter", "associatedtype_declaration")
        return is_bound or (super().is_optional_clause(syntax, token) and syntax.type != "function_type")

    def arguments_after(self, name: Syntax) -> Syntax | None:
        for holder in (name, *name.ancestors()):
            if holder.end > name.end:
                suffix = holder.get("call_suffix", "constructor_suffix")
                return suffix.get("value_arguments") if suffix and suffix.start >= name.end else None
        return None

    def called_as(self, function: Syntax) -> str:
        owner = function.parent and function.parent.parent
        return self.name_of(owner if function.type == "init_declaration" and owner else function)

    def argument_for(self, parameters: Items, index: int, arguments: Items) -> int | None:
        """Arguments with defaults may be missing, so go by labels."""
        labels = [self.words_in(parameters.span(at))[:1] for at in range(len(parameters.items))]
        given = [self.words_in(item[0].get("value_argument_label")) or ["_"] for item in arguments.items]
        alike = [position for position, label in enumerate(given) if label == labels[index]]
        return next(iter(alike[labels[:index].count(labels[index]) :]), None)
