"""Replace an expression by an operand, a constant or a fresh variable."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from deice.languages.cpp import words as w
from deice.languages.cpp.declarations import Decl, is_name, read_path
from deice.languages.cpp.index import TYPE_KINDS, CppIndex
from deice.languages.cpp.statements import starts_operand
from deice.languages.cpp.tokens import Range
from deice.outline import Edit

MOST_TOKENS = 20_000  # A longer expression, such as an embedded file, goes whole or not at all.
_LEVELS = (
    ",",
    "= += -= *= /= %= &= |= ^= <<= ?",
    "||",
    "&&",
    "|",
    "^",
    "&",
    "== !=",
    "< <= > <=>",
    "<<",
    "+ -",
    "* / %",
)
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
_ASSIGNMENT = _PRECEDENCE["="]
_PREFIXES = w.PREFIX_WORDS | {"!", "~", "-", "+", "*", "&", "++", "--", "__extension__"}
MOST_EXPRESSIONS = 3000
LONG_LIST = 6


class Expression(NamedTuple):
    first: int
    last: int
    operands: list[Range]  # What may stand in its place.
    opener: int = 0  # The bracket of its arguments or elements.
    is_value: bool = True  # Not a callee, an object or the target of an assignment.


def _split_binary(outline: CppIndex, first: int, last: int) -> list[Range]:
    """The operands of the operators that bind least tightly."""
    words, tokens = outline.words, outline.tokens
    found: list[tuple[int, int]] = []
    after_cast = False
    for index in tokens.walk(first, last):
        word = words[index]
        is_binary = (
            index > first
            and not after_cast
            and (not starts_operand(words, index) or words[index - 1] in ("++", "--", ">"))
        )
        if word in _PRECEDENCE and is_binary and tokens.closer(index) == index and words[index - 1] != "operator":
            found.append((_PRECEDENCE[word], index))
        after_cast = word == "(" and _is_type(outline, index + 1) and starts_operand(words, index)
    if not found:
        return []
    level = min(found)[0]
    cuts = [index for precedence, index in found if precedence == level]
    if level == _ASSIGNMENT:
        cuts = [cuts[0], tokens.find(cuts[0], last, ":")] if words[cuts[0]] == "?" else cuts[:1]
    elif len(cuts) > 1:
        cuts = [index for index in cuts if words[index - 1] != ">"]
        cuts = cuts[len(cuts) // 2 :][:1]
    starts = [first, *(index + 1 + (words[index] == ">" and words[index + 1] in (">", "=")) for index in cuts)]
    return list(zip(starts, [*cuts, last], strict=True))


def _is_type(outline: CppIndex, index: int) -> bool:
    word = outline.words[index]
    if word in w.BUILTIN_TYPES or word in w.QUALIFIERS or word in w.CLASS_KEYS or word == "typename":
        return outline.words[index + 1] not in ("(", "{")
    path = outline.path_at.get(index)
    symbol = path and outline.meaning(path.names[-1])
    return bool(path and symbol and symbol.kind in TYPE_KINDS and outline.words[path.last] not in ("(", "{"))


def _read(outline: CppIndex, first: int, last: int, is_value: bool) -> tuple[Expression, list[tuple[Range, bool]]]:
    """One expression, and the expressions directly within it."""
    words, tokens = outline.words, outline.tokens
    if last - first > MOST_TOKENS:
        return Expression(first, last, [], 0, is_value), []
    launch = tokens.find(first, last, "<<<")
    if launch < (opener := tokens.launch_end(launch)) < last:
        parts = [*tokens.split(launch + 1, opener - 3), *tokens.items(opener)]
        return Expression(first, last, [], opener, is_value), [(part, True) for part in parts]
    if operands := _split_binary(outline, first, last):
        is_assignment = _PRECEDENCE.get(words[operands[0][1]]) == _ASSIGNMENT and words[operands[0][1]] != "?"
        inner = [(operand, not (is_assignment and operand is operands[0])) for operand in operands]
        return Expression(first, last, operands, 0, is_value), inner
    if words[first] in _PREFIXES or (
        words[first] == "(" and _is_type(outline, first + 1) and tokens.after(first) < last
    ):
        operand = (tokens.after(first), last)
        return Expression(first, last, [operand], 0, is_value), [(operand, words[first] not in ("*", "&", "++", "--"))]
    final = first
    for index in tokens.walk(first, last):
        if words[index] in ("(", "[", "{", ".", "->", "++", "--"):
            final = index
    is_lambda = words[first] in ("[", "requires") and words[final] == "{"
    is_block = words[final] == "(" and words[final + 1] == "{" and words[last - 3] in (";", "}")
    if is_lambda or is_block or (final == first and words[first] not in ("(", "{")):
        return Expression(first, last, [], 0, is_value), []
    items = tokens.items(final) if words[final] in ("(", "[", "{") else []
    if final == first and words[first] == "(":
        return Expression(first, last, [(first + 1, last - 1)], 0, is_value), [((first + 1, last - 1), is_value)]
    head = [(first, final)] if final > first else []
    is_named = (
        head
        and (is_name(words[first]) or "_cast" in words[first])
        and (read_path(tokens, first).last == final or ("_cast" in words[first] and tokens.after(first + 1) == final))
    )
    operands = [] if is_named and words[final] in ("(", "{") else head
    if words[final] in (".", "->"):
        operands = [*operands, (final + 1, last)]
    elif words[final] == "(" and words[final - 2] in (".", "->") and final - 2 > first:
        operands = [(first, final - 2)]
    opener = final if words[final] in ("(", "{") and "_cast" not in words[first] else 0
    inner = [*((part, False) for part in head if not is_named), *((item, True) for item in items)]
    return Expression(first, last, [*operands, *items[:LONG_LIST]], opener, is_value), inner


def expressions(outline: CppIndex) -> Iterator[Expression]:
    """The expressions in focus, the outermost first, up to a bound."""
    pending = [(text, True) for _, parts in outline.focused() for text in parts.expressions]
    for _, path in outline.paths():
        arguments = (argument for index in path.names for argument in outline.arguments(index))
        pending += [(argument, True) for argument in arguments if _is_value_argument(outline, *argument)]
    for node, _ in outline.focused():
        for first, last in outline.resolver.own_ranges(node) if node.kind != "body" else ():
            openers = (index + 1 for index in range(first, last) if outline.words[index] in ("decltype", "noexcept"))
            pending += [
                (item, True)
                for opener in openers
                if outline.words[opener] == "("
                for item in outline.tokens.items(opener)
            ]
    for count, ((first, last), is_value) in enumerate(pending):
        if first < last and count < MOST_EXPRESSIONS:
            expression, inner = _read(outline, first, last, is_value)
            pending += inner
            yield expression


def _is_value_argument(outline: CppIndex, first: int, last: int) -> bool:
    return (
        not _is_type(outline, first)
        and outline.words[first] not in w.TYPE_OPERATORS
        and outline.words[last - 1] != "..."
    )


def hoist_operand(outline: CppIndex) -> Iterator[Edit]:
    for first, last, operands, opener, _ in outline.for_focus(expressions):
        for start, end in operands:
            if start < end:
                patches = [outline.tokens.put(*cut) for cut in ((first, start), (end, last)) if cut[0] < cut[1]]
                is_wrapped = (start, end) == (first + 1, last - 1)
                yield Edit(*patches, variant="brackets" if is_wrapped else "argument" if 0 < opener < start else "")


def construct_directly(outline: CppIndex) -> Iterator[Edit]:
    """Replace a call such as `make<T>(x)` by `T()`."""
    for first, last, _, opener, _ in outline.for_focus(expressions):
        if opener and (path := outline.path_at.get(first)) and path.last == opener:
            for argument in outline.arguments(path.names[-1])[:1]:
                yield Edit(outline.tokens.put(first, last, outline.tokens.span(*argument), b"()"))


def make_constant(outline: CppIndex) -> Iterator[Edit]:
    tokens, words = outline.tokens, outline.words
    for first, last, _, _, is_value in outline.for_focus(expressions):
        is_statement = words[first - 1] in (";", "{", "}") and words[last] == ";"
        is_literal = last - first == 1 and not is_name(words[first])
        if is_value and not is_statement and not is_literal and words[first] != "{":
            yield Edit(tokens.put(first, last, b" 0"), variant="0" if last - first > 1 else "name")
            if (
                words[first - 1] in ("<", "=")
                or words[last] in (">", "?")
                or words[first - 2] in ("if", "while", "constexpr")
            ):
                yield Edit(tokens.put(first, last, b" 1"), variant="1")
            if last - first > 2 and words[first - 1] in ("return", "co_return", "co_yield", ",", "(", "="):
                yield Edit(tokens.put(first, last, b" {}"), variant="{}")


def make_variable(outline: CppIndex) -> Iterator[Edit]:
    """Replace an expression by a new global, whose value an optimiser cannot know."""
    tokens, words = outline.tokens, outline.words
    taken = set(words)
    fresh = (f"n{number}" for number in itertools.count(1) if f"n{number}" not in taken)
    for first, last, _, opener, is_value in outline.for_focus(expressions):
        node = outline.node_at(*tokens.span(first, last))
        is_statement = words[last] == ";" and words[first - 1] not in ("=", "return")
        if (
            is_value
            and isinstance(node, Decl)
            and node.kind == "body"
            and not is_statement
            and (last - first > 4 or opener)
        ):
            name, top = next(fresh).encode(), outline.outermost(node).first
            yield Edit(tokens.put(first, last, b" " + name), tokens.put(top, top, b"\nint " + name + b";"))


def drop_argument(outline: CppIndex) -> Iterator[Edit]:
    """Remove an argument or an element, or all of them."""
    tokens = outline.tokens
    for expression in outline.for_focus(expressions):
        if expression.opener and (items := tokens.items(expression.opener)):
            variant = "element" if outline.words[expression.opener] == "{" else "argument"
            if len(items) > 1:
                yield Edit(tokens.put(items[0][0], items[-1][1]), variant=f"all {variant}s")
            yield from (Edit(tokens.cut_item(items, index), variant=variant) for index in range(len(items)))
