"""Read one declaration, without knowing which names are types. What cannot be read is left as an opaque span."""

from typing import TYPE_CHECKING, NamedTuple

from deice.languages.cpp import words as w
from deice.languages.cpp.tokens import Range, Tokens, is_word
from deice.outline import Node

if TYPE_CHECKING:
    from deice.languages.cpp.names import Scope, Symbol


class Path(NamedTuple):
    """A name such as `a::b<c>::d`. `names` holds the token of each part, and `last` is one past the end."""

    first: int
    last: int
    names: list[int]


class Declarator(NamedTuple):
    first: int
    last: int
    name: int


class Decl(Node):
    """A declaration, or a function's body. Fields are token indices, and 0 stands for "has none"."""

    path: Path | None = None
    headers: tuple[int, ...] = ()  # The `<` of each `template <...>`.
    head = 0  # The first token after those.
    specifiers: frozenset[str] = frozenset()
    type: Range | None = None  # The type that stands before the declarators.
    declarators: tuple[Declarator, ...] = ()
    paren = 0  # A function's parameter list.
    colon = 0  # Before base classes or member initialisers.
    brace = 0
    value: Range | None = None  # The initialiser, default argument or aliased type.
    is_conversion = False

    # These are filled in as names are resolved.
    scope: "Scope"
    inner: "Scope | None" = None
    symbol: "Symbol | None" = None
    owner: "Decl | None" = None  # The declaration that holds it.
    parameters: "tuple[Decl, ...]" = ()
    template_parameters: "tuple[Decl, ...]" = ()

    def __init__(self, kind: str, first: int) -> None:
        super().__init__(kind, 0, 0)
        self.first = self.last = first

    @property
    def name_at(self) -> int:
        return self.path.names[-1] if self.path else -1


def is_name(token: str) -> bool:
    return token not in w.KEYWORDS and is_word(token)


def read_path(tokens: Tokens, index: int, in_declaration: bool = False) -> Path:
    """Read a qualified name. In a declaration, `<` after a name always opens template arguments."""
    words, first, names = tokens.words, index, []
    index += words[index] == "::"
    while True:
        index += words[index] in ("template", "~")
        if words[index] == "operator":
            names.append(index)
            index = _after_operator(tokens, index + 1)
        elif is_name(words[index]):
            names.append(index)
            index += 1
        else:
            return Path(first, max(index, first + 1), names)
        if words[index] == "<" and (closer := tokens.closer(index, in_declaration)) > index:
            index = closer + 1
        if words[index] != "::":
            return Path(first, index, names)
        index += 1


def _after_operator(tokens: Tokens, index: int) -> int:
    words = tokens.words
    if words[index] in ("(", "["):
        return index + 2
    index += words[index] == ","
    while words[index] not in ("(", ";", ",", ")", "") and not (words[index] == "<" and words[index - 1] == "<<"):
        index = tokens.after(index)
    return index


def operator_name(tokens: Tokens, index: int) -> str:
    """The name of the operator function whose keyword is at `index`."""
    return "operator" + "".join(tokens.words[index + 1 : _after_operator(tokens, index + 1)]).replace("<>", "")


def skip_attributes(tokens: Tokens, index: int) -> int:
    words = tokens.words
    while True:
        if words[index] in w.ATTRIBUTES and words[index + 1] == "(":
            index = tokens.after(index + 1)
        elif words[index] == "[" and words[index + 1] == "[":
            index = tokens.after(index)
        else:
            return index


def skip_constraint(tokens: Tokens, index: int) -> int:
    """Skip the clause whose `requires` is at `index`."""
    words = tokens.words
    while words[index] in ("requires", "&&", "||"):
        index += 1
        if words[index] == "requires":
            index = tokens.after(index + 1)
            index = tokens.after(index) if words[index - 1] == ")" else index
        elif words[index] == "(":
            index = tokens.after(index)
        else:
            index = read_path(tokens, index, in_declaration=True).last
            if words[index] == "(" and words[index - 1].startswith("__"):  # A built-in trait.
                index = tokens.after(index)
    return index


def read_declaration(tokens: Tokens, first: int, limit: int, is_parameter: bool = False) -> Decl:
    """Read the declaration that starts at `first`. It takes at least one token, and ends by `limit`."""
    decl = Decl("other", first)
    decl.last = min(max(_read(tokens, decl, limit, is_parameter), first + 1), limit)
    decl.start, decl.end = tokens.span(decl.first, decl.last)
    if decl.path and decl.path.names:
        word = tokens.words[decl.name_at]
        decl.name = operator_name(tokens, decl.name_at) if word == "operator" else word
        following = tokens.words[decl.name_at + 1]
        decl.is_conversion = word == "operator" and is_word(following) and following not in w.PREFIX_WORDS
        if decl.headers and word != "operator":
            tokens.templates.add(word)
    else:
        decl.path = None
    return decl


