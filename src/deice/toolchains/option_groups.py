"""Command lines as groups of words, for any tool that can list its options that take a value."""

from collections.abc import Callable, Collection, Sequence
from itertools import accumulate

from deice.toolchains.c_arguments import Group


def grouped(arguments: Sequence[str], takes_value: Collection[str]) -> list[Group]:
    """Each option with its value, or an input."""
    words = iter(arguments)
    return [(word, next(words, "")) if word in takes_value else (word,) for word in words]


def positions(groups: Sequence[Group], wanted: Callable[[Group], bool]) -> list[list[int]]:
    """Where the wanted groups lie in a command whose arguments they are."""
    starts = accumulate(map(len, groups), initial=1)
    return [
        list(range(start, start + len(group))) for start, group in zip(starts, groups, strict=False) if wanted(group)
    ]
