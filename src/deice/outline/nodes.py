"""The tree of spans, each with the names that it defines and uses."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property

from deice.outline.edits import Span
from deice.outline.source import Source

Key = Hashable
"""A name, made as exact as the language can make it."""


class Node:
    """A span that is kept or dropped whole. It lives while its parent does and one of its names is used."""

    name = ""  # As a diagnostic would quote it.
    defines: Sequence[Key] = ()
    needs: Sequence[Key] = ()  # It lives only if all of these are used too: the classes in an overload's signature.
    attached = False  # It lives whenever its parent does.
    entry = False  # It lives though nothing uses it, as an exported function does.
    wrapper = False  # It lives when a child does, as a namespace does. Only wrappers may hold one.
    droppable = True
    stub: bytes | None = None  # What stands in for it when it is a body that the failure does not need.
    spared_by: Key = None  # A name whose use rules out the stub.
    unseen_bytes = 0  # A guess at the text that it brings in, as an `#include` does.
    risky_stub = False  # The program may not compile with the stub.

    def __init__(self, kind: str, start: int, end: int) -> None:
        self.kind = kind
        self.start = start
        self.end = end
        self.parent: Node | None = None
        self.children: list[Node] = []
        self.uses: list[tuple[int, Key]] | None = None  # By offset, children aside. None until `Outline.open`.
        self.distinct_uses: tuple[Key, ...] | None = None

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent


class Outline:
    """The nodes of one source. A language subclasses it, and adds nodes in the order of the text."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.nodes: list[Node] = []
        self.top: list[Node] = []
        self.definers: dict[Key, list[Node]] = defaultdict(list)
        self.focus: Sequence[Node] = self.nodes  # In a large file, the nodes that are worth fine edits.

    def add(self, node: Node, parent: Node | None = None) -> None:
        node.parent = parent
        (parent.children if parent else self.top).append(node)
        self.nodes.append(node)
        for key in node.defines:
            self.definers[key].append(node)

    def open(self, node: Node) -> list[tuple[int, Key]]:
        """A node's uses, found when first asked for: most of a large file is dropped unread."""
        if node.uses is None:
            node.uses = self.find_uses(node)
        return node.uses

    def distinct_uses(self, node: Node) -> tuple[Key, ...]:
        """The names that a node uses, each once."""
        if node.distinct_uses is None:
            node.distinct_uses = tuple(dict.fromkeys(key for _, key in self.open(node)))
        return node.distinct_uses

    def find_uses(self, node: Node) -> list[tuple[int, Key]]:
        """The offsets and names that a node uses outside its children, in order. It may also set `node.needs`."""
        return []

    def locals_of(self, node: Node) -> Iterable[tuple[Key, Span]]:
        """The variables that are declared within a node, in order, each with its declaration."""
        return ()

    def must_be_defined(self, key: Key) -> bool:
        """Whether one definition of a used name has to stay though the needs of none are met."""
        return False

    @cached_property
    def users(self) -> dict[Key, list[Node]]:
        """For each name, the nodes that use it and are no part of a definition of it."""
        users = defaultdict(list)
        for node in self.nodes:
            own = {key for holder in (node, *node.ancestors()) for key in holder.defines}
            for key in self.distinct_uses(node):
                if key not in own:
                    users[key].append(node)
        return users

    def node_at(self, start: int, end: int) -> Node | None:
        """The innermost node that holds this span."""
        found, siblings = None, self.top
        while (index := bisect_right(siblings, start, key=lambda node: node.start)) and siblings[index - 1].end >= end:
            found = siblings[index - 1]
            siblings = found.children
        return found

    def uses_within(self, start: int, end: int) -> Iterator[Key]:
        holder = self.node_at(start, end)
        pending = [holder] if holder else list(self.top)
        while pending:
            node = pending.pop()
            if node.start < end and start < node.end:
                yield from (key for offset, key in self.open(node) if start <= offset < end)
                pending += node.children
