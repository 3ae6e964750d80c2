"""tree-sitter's trees as plain objects, with offsets into the text of all files."""

import functools
import importlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from deice.outline import Patch, Piece, Span

MOST_DEPTH = 150  # Deeper syntax stays one leaf, so that no walk runs out of stack.


class Syntax:
    __slots__ = ("children", "end", "field", "is_named", "parent", "start", "type")

    def __init__(self, node: Any, field: str | None, offset: int, parent: "Syntax | None") -> None:
        self.type: str = node.type
        self.is_named: bool = node.is_named
        self.start: int = node.start_byte + offset
        self.end: int = node.end_byte + offset
        self.field = field
        self.parent = parent
        self.children: list[Syntax] = []

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def inside(self) -> Span:
        """What its brackets hold."""
        return Span(self.start + 1, self.end - 1)

    def get(self, *kinds: str) -> "Syntax | None":
        """The first child that has one of these types or fields."""
        return next((child for child in self.children if child.type in kinds or child.field in kinds), None)

    def each(self, *types: str) -> list["Syntax"]:
        return [child for child in self.children if child.type in types]

    def after(self, kind: str) -> "Syntax | None":
        """The child that follows the first of this type."""
        return next((b for a, b in zip(self.children, self.children[1:], strict=False) if a.type == kind), None)

    def walk(self) -> Iterator["Syntax"]:
        pending = [self]
        while pending:
            yield (syntax := pending.pop())
            pending += reversed(syntax.children)

    def ancestors(self) -> Iterator["Syntax"]:
        syntax = self.parent
        while syntax:
            yield syntax
            syntax = syntax.parent

    def holds(self, other: "Syntax") -> bool:
        return self.start <= other.start and other.end <= self.end

    def becomes(self, *pieces: Piece) -> Patch:
        return Patch(self.start, self.end, pieces)


@dataclass(frozen=True)
class Items:
    """A list with separators. `whole` is what goes with its only item, such as the brackets of `<T>`."""

    items: list[list[Syntax]]
    whole: Span | None = None

    @classmethod
    def among(cls, children: list[Syntax], separators: Collection[str], whole: Span | None = None) -> "Items":
        runs = groupby(children, key=lambda child: child.type in separators)
        return cls([list(run) for is_separator, run in runs if not is_separator], whole)

    def span(self, index: int) -> Span:
        return Span(self.items[index][0].start, self.items[index][-1].end)

    def removal(self, index: int) -> Patch:
        start, end = self.span(index)
        if index + 1 < len(self.items):
            return Patch(start, self.span(index + 1).start)
        return Patch(self.span(index - 1).end, end) if index else Patch(*(self.whole or (start, end)))


@functools.cache
def _parser(grammar: str) -> Any:
    import tree_sitter

    return tree_sitter.Parser(tree_sitter.Language(importlib.import_module(grammar).language()))


def count_faults(grammar: str, text: bytes) -> int:
    faulty = [node for node in [_parser(grammar).parse(text).root_node] if node.has_error]
    for node in faulty:
        faulty += [child for child in node.children if child.has_error]
    return sum(node.is_error or not any(child.has_error for child in node.children) for node in faulty)


def parse(grammar: str, text: bytes, offset: int = 0) -> Syntax:
    """`grammar` names a grammar's wheel. Tokens that the parser made up to recover are left out."""
    cursor = _parser(grammar).parse(text).walk()
    root = current = Syntax(cursor.node, None, offset, None)
    depth = 0
    while True:
        if depth < MOST_DEPTH and cursor.goto_first_child():
            parent, depth = current, depth + 1
        else:
            while not cursor.goto_next_sibling():
                if not cursor.goto_parent():
                    return root
                current, depth = current.parent or root, depth - 1
            parent = current.parent or root
        current = Syntax(cursor.node, cursor.field_name, offset, parent)
        if current.start < current.end:
            parent.children.append(current)
