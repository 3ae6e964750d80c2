"""The part of a set that matters: flags, or passes."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


async def minimal_subset(items: Sequence[T], holds: Callable[[list[T]], Awaitable[bool]]) -> list[T]:
    """Some of `items`, in their order, for which `holds` is true and from which no one item can be dropped.

    `holds` is taken to be true of all the items. Each subset that it accepts lies within the one
    before, so a caller may keep the latest as its best. No subset is asked about twice.
    """
    kept = tuple(range(len(items)))
    refused: set[tuple[int, ...]] = set()
    pending, before = [kept], None
    while kept != before:  # Dropping one item can free another.
        before = kept
        while pending:
            some = pending.pop()
            rest = tuple(sorted(set(kept) - set(some)))
            if rest != kept and rest not in refused and await holds([items[index] for index in rest]):
                kept = rest
                continue
            refused.add(rest)
            if len(some) > 1:
                pending += [some[: len(some) // 2], some[len(some) // 2 :]]
        pending = [(index,) for index in kept]
    return [items[index] for index in kept]
