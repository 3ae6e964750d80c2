"""Offer many like deletions as runs: all of them, then halves, down to each one."""

from collections.abc import Iterator, Sequence

from deice.outline import Edit, Patch

MOST_RUNS = 256  # Finer runs wait until the file is smaller.


def in_runs(patches: Sequence[Patch], variant: str) -> Iterator[Edit]:
    count = 1
    while count < len(patches) / 2 and count <= MOST_RUNS:
        for index in range(count):
            run = patches[index * len(patches) // count : (index + 1) * len(patches) // count]
            yield Edit(*run, variant=f"{variant}, 1 run of {count}")
        count *= 2
    for patch in patches if len(patches) <= 4 * MOST_RUNS else ():
        yield Edit(patch, variant=variant)
