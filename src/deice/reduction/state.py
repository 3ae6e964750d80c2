"""A state of the search: one outline, the patches accepted on it, and the files that they give."""

from collections.abc import Collection, Iterable
from functools import cached_property

from deice.model import Files
from deice.outline import Language, Node, Outline, Patch
from deice.outline.edits import Patches
from deice.outline.source import Rendering
from deice.outline.sweep import Sweep

Identity = tuple[int, int]


def identity(outline: Outline, start: int, end: int) -> Identity:
    """Names a span in a way that outlasts its outline."""
    identities = outline.source.identities
    return identities[min(start, len(identities) - 1)], identities[end - 1]


class Pins:
    """Nodes that must stay though no name says so. Each is known by either end, since edits to the other are common."""

    def __init__(self) -> None:
        self._ends: set[int] = set()

    def add(self, outline: Outline, nodes: Iterable[Node]) -> None:
        self._ends.update(end for node in nodes for end in identity(outline, node.start, node.end))

    def release_used(self, outline: Outline) -> None:
        """Let the nodes that have users live by name alone, so that an edit to their last use is seen to gain."""
        for node in outline.nodes:
            if any(map(outline.users.get, node.defines)):
                self._ends.difference_update(identity(outline, node.start, node.end))

    def roots(self, outline: Outline) -> set[Node]:
        """The entries and the pinned nodes of a later outline."""
        is_free = self._ends.isdisjoint
        return {node for node in outline.nodes if node.entry or not is_free(identity(outline, node.start, node.end))}


class State:
    """`kept` nodes live though nothing uses them."""

    def __init__(
        self,
        language: Language,
        outline: Outline,
        patches: Iterable[Patch],
        kept: Collection[Node],
        stubbed: Collection[Node] = (),
    ) -> None:
        self.language = language
        self.outline = outline
        self.patches = Patches(patches)
        self.kept = kept
        self.sweep = Sweep(outline, self.patches, kept, stubbed)
        self.all_patches = Patches([*self.patches.all, *self.sweep.cuts])
        self.rendering = Rendering(outline.source, self.all_patches.all, language.binary)
        self.size = self.rendering.size

    def patched(self, patches: Iterable[Patch] = (), keep: Iterable[Node] = ()) -> "State":
        return State(self.language, self.outline, [*self.patches.all, *patches], {*self.kept, *keep})

    @cached_property
    def files(self) -> Files:
        mend, files = self.language.mend, self.rendering.files
        return {name: mend(data) for name, data in files.items()} if mend else files

    @cached_property
    def order(self) -> tuple[int, int]:
        """The one measure of "simpler"."""
        return sum(map(self.language.tokens, self.files.values())), self.size
