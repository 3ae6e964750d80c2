"""Resolve the names that one node uses."""

import re
from collections.abc import Iterator

from deice.languages.cpp import names
from deice.languages.cpp.declarations import Decl, Path, is_name, operator_name, read_path
from deice.languages.cpp.names import Scope, Symbol
from deice.languages.cpp.statements import Parts
from deice.languages.cpp.tokens import Range, Tokens
from deice.outline import Key

_STARTS_EXPRESSION = frozenset(["decltype", "requires", "noexcept", "sizeof", "=", "__decltype", "static_assert"])
_LITERAL_SUFFIX = re.compile(r"[\"']\w+$|^[\d.].*(?:_\w+|s|h|min|y|i)$")
_WORD = re.compile(r"[A-Za-z_]\w*")


class Resolver:
    """`meanings` holds what each name token may mean, the innermost first. It is empty where only types could tell."""

    def __init__(self, tokens: Tokens, globals_: Scope) -> None:
        self.parts: dict[Decl, Parts] = {}
        self.meanings: dict[int, list[Symbol]] = {}
        self.paths: dict[Decl, list[Path]] = {}
        self._operators: dict[int, list[Symbol]] = {}  # What each qualified or declared operator means.
        self._tokens = tokens
        self._words = tokens.words
        self._globals = globals_

    def own_ranges(self, node: Decl) -> list[Range]:
        """The tokens of a node outside its children."""
        if not node.children:
            return [(node.first, node.last)]
        first, last = node.children[0], node.children[-1]
        assert isinstance(first, Decl) and isinstance(last, Decl)
        return [(node.first, first.first), (last.last, node.last)]

    def uses(self, node: Decl) -> list[tuple[int, Key]]:
        if node.kind == "directive":
            self._parts_of(node)
            self.paths[node] = []
            words = _WORD.findall(self._words[node.first])
            return [(node.start, prefix + word) for word in words for prefix in (names.ANYWHERE, names.MEMBER)]
        holders: list[Parts] = []
        holder: Decl | None = node
        while holder and not (holder.wrapper and holder is not node):
            holders.append(self._parts_of(holder))
            holder = holder.owner
        found: list[tuple[int, Key]] = []
        self.paths[node] = []
        for first, last in self.own_ranges(node):
            self._scan(node, holders, first, last, found)
        if "virtual" in node.specifiers or (
            node.paren and "override" in self._words[node.paren : node.brace or node.last]
        ):
            found.append((node.name_at, names.MEMBER + node.name))
        node.needs = list(self._needs(node))
        found.sort(key=lambda use: use[0])
        return [(self._tokens.offsets[index], key) for index, key in found]

    def _parts_of(self, node: Decl) -> Parts:
        if node not in self.parts:
            self.parts[node] = parts = Parts(self._tokens, node)
            for decl in parts.decls:
                decl.scope, decl.symbol = node.scope, Symbol(decl.name)
                decl.symbol.decls.append(decl)
        return self.parts[node]

    def _scan(self, node: Decl, holders: list[Parts], first: int, last: int, found: list[tuple[int, Key]]) -> None:
        words, meanings = self._words, self.meanings
        in_expression = node.kind in ("body", "variable", "enum")
        # The compiler may run what is called outside a body, or from a body that it runs.
        is_run = node.kind != "body" or (node.owner and (node.spared_by or node.owner.spared_by))
        unevaluated_until = -1 if is_run else last
        for index in range(first, last):
            word = words[index]
            if word in names.IMPLIED:
                in_expression = in_expression or word == "=" or word == "<=>"
                if in_expression and (word != "(" or words[index - 1] not in _STARTS_EXPRESSION):
                    found += [(index, key) for key in names.IMPLIED[word]]
                if word == "[" and "auto" in words[index - 2 : index]:
                    found += [(index, key) for key in names.BINDING]
            elif index in meanings:
                continue
            elif is_name(word) or word == "operator" or (word == "::" and words[index - 1] not in (">", ")")):
                path = read_path(self._tokens, index)
                if path.names and path.names[0] not in meanings:
                    self.paths[node].append(path)
                    found += self._resolve(node, holders, path, index > unevaluated_until)
            elif word in _STARTS_EXPRESSION:
                in_expression = True
                if word in ("decltype", "sizeof") or (word == "noexcept" and words[index - 1] == "("):
                    unevaluated_until = max(unevaluated_until, self._tokens.closer(index + 1))
            elif word == "for":
                closer = self._tokens.closer(index + 1)
                if words[self._tokens.find(index + 2, closer, ":", "?")] == ":":
                    found += [(index, key) for key in names.RANGE_FOR]
            elif word[0] in "\"'0123456789" and _LITERAL_SUFFIX.search(word):
                found.append((index, 'operator""'))

    def _resolve(self, node: Decl, holders: list[Parts], path: Path, may_run: bool) -> Iterator[tuple[int, Key]]:
        words = self._words
        before = words[path.first - 1 - (words[path.first - 1] in ("template", "~"))]
        scopes: list[Scope] | None = [self._globals] if words[path.first] == "::" else [] if before == "::" else None
        symbols: list[Symbol] = []
        for index in path.names:
            name = words[index]
            is_called = index == path.names[-1] and words[path.last] == "(" and index != node.name_at
            if name == "operator":
                self.meanings[index] = []
                yield index, (name := operator_name(self._tokens, index))
                homes = scopes or ([node.scope] if index == node.name_at and not node.scope.is_class else [])
                self._operators[index] = [symbol for scope in homes for symbol in scope.find(name)]
                yield from ((index, symbol) for symbol in self._operators[index])
                continue
            if scopes is None:
                symbols, keys = self._unqualified(node, holders, index, is_called)
                if before in (".", "->") and index == path.names[-1] and words[index - 1] != "~":
                    keys = [names.MEMBER + name]
                    could_be_return_type = before == "->" and words[path.first - 2] in (")", "const", "noexcept", "}")
                    symbols = symbols if could_be_return_type and node.kind != "body" else []
                    keys += [names.ANYWHERE + name] if could_be_return_type and not symbols else []
            elif scopes:
                symbols = [symbol for scope in scopes for symbol in scope.find(name)]
                keys = [] if symbols else [names.ANYWHERE + name]
                if is_called and any(decl.kind == "using" for symbol in symbols for decl in symbol.decls):
                    keys.append(names.FUNCTION + name)
            else:
                is_alias = any(symbol.kind == "namespace alias" for symbol in symbols)
                symbols, keys = [], [(names.ANYWHERE if is_alias else names.MEMBER) + name]
                if words[index - 2] == ")":  # `decltype(x)::name`, or `if (x) ::name()`.
                    keys.append(names.ANYWHERE + name)
            self.meanings[index] = symbols
            if is_called and may_run and before not in (".", "->"):
                keys.append(names.EVALUATED + name)
            if symbols and words[index + 1] != "<" and symbols[0].kind == "class" and node.kind in ("body", "variable"):
                keys.append(names.GUIDE + name)
            yield from ((index, key) for key in (*symbols, *keys))
            scopes = [symbol.inner for symbol in symbols if symbol.inner]
            scopes = [] if any(scope.is_class for scope in scopes) else scopes

    def _unqualified(
        self, node: Decl, holders: list[Parts], index: int, is_called: bool
    ) -> tuple[list[Symbol], list[str]]:
        name = self._words[index]
        for parts in holders:
            for decl, (first, last) in reversed(parts.locals.get(name, ())):
                is_passed_over = self._words[index + 1] == "::" and decl.kind in ("parameter", "variable")
                if first <= index < last and decl.symbol and not is_passed_over:
                    # `member(member)` in a constructor names both the member and the parameter.
                    return [decl.symbol], [names.MEMBER + name] if node.colon < index < node.brace else []
        if index == node.name_at and node.symbol and node.kind != "using":
            return [node.symbol], []
        symbols: list[Symbol] = []
        keys = [names.FUNCTION + name] if is_called else []
        for scope in (node.inner if node.inner and index > node.brace > 0 else node.scope).outwards():
            here = scope.find(name)
            symbols += here
            is_above = here and here[0].decls and here[0].decls[0].last <= index  # An operator has no `decls`.
            if scope.is_class:
                is_certain = here and scope.definitions == 1 and here[0].kind != "using"
                if is_certain and (node.kind == "body" or is_above):
                    return symbols, []
                if scope.has_bases:
                    keys.append(names.MEMBER + name)
            elif name in scope.names and is_above and self._words[index + 1] != "::":
                break
        if not symbols and self._words[index + 1] == "::":
            keys.append(names.LIBRARY + name)
        if not symbols and any(decl.kind == "using directive" for decl in holders[0].decls):
            keys.append(names.ANYWHERE + name)
        return symbols, keys

    def _needs(self, node: Decl) -> Iterator[Symbol]:
        """The classes without which a specialisation, an overload or a member outside its class is never chosen."""
        if not node.path or (node.owner and not node.owner.wrapper):
            return
        if node.kind == "using":  # Functions are found by their name alone, and this one follows them.
            targets = self._operators.get(node.name_at) or self.meanings.get(node.name_at, [])
            yield from (symbol for symbol in targets[:1] if not symbol.decls or symbol.kind == "function")
        for index in node.path.names[:-1]:
            yield from (symbol for symbol in self.meanings.get(index, ())[:1] if symbol.kind == "class")
        for index in node.path.names:
            if self._words[index + 1] == "<" and self._words[index] != "operator":
                yield from self._deduced_classes(index + 2, self._tokens.closer(index + 1))
        is_overload = node.symbol is None or len(node.symbol.decls) > 1
        if node.kind in ("function", "guide") and is_overload and len(node.path.names) == 1:
            for parameter in node.parameters:
                if parameter.type and not parameter.value:
                    classes = self._deduced_classes(*parameter.type)
                    may_convert = not node.headers and node.symbol
                    yield from (symbol for symbol in classes if not may_convert or symbol.kind == "enum")

    def _deduced_classes(self, index: int, last: int, depth: int = 0) -> Iterator[Symbol]:
        while index < last:
            if not is_name(self._words[index]):
                index = self._tokens.after(index)
                continue
            path = read_path(self._tokens, index)
            index = path.last
            symbols = self.meanings.get(path.names[-1])
            symbol = symbols and (symbols[0].original or symbols[0])
            if symbol and symbol.kind in ("class", "enum") and self._words[index] not in ("(", "{"):
                yield symbol
                if self._words[path.names[-1] + 1] == "<" and depth < 8:
                    yield from self._deduced_classes(path.names[-1] + 2, index - 1, depth + 1)
