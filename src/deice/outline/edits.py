"""Edits as data. All positions are byte offsets into one outline's text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple


class Span(NamedTuple):
    start: int
    end: int


Piece = bytes | Span
"""New text, or a copy of old text. A copy keeps alive whatever it uses; new text keeps nothing alive."""


class Patch(NamedTuple):
    """Replaces the bytes from `start` to `end` by the pieces."""

    start: int
    end: int
    pieces: tuple[Piece, ...] = ()

    def added(self) -> int:
        return sum(len(piece) if isinstance(piece, bytes) else piece.end - piece.start for piece in self.pieces)


class Edit:
    """Patches that only make sense together. The first is the subject; the others repair its uses.

    `variant` splits a pass's edits into kinds whose success rates are learned apart.
    """

    __slots__ = ("patches", "variant")

    def __init__(self, *patches: Patch, variant: str = "") -> None:
        self.patches = patches
        self.variant = variant


class Patches:
    """Sorted patches that do not overlap. A patch that lies within another is left out."""

    def __init__(self, patches: Iterable[Patch] = ()) -> None:
        self.all: list[Patch] = []
        self.starts: list[int] = []
        self.ends: list[int] = []
        reach = -1
        # An insertion goes before a patch that starts at its place; otherwise the widest comes first.
        for patch in sorted(patches, key=lambda patch: (patch.start, patch.end > patch.start, -patch.end)):
            if patch.start < reach:
                if patch.end <= reach:
                    continue
                patch = patch._replace(start=reach)
            self.all.append(patch)
            self.starts.append(patch.start)
            self.ends.append(reach := patch.end)

    def covers(self, start: int, end: int) -> bool:
        index = bisect_right(self.starts, start) - 1
        return index >= 0 and self.ends[index] >= end

    def touching(self, start: int, end: int) -> list[Patch]:
        return self.all[bisect_right(self.ends, start) : bisect_left(self.starts, end)]

    def add(self, patch: Patch) -> None:
        """Add a patch that touches none of the others."""
        index = bisect_left(self.starts, patch.end)
        self.all.insert(index, patch)
        self.starts.insert(index, patch.start)
        self.ends.insert(index, patch.end)

    def admits(self, edit: Edit) -> bool:
        """Whether an edit that was made for the unpatched text still means the same."""
        for patch in edit.patches:
            others = self.touching(patch.start, patch.end)
            if others and self.covers(patch.start, patch.end):
                if patch is edit.patches[0] or others[0].pieces:
                    return False
            elif (others and (others[0].start < patch.start or others[-1].end > patch.end)) or any(
                isinstance(piece, Span) and self.touching(*piece) for piece in patch.pieces
            ):
                return False
        return True
