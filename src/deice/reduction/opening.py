"""The first moves on an outline: the bold guess, and finding what a wrong outline would sweep by mistake."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from deice.model import Clues, Verdict
from deice.outline import Edit, Language, Node, Outline, Patch
from deice.outline.edits import Patches
from deice.outline.source import Rendering
from deice.outline.sweep import Sweep
from deice.reduction.repair import find_culprits
from deice.reduction.state import State
from deice.reduction.trail import Trail

MOST_REPAIRS = 8
FEW_NAMESAKES = 8
CALL_DEPTHS = (0, 1, 2, 4, 8)
SEEKING = "find what the sweep missed"


@dataclass
class Repairs:
    """What errors have taught about one outline: nodes to keep, bodies to spare, and broken nodes to cut."""

    kept: set[Node] = field(default_factory=set)
    spared: set[Node] = field(default_factory=set)
    cut: set[Node] = field(default_factory=set)


async def repaired(
    trail: Trail,
    kind: str,
    language: Language,
    outline: Outline,
    roots: Collection[Node],
    stubbed: Collection[Node] = (),
    repairs: Repairs | None = None,
) -> State | None:
    """Sweep from the roots with some bodies stubbed, and mend what errors point at until the failure shows."""
    repairs = repairs or Repairs()
    for _ in range(2 * MOST_REPAIRS):
        gone = {*stubbed, *repairs.cut} - repairs.spared
        state = State(language, outline, [], {*roots, *repairs.kept}, gone)
        trial = await trail.test(kind, state.files, True)
        if trial.same:
            return state
        blocked = list(state.sweep.blocked)
        culprits = find_culprits(
            None, state, [Edit(Patch(node.start, node.end)) for node in blocked], trial.diagnostics
        )
        spared, missing = {blocked[index] for index in culprits.edits}, culprits.missing - repairs.kept
        related = culprits.related - repairs.kept
        broken = {node if node.stub or node.droppable else node.parent for node in culprits.broken}
        broken = {node for node in broken if node and node not in roots and node.parent not in roots}
        if spared or missing:  # The other errors may only follow from these.
            repairs.spared |= spared
            repairs.kept |= missing
        elif related:
            repairs.kept |= related
        elif broken := broken - repairs.spared - repairs.cut:
            repairs.cut.update(filter(None, broken))
        else:
            break
    return None


def _suspects(outline: Outline, clues: Clues) -> set[Node]:
    """The nodes that the crash names, with all that holds them."""
    unchanged = Rendering(outline.source, [])
    offsets = [offset for place in clues.places if (offset := unchanged.trace_back(place)) is not None]
    nodes = [node for offset in offsets if (node := outline.node_at(offset, offset + 1))]
    named = [node for node in outline.nodes if node.name in clues.names and node.name]
    within = [node for node in named if node.parent in nodes]  # rustc gives an impl's place and its method's name.
    is_telling = len(named) <= FEW_NAMESAKES or not nodes  # `operator()` names half of a library.
    nodes += within or [node for node in named if node.entry] or (named if is_telling else [])
    return {holder for node in nodes for holder in (node, *node.ancestors()) if not holder.wrapper}


def _callers(outline: Outline, suspects: set[Node]) -> set[Node]:
    functions = (node for node in suspects if any(child.stub is not None for child in node.children))
    users = (user for node in functions for key in node.defines for user in outline.users.get(key, ()))
    return {holder for user in users for holder in (user, *user.ancestors()) if not holder.wrapper}


def _stubs_by_depth(outline: Outline, roots: Collection[Node], risky: bool) -> Iterator[set[Node]]:
    """All bodies but the roots' own; then all but those within a few calls of the roots too."""
    bodies = (node for node in outline.nodes if node.stub is not None and (risky or not node.risky_stub))
    stubbed = {node for node in bodies if node not in roots and node.parent not in roots}
    for depth in itertools.count():
        if depth in CALL_DEPTHS:
            yield stubbed
        reached = Sweep(outline, Patches(), roots, stubbed).blocked if depth < CALL_DEPTHS[-1] else stubbed
        if not reached:
            if depth not in CALL_DEPTHS:
                yield stubbed
            return
        stubbed = stubbed.difference(reached)


async def bold_guess(trail: Trail, language: Language, outline: Outline) -> State | None:
    """Keep only what the crash names and no other body. Widen the guess until the failure shows."""
    if all(node.stub is None for node in outline.nodes):
        return None
    first = await trail.test("bold guess", outline.source.files, True)
    if first.verdict is Verdict.REJECTED:
        return None
    entries = {node for node in outline.nodes if node.entry}
    suspects, repairs = _suspects(outline, first.clues), Repairs()
    # A judge that gives a failure gives errors too, and those tell which risky stubs must go.
    boldness = [True] if first.failure else [True, False]
    # An optimiser's crash often needs a caller. In a library nothing is an entry, so only names lead to one.
    callers = set() if entries else _callers(outline, suspects)
    for roots in filter(None, (suspects, *(suspects | more for more in (callers, entries) if more - suspects))):
        plans = itertools.zip_longest(*(_stubs_by_depth(outline, roots, risky) for risky in boldness))
        # No code is made for roots that hold no entry, so what they call hardly matters.
        depths = 1 if entries and entries.isdisjoint(roots) else None
        for stubbed in itertools.chain.from_iterable(itertools.islice(plans, depths)):
            if stubbed is not None and (
                state := await repaired(trail, "bold guess", language, outline, roots, stubbed, repairs)
            ):
                return state
    return None


async def keep_what_is_needed(trail: Trail, swept: State) -> State:
    """A sweep lost the failure: find the few nodes that it should have kept, the last in the text first."""
    outline = swept.outline
    dead = sorted((node for node in outline.nodes if node not in swept.sweep.live), key=lambda node: -node.end)
    dead = [node for node in dead if not (node.wrapper and node.children)]
    needed: set[Node] = set()

    async def last_needed(nodes: list[Node], others: list[Node], probe: int) -> int:
        """The index of the node without which the nodes before it do not show the failure. It gallops from `probe`."""
        low, high = 0, len(nodes)
        while high - low > 1:
            middle = min(low + probe, (low + high) // 2)
            files = swept.patched(keep=[*needed, *others, *nodes[:middle]]).files
            low, high = (low, middle) if (await trail.test(SEEKING, files, True)).same else (middle, high)
            probe *= 8
        return high - 1

    while dead:
        index = await last_needed(dead, [], probe=1)
        found, dead = dead[index], dead[:index]
        # The node may matter only for something that it uses.
        without, with_it = (swept.patched(keep=[*needed, *dead, *more]).sweep.live for more in ([], [found]))
        used = [node for node in with_it if node not in without and not node.wrapper and node is not found]
        used = [*sorted(used, key=lambda node: node.end), found]
        index = await last_needed(used, dead, probe=len(used))
        needed |= {used[index], *(node for node in used[index].ancestors() if not node.wrapper)}
        state = swept.patched(keep=needed)
        if mended := await repaired(trail, SEEKING, state.language, outline, state.kept):
            return mended
        dead = [node for node in (*dead, *used[:index]) if node not in state.sweep.live]
    return swept.patched(keep=outline.nodes)
