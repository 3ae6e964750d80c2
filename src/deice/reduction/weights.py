"""Estimate how many bytes a cut frees: its own, and its share of all that it keeps alive."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate

from deice.outline import Edit, Key, Node
from deice.reduction.state import State

LIBRARY_BYTES = 20_000
USERS_FIRST = 6


class Weights:
    def __init__(self, state: State) -> None:
        outline, live = state.outline, state.sweep.live
        # A name's bytes are credited only to the uses that are nearest to the roots, not to those within its library.
        nearest: dict[Key, int] = {}
        counts = Counter[Key]()
        for node, distance in live.items():
            counts.update(key for _, key in outline.open(node) if distance <= nearest.setdefault(key, distance) + 1)
        held: dict[Key, float] = defaultdict(float)
        carried: dict[Node | None, float] = defaultdict(float)
        shares: list[tuple[int, float]] = []
        self.density: dict[Node, float] = {}  # The bytes that a node holds alive, for each byte of its own.
        for node, distance in reversed(live.items()):  # What is used comes before its users.
            own = node.end - node.start - sum(child.end - child.start for child in node.children)
            near = ((offset, key) for offset, key in outline.open(node) if key in held and distance <= nearest[key] + 1)
            uses = [(offset, held[key] / counts[key]) for offset, key in near]
            shares += uses
            weight = own + sum(share for _, share in uses)
            self.density[node] = weight / (own + 20)
            weight += carried[node]
            keys = (
                []
                if node.attached or node in state.kept
                else [k for k in node.defines if nearest.get(k, distance) < distance]
            )
            is_member = node.parent is not None and not node.parent.wrapper
            for key in keys if not node.wrapper else ():
                held[key] += weight / (len(keys) + is_member)
            if is_member:
                carried[node.parent] += own + (weight - own) / (len(keys) + 1)
        shares.sort()
        self._offsets = [offset for offset, _ in shares]
        self._sums = [0.0, *accumulate(share for _, share in shares)]
        self._state = state

    def _of(self, start: int, end: int) -> float:
        return end - start + self._sums[bisect_left(self._offsets, end)] - self._sums[bisect_left(self._offsets, start)]

    def gain(self, edit: Edit, host: Node | None) -> float:
        """A library is freed only with its last user, so shares understate what cuts in the user's code are worth."""
        total = 0.0
        for start, end, pieces in edit.patches:
            total += self._of(start, end)
            for piece in pieces:
                total -= len(piece) if isinstance(piece, bytes) else self._of(*piece)
        is_users = self._state.size > LIBRARY_BYTES and host and (host.entry or (host.parent and host.parent.entry))
        return min(max(total, 1.0), self._state.size) * (USERS_FIRST if is_users else 1)
