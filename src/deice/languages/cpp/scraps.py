"""The last resort: remove a few tokens in a row wherever a grammar for C++ finds nothing wrong with the result."""

import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from deice.languages.cpp.declarations import Decl
from deice.languages.cpp.index import CppIndex
from deice.outline import Edit, Patch

if TYPE_CHECKING:
    import tree_sitter

_PRAGMA = re.compile(r"#\s*pragma\s+\w+")
_CLAUSE = re.compile(r"[ \t]+\w+(?:[ \t]*\((?:[^()]|\([^()]*\))*+\))?")
WIDEST = 4
LONGEST_CHECKED = 2000


@functools.cache
def _parser() -> "tree_sitter.Parser":
    import tree_sitter
    import tree_sitter_cpp

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_cpp.language()))


def _is_well_formed(text: bytes) -> bool:
    return not _parser().parse(text).root_node.has_error


def _units(outline: CppIndex) -> Iterator[Decl]:
    """The declarations at namespace level."""
    for node in outline.nodes:
        if isinstance(node, Decl) and not node.wrapper and (node.parent is None or node.parent.wrapper):
            yield node


def drop_tokens(outline: CppIndex) -> Iterator[Edit]:
    """A bracket counts as one token with all that it holds. Where the grammar is lost already, all is tried."""
    tokens, text = outline.tokens, outline.text
    needed = {index for index, decl in outline.declared.items() if outline.mentions(decl) and not decl.attached}
    for unit in _units(outline):
        is_checked = unit.end - unit.start < LONGEST_CHECKED and _is_well_formed(text[unit.start : unit.end])
        for first in range(unit.first, unit.last):
            last = first
            for width in range(1, WIDEST + 1 if is_checked else 3):
                if last >= unit.last or last in needed or outline.words[last] in (")", "]", "}"):
                    break
                last = tokens.after(last)
                start, end = tokens.span(first, last)
                if not is_checked or _is_well_formed(text[unit.start : start] + b" " + text[end : unit.end]):
                    yield Edit(tokens.put(first, last), variant=str(min(width, 2)))


def drop_clause(outline: CppIndex) -> Iterator[Edit]:
    """Remove a word of a pragma, with its arguments."""
    for index, word in enumerate(outline.words):
        if pragma := _PRAGMA.match(word):
            start = outline.tokens.offsets[index + 1] - len(word)
            for clause in _CLAUSE.finditer(word, pragma.end()):
                yield Edit(Patch(start + clause.start(), start + clause.end()))


def drop_type(outline: CppIndex) -> Iterator[Edit]:
    """Old C takes a declaration without a type, and a call without a declaration, to mean `int`."""
    if all(name.endswith((".c", ".i", ".h")) for name in outline.source.files):
        for decl in outline.decls("function", "variable", "parameter"):
            if decl.type and outline.words[decl.type[1] - 1] != "}":
                yield Edit(outline.tokens.put(*decl.type))
