"""Edits to structured control flow. Each replaces a whole construct, so the structure stays valid."""

from collections.abc import Iterator

from deice.languages.spirv.forms import BRANCHES
from deice.languages.spirv.outline import Block, Function, Id, Module, Op
from deice.outline import Edit, Patch, Piece, Span


def _headers(module: Module) -> Iterator[tuple[Block, Op]]:
    return ((block, merge) for block in module.blocks.values() if (merge := block.merge))


def _inside(module: Module, header: Block, merge: Op) -> list[Block]:
    """The blocks of a construct. A break or a continue leaves it for a block that an earlier header names."""
    function = header.parent
    assert isinstance(function, Function)
    earlier = (block.merge for block in function.blocks if block.start < header.start)
    stops: set[Id] = {id_ for other in earlier if other for id_ in other.ids} - {*merge.ids[1:], header.label.id}
    return module.region(header, stops | {merge.ids[0]})[1:]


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
        stand_ins = _escaping(module, _inside(module, header, merge))
        yield Edit(_jump(header, merge, merge.parts.ids[0], *stand_ins), variant=merge.op)


def take_one_branch(module: Module) -> Iterator[Edit]:
    for header, merge in _headers(module):
        arms = {merge.read(word): word for word in header.targets if merge.read(word) != merge.ids[0]}
        for word in arms.values() if merge.op == "SelectionMerge" else ():
            yield Edit(_jump(header, merge, word))


def run_loop_once(module: Module) -> Iterator[Edit]:
    """Keep a loop's body but not the loop: its tests for leaving go, and its back edge leaves."""
    for header, merge in _headers(module):
        if merge.op != "LoopMerge":
            continue
        patches, exits = [merge.deleted()], {merge.ids[0], header.label.id}
        for block in (header, *_inside(module, header, merge)):
            onward = [word for word in block.targets if merge.read(word) not in exits]
            if len(onward) < len(block.targets) and block.last.op != "Switch":
                patches.append(block.last.becomes("Branch", None, None, onward[0] if onward else merge.parts.ids[0]))
        yield Edit(*patches)


def return_early(module: Module) -> Iterator[Edit]:
    """Leave a function that returns nothing just before a construct."""
    for header, merge in _headers(module):
        function = header.parent
        if isinstance(function, Function) and module.is_a(function.head.type, "TypeVoid"):
            yield Edit(Patch(merge.start, header.end, merge.encoding.write("Return", None, None)))


def merge_blocks(module: Module) -> Iterator[Edit]:
    """Join a chain of blocks that follow one another with no other way in or out."""

    def follower(block: Block) -> Block | None:
        after = module.successors(block)
        if block.last.op != "Branch" or block.merge or not after or any(op.op == "Phi" for op in after[0].ops):
            return None
        others = [user for user, _ in module.mentions[after[0].label.id] if user is not block.last and user.op != "Phi"]
        return None if others or after[0] is block or len(after[0].ops) < 2 else after[0]

    followers = {block: after for block in module.blocks.values() if (after := follower(block))}
    inner = set(followers.values())
    for first in (block for block in followers if block not in inner):
        pieces, block = list[Piece](), first
        while block in followers:
            block = followers[block]
            pieces.append(Span(block.label.end, block.last.start if block in followers else block.end))
        label = module.text[slice(*first.label.parts.result or (0, 0))]
        phis = [word for user, word in module.mentions[block.label.id] if user.op not in BRANCHES]
        yield Edit(Patch(first.last.start, first.end, (*pieces,)), *(Patch(*word, (label,)) for word in phis))
