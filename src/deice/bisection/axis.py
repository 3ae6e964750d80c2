"""Where a failure ends along an ordered axis: passes, versions or commits."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import Generic, TypeVar

T = TypeVar("T")


class Mark(StrEnum):
    BAD = "bad"
    GOOD = "good"
    DIFFERENT = "different"
    UNTESTABLE = "untestable"


@dataclass(frozen=True)
class Edge(Generic[T]):
    """The last bad point and the good one after it, if any was found. Nothing is known of those `between`."""

    bad: T
    good: T | None
    between: Sequence[T]


async def find_edge(
    points: Sequence[T], probe: Callable[[T], Awaitable[Mark]], *, outward: bool = False, patience: int | None = None
) -> Edge[T]:
    """Find where bad turns to good, given that `points[0]` is bad. No point is probed twice.

    The far end is probed first. Bugs come and go, so `outward` takes doubling steps from the start
    instead, which finds a near edge. Points that are neither bad nor good are stepped around, and
    `patience` limits the probes spent between two such points.
    """
    bad, good, farthest = 0, len(points), 0
    unclear: set[int] = set()
    while True:
        if good == len(points) and farthest < good - 1:
            index = farthest = min(max(1, 2 * farthest), good - 1) if outward else good - 1
        else:
            tried = [bad, *sorted(index for index in unclear if bad < index < good), good]
            gaps = [(low, high) for low, high in pairwise(tried) if high - low > 1]
            promising = [(low, high) for low, high in gaps if low == bad or high == good]
            if not promising and (not gaps or patience == 0):
                return Edge(points[bad], points[good] if good < len(points) else None, points[bad + 1 : good])
            if not promising and patience:
                patience -= 1
            index = sum(max(promising or gaps, key=lambda gap: gap[1] - gap[0])) // 2
        mark = await probe(points[index])
        if mark is Mark.BAD:
            bad = index
        elif mark is Mark.GOOD:
            good = index
        else:
            unclear.add(index)
