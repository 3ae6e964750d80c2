"""Estimate how many bytes a cut frees: its own, and its share of all that it keeps alive."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate

from deice.outline import Edit, Key, Node
from deice.reduction.state import State


class Weights:
    def __init__(self, state: State) -> None:
        outline, live = state.outline, state.sweep.live
        counts = Counter(key for node in live for _, key in outline.open(node))
        held: dict[Key, float] = defaultdict(float)
        carried: dict[Node | None, float] = defaultdict(float)
        shares: list[tuple[int, float]] = []
        self.density: dict[Node, float] = {}  # The bytes that a node holds alive, for each byte of its own.
        for node in reversed(live):  # What is used comes before its users.
            own = node.end - node.start - sum(child.end - child.start for child in node.children)
            uses = [(offset, held[key] / counts[key]) for offset, key in outline.open(node) if key in held]
            shares += uses
            weight = own + sum(share for _, share in uses)
            self.density[node] = weight / (own + 20)
            weight = min(weight + carried[node], state.size)
            if not node.wrapper:
                carried[node.parent] += weight
                for key in node.defines if not (node.attached or node in state.kept) else ():
                    held[key] += weight
        shares.sort()
        self._offsets = [offset for offset, _ in shares]
        self._sums = [0.0, *accumulate(share for _, share in shares)]
        self._most = state.size

    def _of(self, start: int, end: int) -> float:
        return end - start + self._sums[bisect_left(self._offsets, end)] - self._sums[bisect_left(self._offsets, start)]

    def gain(self, edit: Edit) -> float:
        total = 0.0
        for start, end, pieces in edit.patches:
            total += self._of(start, end)
            for piece in pieces:
                total -= len(piece) if isinstance(piece, bytes) else self._of(*piece)
        return min(max(total, 1.0), self._most)
