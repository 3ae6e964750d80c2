"""Read a rejected candidate's errors: they name the edits to leave out and the nodes to restore."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from deice.model import Diagnostic
from deice.outline import Edit, Key, Node, Outline
from deice.reduction.state import State

NEAR_BYTES = 200
FEW = 4


class Culprits(NamedTuple):
    edits: set[int]  # The indices of the edits that errors point at.
    missing: set[Node]  # Swept nodes that errors ask for.
    # For errors that nothing explains: the swept members of the classes named, and the nodes that hold them.
    related: set[Node]
    broken: set[Node]


def find_culprits(before: State | None, after: State, edits: Sequence[Edit], errors: Sequence[Diagnostic]) -> Culprits:
    outline, live = after.outline, after.sweep.live
    by_name: dict[str, set[int]] = defaultdict(set)
    by_key: dict[Key, set[int]] = defaultdict(set)
    by_host: dict[Node | None, list[tuple[int, int, int]]] = defaultdict(list)
    for index, edit in enumerate(edits):
        for start, end, _ in edit.patches:
            host = outline.node_at(start, end)
            by_host[host].append((start, end, index))
            if host and host.stub:  # An error about a missing body points at the function's head.
                by_host[host.parent].append((start, end, index))
            if host and (host.parent is None or host.parent.wrapper or host.parent in live):
                by_name[host.name].add(index)
                for key in host.defines if before else ():
                    by_key[key].add(index)
    swept: dict[str, list[Node]] = defaultdict(list)
    for node in before.sweep.live if before else outline.nodes:
        in_reach = node.parent is None or node.parent.wrapper or node.parent in live
        if in_reach and node not in live and not after.patches.covers(node.start, node.end):
            swept[node.name].append(node)

    blamed: set[int] = set()
    restored: set[Node] = set()
    broken: set[Node] = set()
    mentioned: set[str] = set()
    around: list[Node] = []
    for error in errors:
        offsets = [offset for place in error.places if (offset := after.rendering.trace_back(place)) is not None]
        name = next((name for name in error.names if name in by_name or name in swept), "")
        nearby = [_nearest(by_host.get(outline.node_at(offset, offset + 1), []), offset) for offset in offsets]
        found = [index for index in nearby if index is not None]
        if name and name in by_name:
            blamed |= (by_name[name] & set(found)) or by_name[name]
        elif found:
            blamed.add(found[0])
        elif name:
            restored.update(_likeliest(swept[name], offsets, sum(node.name == name for node in after.kept)))
        elif used := {
            index for offset in offsets for key in _used_near(outline, offset) for index in by_key.get(key, ())
        }:
            blamed |= used
        elif offsets and (holder := outline.node_at(offsets[0], offsets[0] + 1)):
            broken.add(holder)
            mentioned.update(error.names)
            around += filter(None, (outline.node_at(offset, offset + 1) for offset in offsets))
    mentioned.update(holder.name for node in around for holder in (node, *node.ancestors()))
    members = (node for nodes in swept.values() for node in nodes if node.parent and not node.parent.wrapper)
    related = {node for node in members if node.parent and node.parent.name in mentioned and node.stub is None}
    return Culprits(blamed, restored, related, broken)


def _likeliest(nodes: list[Node], offsets: list[int], restored_before: int) -> list[Node]:
    """What is restored stays for long, so of many overloads take a few near the error, and more if it comes again."""
    members = [node for node in nodes if node.parent and not node.parent.wrapper]
    others = [node for node in nodes if not node.parent or node.parent.wrapper]
    if offsets:
        others.sort(key=lambda node: (node.start > offsets[0], abs(node.start - offsets[0])))
    return members + others[: FEW * (1 + restored_before)]


def _used_near(outline: Outline, offset: int) -> list[Key]:
    node = outline.node_at(offset, offset + 1)
    return [key for place, key in outline.open(node) if abs(place - offset) < NEAR_BYTES // 3] if node else []


def _nearest(patches: list[tuple[int, int, int]], offset: int) -> int | None:
    distances = [(max(start - offset, offset - end, 0), index) for start, end, index in patches]
    distance, index = min(distances, default=(NEAR_BYTES, 0))
    return index if distance < NEAR_BYTES else None