def _read(tokens: Tokens, decl: Decl, limit: int, is_parameter: bool) -> int:
    words, index = tokens.words, decl.first
    if words[index].startswith("#"):
        decl.kind = "directive"
        return index + 1
    if words[index] in w.ACCESS and words[index + 1] == ":":
        decl.kind = "access"
        return index + 2
    index += words[index] == "__extension__"
    while words[index] == "template" and words[index + 1] == "<":
        decl.headers += (index + 1,)
        closer = tokens.closer(index + 1, True)
        for first, last in tokens.items(index + 1) if "template" in words[index + 2 : closer] else ():
            if words[first] == "template":
                tokens.templates.add(words[tokens.find(first, last, "=") - 1])
        index = skip_constraint(tokens, closer + 1)
    decl.head = index
    index += words[index] == "__extension__"
    word = words[index]
    if word == "namespace" or (word == "inline" and words[index + 1] == "namespace"):
        return _read_namespace(tokens, decl, index + 1 + (word == "inline"), limit)
    if word == "extern" and words[index + 1].startswith('"') and words[index + 2] == "{":
        decl.kind, decl.brace = "linkage", index + 2
        return tokens.after(index + 2)
    if word in ("using", "concept"):
        return _read_using(tokens, decl, index, limit)
    if word in w.ASSERTIONS or word == "template" or (word == "extern" and words[index + 1] == "template"):
        decl.kind = "assertion" if word in w.ASSERTIONS else "instantiation"
        return tokens.find(index, limit, ";") + 1
    index = _read_type(tokens, decl, index, limit, is_parameter)
    return _read_declarators(tokens, decl, index, limit)


def _read_namespace(tokens: Tokens, decl: Decl, index: int, limit: int) -> int:
    index = skip_attributes(tokens, index)
    decl.path = read_path(tokens, index) if is_name(tokens.words[index]) else None
    stop = tokens.find(index, limit, "{", "=", ";")
    if tokens.words[stop] == "{":
        decl.kind, decl.brace = "namespace", stop
        return tokens.after(stop)
    decl.kind, decl.value = "namespace alias", (stop + 1, end := tokens.find(stop, limit, ";"))
    return end + 1


def _read_using(tokens: Tokens, decl: Decl, index: int, limit: int) -> int:
    words, end = tokens.words, tokens.find(index, limit, ";")
    equals = skip_attributes(tokens, index + 2)
    if words[index + 1] in ("namespace", "enum"):
        decl.kind, decl.value = "using directive", (index + 2, end)
    elif words[equals] == "=" and words[index + 1] != "operator":
        decl.kind = "alias" if words[index] == "using" else "concept"
        decl.path, decl.value = Path(index + 1, index + 2, [index + 1]), (equals + 1, end)
    else:
        decl.kind, decl.path = "using", read_path(tokens, index + 1 + (words[index + 1] == "typename"), True)
    return end + 1


def _read_type(tokens: Tokens, decl: Decl, index: int, limit: int, is_parameter: bool) -> int:
    """Read the specifiers and the type, up to the first declarator."""
    words, specifiers = tokens.words, set()
    while (index := skip_attributes(tokens, index)) < limit:
        word, start = words[index], index
        if word in w.SPECIFIERS or word in w.QUALIFIERS or word.startswith('"'):
            specifiers.add(word)
            index = tokens.after(index + 1) if word == "explicit" and words[index + 1] == "(" else index + 1
            continue
        if word in w.BUILTIN_TYPES:
            index += 1
        elif word in w.TYPE_OPERATORS:
            index = tokens.after(index + 1)
            index = read_path(tokens, index, True).last if words[index] == "::" else index
        elif decl.type:
            break
        elif word in w.CLASS_KEYS or word == "enum":
            index = _read_class(tokens, decl, index, limit)
        elif word == "typename":
            index = read_path(tokens, index + 1, True).last
        elif is_name(word) or word == "::":
            path = read_path(tokens, index, True)
            is_called = words[path.last] == "(" and words[path.last + 1] not in ("*", "&", "&&")
            is_called = is_called and words[path.last + 2 : path.last + 4] != [")", "("]  # As in `T (max)()`.
            is_declared = words[path.last] in ("=", ",", "[") and words[path.last + 1] != "["
            if not is_parameter and (is_called or is_declared):
                break  # A constructor, or a name without a type.
            if words[path.last] == ";" and "friend" not in specifiers:
                break
            index = path.last
        else:
            break
        decl.type = (decl.type[0] if decl.type else start, index)
    decl.specifiers = frozenset(specifiers)
    return index


