"""The outline of C and C++: declarations and bodies as nodes, with each name resolved by scope."""

import re
from collections.abc import Iterator
from functools import cached_property

from deice.languages.cpp import names
from deice.languages.cpp.declarations import Decl, is_name, read_declaration, read_path
from deice.languages.cpp.names import Scope, Symbol
from deice.languages.cpp.statements import DEEPEST, Parts
from deice.languages.cpp.tokens import Range, Tokens
from deice.languages.cpp.uses import Resolver
from deice.outline import Key, Node, Outline, Source, Span

SHORT_BODY = 6
HEADER_BYTES = 100_000
_BOILERPLATE = re.compile(r"#\s*pragma\s+(?:GCC|clang)\s+(?:diagnostic|visibility|system_header)")
_INCLUDE = re.compile(r"#\s*include\s*<(\w+)([/>])")
_DEFINE = re.compile(r"#\s*define\s+(\w+)")
_ON_DEVICE = frozenset(["__device__", "device"])  # The second is how nvcc preprocesses the first.
_NOT_EXPORTED = frozenset(["static", "inline", "__inline", "__inline__", "constexpr", "consteval", "typedef"])


class CppOutline(Outline):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.tokens = self.read_tokens(source)
        self.words = self.tokens.words
        self.globals = Scope(None)
        self.libraries: list[Decl] = []  # The includes of the form `<library/header>`.
        self.resolver = Resolver(self.tokens, self.globals)
        for first, last in self.tokens.files:
            self._read_members(first, last, None, self.globals, 0)

    def read_tokens(self, source: Source) -> Tokens:
        """A dialect may swap its own keywords here for ones that play the same part."""
        return Tokens(source)

    def find_uses(self, node: Node) -> list[tuple[int, Key]]:
        assert isinstance(node, Decl)
        return self.resolver.uses(node)

    def locals_of(self, node: Node) -> Iterator[tuple[Key, Span]]:
        assert isinstance(node, Decl)
        for decl in self.parts(node).decls if node.kind == "body" else ():
            is_loop_variable = self.words[decl.last] == ":"
            last = self.tokens.find(decl.last, node.last, ")") if is_loop_variable else decl.last
            yield decl.symbol, self.tokens.span(decl.first, last)

    def must_be_defined(self, key: Key) -> bool:
        return isinstance(key, Symbol)

    def parts(self, node: Decl) -> Parts:
        self.open(node)
        return self.resolver.parts[node]

    def _read_members(self, index: int, last: int, parent: Decl | None, scope: Scope, depth: int) -> None:
        while index < last:
            decl = read_declaration(self.tokens, index, last)
            index = decl.last
            decl.owner, decl.scope = parent, scope
            self._declare(decl)
            self.add(decl, parent)
            if decl.kind == "function" and decl.brace:
                self._add_body(decl)
            elif decl.inner and decl.brace and decl.kind != "enum" and depth < DEEPEST:
                self._read_members(decl.brace + 1, self.tokens.closer(decl.brace), decl, decl.inner, depth + 1)
                if decl.kind == "class":
                    self._attach_fields(decl)

    def _attach_fields(self, holder: Decl) -> None:
        """An aggregate is initialised by position, and the compiler checks the fields of a few library classes."""
        is_plain = not any(member.kind == "function" and member.name == holder.name for member in holder.children)
        for member in holder.children if is_plain or holder.name in names.KNOWN_TO_COMPILERS else ():
            if isinstance(member, Decl) and member.declarators and member.kind in ("variable", "class"):
                member.attached |= "static" not in member.specifiers

    def _add_body(self, function: Decl) -> None:
        body = Decl("body", function.declarators[-1].last if function.declarators else function.brace)
        body.last, body.colon, body.brace = function.last, function.colon, function.brace
        body.start, body.end = self.tokens.span(body.first, body.last)
        body.owner, body.scope, body.name = function, function.scope, function.name
        body.attached, body.droppable = True, False
        self.add(body, function)
        head = self.words[function.head : body.first]
        if "auto" in head[: function.name_at - function.head] and "->" not in head:
            return  # Its callers need the body to know the type.
        is_constant = not function.specifiers.isdisjoint(("constexpr", "consteval"))
        if is_constant and body.last - body.brace <= SHORT_BODY:
            return  # It costs little, and the compiler may have to run it.
        if "friend" in function.specifiers and (function.headers or self.words[function.head] == "["):
            return  # A friend may have attributes and default template arguments only where it is defined.
        if not _ON_DEVICE.isdisjoint(
            head[: function.name_at - function.head]
        ):  # ptxas refuses a call of a function that has no body.
            stubbed, stub = body, b" {}"
        elif function.path and len(function.path.names) > 1:  # A member cannot be declared again outside its class.
            stubbed, stub = (body, b" {}") if function.entry else (function, b"")
        else:
            stubbed, stub = body, b";"
        stubbed.stub, stubbed.risky_stub = stub, is_constant
        stubbed.spared_by = names.EVALUATED + function.name if is_constant else None

    def _declare(self, decl: Decl) -> None:
        """Enter a declaration into its scope, and say what keeps it alive."""
        if decl.kind in ("namespace", "linkage"):
            self._declare_namespace(decl)
        elif decl.kind == "directive":
            self._declare_directive(decl)
        elif decl.kind == "using directive":
            decl.attached = True
            if decl.value and (used := self._scope_named(read_path(self.tokens, decl.value[0]).names, decl.scope)):
                decl.scope.usings.append(used)
        elif decl.kind == "instantiation":
            decl.entry = self.words[decl.head] == "template"
        elif decl.kind != "assertion":
            self._declare_named(decl)

    def _declare_directive(self, decl: Decl) -> None:
        text = self.words[decl.first]
        decl.attached = not _BOILERPLATE.match(text)
        if macro := _DEFINE.match(text):
            decl.name = macro[1]
            decl.defines = self._enter(decl, self.globals, macro[1])
        elif (library := _INCLUDE.match(text)) and library[1] in self._qualified_names:
            # `<cub/...>` goes with the last `cub::`, and `<vector>` with the last `::vector`.
            decl.defines = [(names.LIBRARY if library[2] == "/" else names.MEMBER) + library[1]]
            decl.attached, decl.unseen_bytes = False, HEADER_BYTES
            self.libraries += [decl] if library[2] == "/" else []

    @cached_property
    def _qualified_names(self) -> set[str]:
        words = self.words
        return {words[index + side] for index, word in enumerate(words) if word == "::" for side in (-1, 1)}

    def _declare_namespace(self, decl: Decl) -> None:
        decl.inner = decl.scope
        decl.wrapper = decl.owner is None or decl.owner.wrapper
        decl.attached = not decl.wrapper
        for index in decl.path.names if decl.path else ():
            decl.symbol = symbol = decl.inner.declare(self.words[index])
            if symbol.inner is None:  # Only the first block of a namespace is needed to name it.
                own = Scope(decl.inner, prefix=f"{decl.inner.prefix}{symbol.name}::")
                symbol.inner = decl.inner if self.words[decl.head] == "inline" else own
                decl.defines = (*decl.defines, symbol)
            symbol.decls.append(decl)
            decl.inner = symbol.inner

    def _scope_named(self, indices: list[int], scope: Scope) -> Scope | None:
        found: Scope | None = None
        for position, index in enumerate(indices):
            scopes = scope.outwards() if position == 0 else [found] if found else []
            symbols = (symbol for outer in scopes for symbol in outer.find(self.words[index]))
            found = next((symbol.inner for symbol in symbols if symbol.inner), None)
        return found

    def _enter(self, decl: Decl, scope: Scope, name: str) -> list[Key]:
        if decl.path and self.words[decl.name_at] == "operator":
            return ['operator""' if name.startswith('operator"') else name, scope.declare(name)]
        symbol = scope.declare(name)
        symbol.decls.append(decl)
        decl.symbol = decl.symbol or symbol
        if scope.is_class:
            return [symbol, names.MEMBER + name]
        return [symbol, names.ANYWHERE + name, *([names.FUNCTION + name] if decl.kind in ("function", "using") else [])]

    def _declare_named(self, decl: Decl) -> None:
        words, home, owner, keys = self.words, decl.scope, decl.owner, list[Key]()
        in_class = home.is_class
        if "friend" in decl.specifiers and decl.kind != "function" and (friends := self._befriended(decl)):
            decl.kind, decl.path, decl.defines = "friend", None, friends
            return
        if "friend" in decl.specifiers:
            home = next(scope for scope in home.outwards() if not scope.is_class)
        if decl.path and len(decl.path.names) > 1 and decl.kind != "using":
            home = self._scope_named(decl.path.names[:-1], decl.scope) or home
            decl.scope = decl.scope if in_class else home
        if decl.kind == "function" and self._is_special(decl, home):
            decl.attached = in_class
            decl.defines = () if in_class else self._class_symbols(decl)
            decl.entry = not in_class and self._is_exported(decl)
            return
        if decl.kind == "function" and not decl.type and not in_class and "->" in words[decl.paren : decl.last]:
            decl.kind, decl.defines = "guide", [names.GUIDE + decl.name]
            return
        if decl.kind == "using" and decl.path and len({words[i] for i in decl.path.names[-2:]}) == 1 and in_class:
            decl.attached = True  # Inherited constructors.
            return
        if decl.path:
            keys += self._enter(decl, home, decl.name)
        for declarator in decl.declarators:
            if declarator.name != decl.name_at:
                keys += self._enter(decl, home, words[declarator.name])
        if decl.kind in ("class", "enum"):
            keys += self._declare_type(decl, home)
        elif decl.kind == "namespace alias" and decl.symbol and decl.value:
            decl.symbol.inner = self._scope_named(read_path(self.tokens, decl.value[0]).names, home)
        elif decl.kind == "using" and decl.symbol and decl.path and not in_class:
            source = self._scope_named(decl.path.names[:-1], home)
            decl.symbol.original = source.names.get(decl.name) if source else None
        decl.defines = keys
        is_empty = words[decl.first] == ";"
        decl.attached = not keys and not is_empty and decl.kind != "enum"
        decl.entry = (owner is None or owner.wrapper) and self._is_exported(decl)

    def _befriended(self, decl: Decl) -> list[Symbol]:
        """The class that a friend declaration names, if it is declared already."""
        first = decl.type[0] if decl.type else decl.first
        path = decl.path or read_path(self.tokens, first + (self.words[first] == "typename"))
        if not path.names:
            return []
        *qualifiers, name = path.names
        scopes = filter(None, [self._scope_named(qualifiers, decl.scope)]) if qualifiers else decl.scope.outwards()
        symbols = [symbol for scope in scopes for symbol in scope.find(self.words[name])]
        return symbols if all(symbol.kind == "class" for symbol in symbols) else []

    def _is_special(self, function: Decl, home: Scope) -> bool:
        """Constructors, destructors and conversions are used without being named."""
        if function.is_conversion or self.words[function.name_at - 1] == "~":
            return True
        return home.is_class and not function.type and is_name(function.name) and "friend" not in function.specifiers

    def _class_symbols(self, member: Decl) -> list[Symbol]:
        assert member.path
        name = self.words[member.path.names[-2:][0]]
        return member.scope.parent.find(name) if member.scope.parent else []

    def _is_exported(self, decl: Decl) -> bool:
        declarations = [decl, *(decl.symbol.decls[:8] if decl.symbol else ())]
        if decl.headers or "inline" in {word for twin in declarations for word in twin.specifiers}:
            return False
        if not decl.specifiers.isdisjoint(_NOT_EXPORTED):
            return False
        return decl.kind == "function" and bool(decl.brace)

    def _declare_type(self, decl: Decl, home: Scope) -> list[Key]:
        symbol = decl.symbol if decl.path else None
        decl.inner = (symbol and symbol.inner) or Scope(home, is_class=True)
        if symbol:
            symbol.inner = decl.inner
        if not decl.brace:
            return []
        decl.inner.definitions += 1
        decl.inner.has_bases |= bool(decl.colon)
        if decl.kind == "class":
            if not decl.path and not decl.declarators:
                decl.inner = home  # An anonymous union's members belong to the scope around it.
            return []
        keys: list[Key] = []
        own_symbol = decl.symbol
        is_scoped = self.words[(decl.type or (0, 0))[0] + 1] in ("class", "struct")
        for first, _ in self.enumerators(decl):
            keys += self._enter(decl, decl.inner if is_scoped else home, self.words[first])
            keys.append(names.MEMBER + self.words[first])
        decl.symbol = own_symbol
        return [] if is_scoped else keys

    def enumerators(self, enum: Decl) -> Iterator[Range]:
        return (item for item in self.tokens.items(enum.brace) if is_name(self.words[item[0]]))
