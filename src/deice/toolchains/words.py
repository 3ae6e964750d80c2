"""Command lines whose inputs are known by their suffix, so that no table of options is needed."""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate

Group = tuple[str, ...]


def option_groups(words: Sequence[str], suffix: str, takes_any_word: re.Pattern[str]) -> list[Group]:
    """Each input alone, and each option with the words after it that are neither options nor inputs."""
    groups: list[Group] = []
    for word in words:
        last = groups[-1] if groups else ("",)
        is_owed = len(last) == 1 and takes_any_word.fullmatch(last[0])
        if is_owed or (last[0].startswith("-") and not word.startswith("-") and not word.endswith(suffix)):
            groups[-1] += (word,)
        else:
            groups.append((word,))
    return groups


def indices(groups: Sequence[Group], is_wanted: Callable[[Group], bool]) -> list[list[int]]:
    """Where the wanted groups lie in a command line that holds a program and then these groups."""
    starts = accumulate(map(len, groups), initial=1)
    pairs = zip(starts, groups, strict=False)
    return [list(range(start, start + len(group))) for start, group in pairs if is_wanted(group)]
