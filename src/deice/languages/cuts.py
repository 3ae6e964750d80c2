"""Deletions that suit every format of instructions."""

from collections.abc import Iterator, Sequence

from deice.outline import Edit, Outline, Patch

MOST_RUNS = 256  # Finer runs wait until the file is smaller.


def in_runs(patches: Sequence[Patch], variant: str) -> Iterator[Edit]:
    """Like patches as runs: all of them, then halves, down to each one."""
    count = 1
    while count < len(patches) / 2 and count <= MOST_RUNS:
        for index in range(count):
            run = patches[index * len(patches) // count : (index + 1) * len(patches) // count]
            yield Edit(*run, variant=f"{variant} 1/{count}".strip())
        count *= 2
    for patch in patches if len(patches) <= 4 * MOST_RUNS else ():
        yield Edit(patch, variant=variant)


def drop_unused(outline: Outline) -> Iterator[Edit]:
    """Remove what nothing names, yet was kept from the sweep because the failure once needed it."""
    for node in outline.nodes:
        if node.defines and not (node.attached or node.entry or any(map(outline.users.get, node.defines))):
            yield Edit(Patch(node.start, node.end))
