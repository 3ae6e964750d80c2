"""The first moves on an outline: the bold guess, and finding what a wrong outline would sweep by mistake."""

from collections.abc import Collection, Iterator, Sequence

from deice.model import Clues
from deice.outline import Edit, Language, Node, Outline, Patch
from deice.outline.edits import Patches
from deice.outline.source import Rendering
from deice.outline.sweep import Sweep
from deice.reduction.repair import find_culprits
from deice.reduction.state import State
from deice.reduction.trail import Trail

MOST_REPAIRS = 8
CALL_DEPTHS = (0, 1, 2, 4, 8)


async def repaired(trail: Trail, kind: str, state: State, stubs: Sequence[Patch] = ()) -> State | None:
    """`state` with the stubs, less those that its errors point at, if that shows the failure."""
    for _ in range(MOST_REPAIRS):
        candidate = state.patched(stubs) if stubs else state
        trial = await trail.test(kind, candidate.files, True)
        if trial.same:
            return candidate
        reached = {Patch(node.start, node.end, (node.stub or b"",)) for node in candidate.sweep.blocked}
        edits = [Edit(stub) for stub in stubs if stub in reached]
        blamed, restored = find_culprits(None, candidate, edits, trial.diagnostics)
        if not blamed and not restored:
            break
        spared = {edits[index].patches[0] for index in blamed}
        stubs = [stub for stub in stubs if stub not in spared]
        state = state.patched(keep=restored) if restored else state
    return None


def _suspects(outline: Outline, clues: Clues) -> set[Node]:
    """The nodes that the crash names, with all that holds them."""
    unchanged = Rendering(outline.source, [])
    offsets = [offset for place in clues.places if (offset := unchanged.trace_back(place)) is not None]
    nodes = [node for offset in offsets if (node := outline.node_at(offset, offset + 1))]
    named = [node for node in outline.nodes if node.name in clues.names and node.name]
    nodes += [node for node in named if node.entry] or named
    return {holder for node in nodes for holder in (node, *node.ancestors()) if not holder.wrapper}


def _stubs_by_depth(outline: Outline, roots: Collection[Node], risky: bool) -> Iterator[list[Patch]]:
    """Stubs for all bodies but the roots' own; then for all but those within a few calls of the roots too."""
    stubs = {
        node: Patch(node.start, node.end, (node.stub,))
        for node in outline.nodes
        if node.stub is not None and (risky or not node.risky_stub) and node not in roots and node.parent not in roots
    }
    for depth in range(CALL_DEPTHS[-1] + 1):
        if depth in CALL_DEPTHS:
            yield list(stubs.values())
        reached = [node for node in Sweep(outline, Patches(stubs.values()), roots).blocked if node in stubs]
        if not reached:
            return
        for node in reached:
            del stubs[node]


async def bold_guess(trail: Trail, language: Language, outline: Outline) -> State | None:
    """Keep only what the crash names and no other body. Widen the guess until the failure shows."""
    entries = {node for node in outline.nodes if node.entry}
    suspects = _suspects(outline, (await trail.test("bold guess", outline.source.files, True)).clues)
    for roots in filter(None, (suspects, (suspects | entries) if entries - suspects else None)):
        start = State(language, outline, [], roots)
        plans = [_stubs_by_depth(outline, roots, risky) for risky in (True, False)]
        while plans:
            stubs = next(plan := plans.pop(0), None)
            if stubs is not None:
                plans.append(plan)
                if state := await repaired(trail, "bold guess", start, stubs):
                    return state
    return None


async def keep_what_is_needed(trail: Trail, swept: State) -> State:
    """A sweep lost the failure: find the few nodes that it should have kept, the last in the text first."""
    outline = swept.outline
    dead = sorted((node for node in outline.nodes if node not in swept.sweep.live), key=lambda node: -node.end)
    dead = [node for node in dead if not (node.wrapper and node.children)]
    needed: set[Node] = set()

    def keeping(count: int) -> State:
        return swept.patched(keep=[*needed, *dead[:count]])

    async def shows(state: State) -> bool:
        return (await trail.test("find what the sweep missed", state.files, True)).same

    while dead:
        low, high, probe = 0, len(dead), 1
        while high - low > 1:  # Gallop from the end of the text, where the user's own code is.
            middle = min(low + probe, (low + high) // 2)
            low, high = (low, middle) if await shows(keeping(middle)) else (middle, high)
            probe *= 8
        culprit = dead[high - 1]
        needed |= {node for node in (culprit, *culprit.ancestors()) if node is culprit or not node.wrapper}
        state = keeping(0)
        if mended := await repaired(trail, "find what the sweep missed", state):
            return mended
        dead = [node for node in dead[: high - 1] if node not in state.sweep.live]
    return swept.patched(keep=outline.nodes)
