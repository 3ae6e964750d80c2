"""Find what stays alive under some patches, so that one test covers a cut and all that it frees."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import chain, filterfalse
from operator import attrgetter

from deice.outline.edits import Patch, Patches, Span
from deice.outline.nodes import Key, Node, Outline


class Sweep:
    """`live` gives each node that stays its distance from the roots. `blocked` lists those that are replaced.

    A kept node lives whenever its parent does. A stubbed one is replaced by its stub, or else by nothing.
    """

    def __init__(
        self, outline: Outline, patches: Patches, kept: Collection[Node], stubbed: Collection[Node] = ()
    ) -> None:
        self.live: dict[Node, int] = {}
        self._distance = 0
        self.blocked: dict[Node, None] = {}
        self._outline = outline
        self._patches = patches
        self._kept = kept
        self._stubbed = stubbed
        self._wanted: set[Key] = set()
        self._waiting: dict[Key, list[Node]] = defaultdict(list)
        self._unmet: list[Node] = []
        self._queue: deque[Node] = deque()
        self._copied: dict[Node | None, list[Key]] = defaultdict(list)
        for patch in patches.all:
            for piece in patch.pieces:
                if isinstance(piece, Span):
                    host = outline.node_at(patch.start, patch.end)
                    # A node that the patch replaces, or only borders on, may be dead while the copy is there.
                    while host and (
                        patches.covers(host.start, host.end) or patch.start == host.end or patch.end == host.start
                    ):
                        host = host.parent
                    self._copied[host] += outline.uses_within(*piece)
        self._want(self._copied[None])
        for node in self._outermost(outline.top):
            if node.attached or node in kept:
                self._consider(node)
        self._drain()
        for node in self._unmet:
            if node not in self.live and node not in self.blocked and any(map(self._lacks_definition, node.defines)):
                self._mark(node)
                self._drain()

    @cached_property
    def cuts(self) -> list[Patch]:
        """A patch for each dead node whose parent lives and that no patch replaces."""
        reached = chain(self._outline.top, chain.from_iterable(map(attrgetter("children"), self.live)))
        return [
            Patch(node.start, node.end, (node.stub,) if node.stub and node in self._stubbed else ())
            for node in filterfalse(self.live.__contains__, reached)
            if not self._patches.covers(node.start, node.end)
        ]

    def _outermost(self, nodes: list[Node]) -> Iterable[Node]:
        for node in nodes:
            yield node
            if node.wrapper:
                yield from self._outermost(node.children)

    def _lacks_definition(self, key: Key) -> bool:
        if key not in self._wanted or not self._outline.must_be_defined(key):
            return False
        return not any(node in self.live or node in self.blocked for node in self._outline.definers[key])

    def _consider(self, node: Node) -> None:
        """Mark a node that something asks for, if it can live."""
        parent, live = node.parent, self.live
        if node in live or (parent and not parent.wrapper and parent not in live):
            return
        is_stubbed = node in self._stubbed and node.spared_by not in self._wanted
        if is_stubbed or (self._patches.all and self._patches.covers(node.start, node.end)):
            self.blocked[node] = None
            self._waiting[node.spared_by].append(node)
            return
        if node in self.blocked:
            del self.blocked[node]
        if not (node.attached or node in self._kept):
            if node.uses is None:
                self._outline.open(node)
            for key in node.needs:
                if key not in self._wanted:
                    self._waiting[key].append(node)
                    self._unmet.append(node)
                    return
        self._mark(node)

    def _mark(self, node: Node | None) -> None:
        while node and node not in self.live:
            self.live[node] = self._distance
            self._queue.append(node)
            node = node.parent

    def _drain(self) -> None:
        outline, wanted, patches = self._outline, self._wanted, self._patches
        while self._queue:
            node = self._queue.popleft()
            self._distance = self.live[node] + 1
            if patches.all and patches.touching(node.start, node.end):
                self._want(key for offset, key in outline.open(node) if not patches.covers(offset, offset + 1))
            elif not wanted.issuperset(keys := outline.distinct_uses(node)):
                self._want(keys)
            if node in self._copied:
                self._want(self._copied[node])
            if not node.wrapper:
                for child in node.children:
                    if child.attached or child in self._kept or not wanted.isdisjoint(child.defines):
                        self._consider(child)

    def _want(self, keys: Iterable[Key]) -> None:
        wanted, definers = self._wanted, self._outline.definers
        for key in filterfalse(wanted.__contains__, keys):
            wanted.add(key)
            for node in definers.get(key, ()):
                self._consider(node)
            for node in self._waiting.pop(key, ()):
                self._consider(node)