def _read_class(tokens: Tokens, decl: Decl, index: int, limit: int) -> int:
    words, kind = tokens.words, "enum" if tokens.words[index] == "enum" else "class"
    index = skip_attributes(tokens, index + 1 + (kind == "enum" and words[index + 1] in w.CLASS_KEYS))
    path = None
    if is_name(words[index]) or words[index] == "::":
        path = read_path(tokens, index, True)
        index = path.last + (words[path.last] in ("final", "__final"))
        if decl.headers and path.names:
            tokens.templates.add(words[path.names[-1]])
    if words[index] not in (":", "{", ";") or index >= limit:
        return index  # Only a mention, as in `struct point *p`.
    decl.kind, decl.path = kind, path
    if words[index] == ":":
        decl.colon = index
        while words[index] not in ("{", ";", "") and index < limit:
            index = read_path(tokens, index, True).last if is_name(words[index]) else tokens.after(index)
    if words[index] == "{":
        decl.brace = index
        index = tokens.after(index)
    return index


def _read_declarators(tokens: Tokens, decl: Decl, index: int, limit: int) -> int:
    words, first, path, has_suffix = tokens.words, index, None, False
    while (index := skip_attributes(tokens, index)) < limit and (word := words[index]) != ";":
        is_first = not decl.declarators
        if word == ",":
            _add_declarator(tokens, decl, first, index, path)
            first, path, has_suffix, index = index + 1, None, False, index + 1
        elif word == "=":
            end = tokens.find(index, limit, ",", ";")
            decl.value = (index + 1, end) if is_first else decl.value
            index = end
        elif word == "requires":
            index = skip_constraint(tokens, index)
        elif decl.paren and word in ("{", ":", "try"):
            _add_declarator(tokens, decl, first, index, path)
            return _read_body(tokens, decl, index, limit)
        elif word == "(" and not has_suffix:
            has_suffix = True
            if path is None:
                path = _nested_name(tokens, index)
                if path and words[path.last] == "(":
                    decl.paren = path.last
                has_suffix = path is None or words[index + 1] in w.POINTERS or words[path.first - 1] == "*"
            elif is_first and _holds_parameters(tokens, index):
                decl.paren = index
            index = tokens.after(index)
        elif is_name(word) or word in ("::", "~", "operator"):
            found = read_path(tokens, index, in_declaration=words[index - 1] != ":")
            if not has_suffix and words[found.last - 1] != "::":
                path = found
            index = found.last
        else:
            has_suffix = has_suffix or word in ("[", ":", "{")
            index = tokens.after(index)
    _add_declarator(tokens, decl, first, min(index, limit), path)
    return index + 1


def _nested_name(tokens: Tokens, opener: int) -> Path | None:
    """The name in a declarator such as `(*name)`."""
    index, last = opener + 1, tokens.closer(opener)
    while index < last:
        if is_name(tokens.words[index]):
            path = read_path(tokens, index)
            if tokens.words[path.last - 1] != "::":
                return path
            index = path.last
        else:
            index += 1
    return None


def _holds_parameters(tokens: Tokens, opener: int) -> bool:
    """Tell `f(int)` from `x(1)`."""
    word = tokens.words[opener + 1]
    return word in (")", "...", "::", "[") or (is_word(word) and word not in ("this", "true", "false", "nullptr"))


def _add_declarator(tokens: Tokens, decl: Decl, first: int, last: int, path: Path | None) -> None:
    if not path or not path.names:
        return
    decl.declarators += (Declarator(first, last, path.names[-1]),)
    if decl.kind == "other":
        decl.kind = "alias" if "typedef" in decl.specifiers else "function" if decl.paren else "variable"
        decl.path = path


def _read_body(tokens: Tokens, decl: Decl, index: int, limit: int) -> int:
    words = tokens.words
    index += words[index] == "try"
    if words[index] == ":":
        decl.colon = index
        while index < limit and words[index] != ";" and not (words[index] == "{" and words[index - 1] in ")}..."):
            index = tokens.after(index)
    if words[index] != "{":
        return index + 1
    decl.brace = index
    index = tokens.after(index)
    while words[index] == "catch":
        index = tokens.after(tokens.after(index + 1))
    return index
