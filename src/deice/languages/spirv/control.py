"""Edits to structured control flow. Each replaces a whole construct, so the structure stays valid."""

from collections.abc import Iterator

from deice.languages.spirv.forms import BRANCHES
from deice.languages.spirv.outline import MERGES, Block, Function, Module, Op
from deice.outline import Edit, Patch, Piece, Span


def _headers(module: Module) -> Iterator[tuple[Block, Op]]:
    return ((block, merge) for block in module.blocks.values() if (merge := block.merge))


def _escaping(module: Module, blocks: list[Block]) -> list[Piece]:
    """An OpUndef for each value of these blocks that is used elsewhere."""
    inside = set(blocks)
    values = (op for block in blocks for op in block.ops if op.type)
    return [
        piece
        for op in values
        if any(user.parent not in inside and user.op != "Phi" for user, _ in module.mentions.get(op.id, ()))
        for piece in op.undefined()
    ]


def _jump(header: Block, merge: Op, target: Span, *before: Piece) -> Patch:
    return Patch(merge.start, header.end, (*before, *merge.encoding.write("Branch", None, None, target)))


def skip_construct(module: Module) -> Iterator[Edit]:
    """Go from a header straight to its merge block."""
    for header, merge in _headers(module):
        stand_ins = _escaping(module, module.inside[header])
        yield Edit(_jump(header, merge, merge.parts.ids[0], *stand_ins), variant=merge.op)


def _without_jumps(module: Module, header: Block, merge: Op) -> Iterator[Patch]:
    """Once a loop or a switch is gone, a break or a continue may only leave the construct that it is in."""
    for block in module.inside[header]:
        holder = block if block.merge else module.headers[block][-1]
        if holder is not header and holder.merge:
            exit_ = holder.merge.parts.ids[0]
            yield from (Patch(*word, (exit_,)) for word in block.targets if merge.read(word) in merge.ids)


def take_one_branch(module: Module) -> Iterator[Edit]:
    for header, merge in _headers(module):
        arms = {merge.read(word): word for word in header.targets if merge.read(word) != merge.ids[0]}
        for word in arms.values() if merge.op == "SelectionMerge" else ():
            yield Edit(_jump(header, merge, word), *_without_jumps(module, header, merge))


def run_loop_once(module: Module) -> Iterator[Edit]:
    """Keep a loop's body but not the loop: its tests for leaving go, and its back edge leaves."""
    for header, merge in _headers(module):
        if merge.op != "LoopMerge":
            continue
        patches, exits = [merge.deleted(), *_without_jumps(module, header, merge)], {merge.ids[0], header.label.id}
        own = (block for block in module.inside[header] if module.headers[block][-1] is header and not block.merge)
        for block in (header, *own):
            onward = [word for word in block.targets if merge.read(word) not in exits]
            if len(onward) < len(block.targets) and block.last.op != "Switch":
                patches.append(block.last.becomes("Branch", None, None, onward[0] if onward else merge.parts.ids[0]))
        yield Edit(*patches)


def return_early(module: Module) -> Iterator[Edit]:
    """Leave a function that returns nothing just before one of its outermost constructs."""
    for header, merge in _headers(module):
        function = header.parent
        if (
            isinstance(function, Function)
            and module.is_a(function.head.type, "TypeVoid")
            and not module.headers.get(header)
        ):
            yield Edit(Patch(merge.start, header.end, merge.encoding.write("Return", None, None)))


def _follower(module: Module, block: Block, may_name_it: tuple[str, ...]) -> Block | None:
    """The block that always comes next, if only this one and such instructions name it."""
    after = next(iter(module.successors(block)), None)
    if block.last.op != "Branch" or not after or after is block or any(op.op == "Phi" for op in after.ops):
        return None
    users = (user for user, _ in module.mentions[after.label.id] if user is not block.last)
    return after if all(user.op in may_name_it and user.ids[0] != after.label.id for user in users) else None


def _renamed(module: Module, old: Block, new: Block) -> Iterator[Patch]:
    label = module.plain(new.label.parts.result)
    return (Patch(*word, (label,)) for user, word in module.mentions[old.label.id] if user.op not in BRANCHES)


def merge_blocks(module: Module) -> Iterator[Edit]:
    """Join a chain of blocks that follow one another with no other way in or out."""
    plain = (block for block in module.blocks.values() if not block.merge)
    followers = {block: after for block in plain if (after := _follower(module, block, ("Phi",)))}
    inner = set(followers.values())
    for first in (block for block in followers if block not in inner):
        pieces, gone, block = list[Piece](), list[Patch](), first
        while block in followers:
            block = followers[block]
            gone.append(Patch(block.start, block.end))
            pieces.append(Span(block.label.end, block.last.start if block in followers else block.end))
        yield Edit(Patch(first.last.start, first.end, (*pieces,)), *gone, *_renamed(module, block, first))


def merge_loop_blocks(module: Module) -> Iterator[Edit]:
    """Join a loop's header to its test, and the end of its body to its continue target."""
    for block in module.blocks.values():
        after, merge = _follower(module, block, ("Phi",) if block.merge else ("Phi", "LoopMerge")), block.merge
        if not after or after.merge:
            continue
        is_named = any(user.op in MERGES for user, _ in module.mentions[block.label.id])
        if merge and after.last.op in ("Branch", "BranchConditional"):
            pieces = (
                Span(after.label.end, after.last.start),
                Span(merge.start, merge.end),
                Span(after.last.start, after.end),
            )
            yield Edit(Patch(merge.start, block.end, pieces), *_renamed(module, after, block))
        elif not merge and not is_named and not _follower(module, block, ("Phi",)):
            body = Span(after.label.end, after.end)
            yield Edit(Patch(block.last.start, block.end, (body,)), *_renamed(module, after, block))
