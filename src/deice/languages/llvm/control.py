"""Edits to functions and branches. The sweep removes the blocks that they cut off, and `mend` repairs the phis."""

import re
from collections.abc import Iterator

from deice.languages.llvm import syntax
from deice.languages.llvm.outline import Block, Function, Module
from deice.outline import Edit, Patch, Piece, Span

_DEFINE = re.compile(rb"define (?:%s )?" % syntax.LINKAGE)
_CASE = re.compile(rb"i\d+ [-\w]+, label %%%s" % syntax.NAME)
_UNWIND = re.compile(rb" to label (%%%s) unwind label %%%s" % (syntax.NAME, syntax.NAME))


def _blocks(module: Module) -> list[Block]:
    return [block for block in module.blocks.values() if block.instructions]


def drop_function(module: Module) -> Iterator[Edit]:
    """Remove a function, or leave only its declaration if something names it."""
    with_code = [each for each in module.functions if sum(len(block.instructions) for block in each.blocks) > 1]
    for function in module.functions:
        # The last function with code nearly always holds the failure. If not, other edits will empty it.
        if with_code == [function] or not (head := _DEFINE.match(module.text, function.start)):
            continue
        if module.users.get(function.symbol):
            signature = Span(head.end(), syntax.closing(module.text, function.opening))
            yield Edit(Patch(function.start, function.end, (b"declare ", signature, b"\n")), variant="declare")
        else:
            yield Edit(Patch(function.start, function.end))


def _jump(module: Module, block: Block, target: Block) -> tuple[Piece, ...]:
    """A branch to one of a block's successors. The label is copied, so that it keeps the successor alive."""
    targets = syntax.TARGET.finditer(module.text, block.instructions[-1].start, block.end)
    return b"  br ", *[Span(*match.span()) for match in targets if match[1] == target.label][:1], b"\n"


def take_one_branch(module: Module) -> Iterator[Edit]:
    for block in _blocks(module):
        last, successors = block.instructions[-1], module.successors(block)
        if last.opcode == b"invoke" and (unwind := _UNWIND.search(module.text, last.start, last.end)):
            jump = (b"\n  br label ", Span(*unwind.span(1)), b"\n")
            call = Patch(last.operands - len(last.opcode), last.operands, (b"call",))
            yield Edit(Patch(unwind.start(), last.end, jump), call, variant="invoke")
        elif last.opcode != b"br" or not module.text.startswith(b" label", last.operands):
            for target in successors:
                yield Edit(Patch(last.start, last.end, _jump(module, block, target)))
        for case in _CASE.finditer(module.text, last.start, last.end) if last.opcode == b"switch" else ():
            yield Edit(Patch(*case.span()), variant="case")


def _return(module: Module, function: Function) -> tuple[Piece, ...]:
    type_ = module.return_type(function)
    if not type_ or module.read(type_) == b"void":
        return (b"  ret void\n",)
    return b"  ret ", type_, b" %s\n" % syntax.zero_of(module.read(type_))


def _follower(module: Module, block: Block) -> Block | None:
    """The block that always comes next, if nothing else leads to it."""
    after = module.successors(block)
    if len(after) != 1 or block.instructions[-1].opcode != b"br" or after[0].phis == after[0].instructions:
        return None
    return after[0] if module.predecessors(after[0]) == [block] else None


def return_early(module: Module) -> Iterator[Edit]:
    for block in _blocks(module):
        if module.successors(block) and not _follower(module, block):
            yield Edit(Patch(block.instructions[-1].start, block.end, _return(module, block.function)))


def _relabelled(module: Module, block: Block, label: bytes) -> Iterator[Patch]:
    """Make the phis that follow a block name another in its place."""
    for phi in (phi for successor in module.successors(block) for phi in successor.phis):
        for entry, value, source in syntax.incoming(module.text, phi.operands, phi.end):
            if source == block.label:
                yield Patch(value.end, entry.end, (b", %%%s ]" % label,))


def merge_blocks(module: Module) -> Iterator[Edit]:
    """Join a chain of blocks that follow one another with no other way in or out."""
    followers = {block: after for block in _blocks(module) if (after := _follower(module, block))}
    inner = set(followers.values())
    for first in (block for block in followers if block not in inner):
        pieces, gone, block = list[Piece](), list[Patch](), first
        while block in followers:
            block = followers[block]
            gone.append(Patch(block.start, block.end))
            end = block.instructions[-1].start if block in followers else block.end
            pieces += [*_phis_as_copies(module, block), Span(block.instructions[len(block.phis)].start, end)]
        yield Edit(
            Patch(first.instructions[-1].start, first.end, (*pieces,)), *gone, *_relabelled(module, block, first.label)
        )


def _phis_as_copies(module: Module, block: Block) -> Iterator[Piece]:
    """The phis of a block with one way in, as casts that change nothing."""
    source = module.predecessors(block)[0].label
    for phi in block.phis:
        type_ = next(syntax.types_in(module.text, phi.operands, phi.end, module.types), None)
        values = {label: value for _, value, label in syntax.incoming(module.text, phi.operands, phi.end)}
        if type_ and source in values:
            yield from (b"  %%%s = freeze " % (phi.result or b""), type_, b" ", values[source], b"\n")


def skip_block(module: Module) -> Iterator[Edit]:
    """Send all that enters a block to one of its successors. The sweep removes it, so a chain can go at once."""
    for block in _blocks(module):
        sources = [source for source in dict.fromkeys(module.predecessors(block)) if source is not block]
        ways = syntax.TARGET.finditer(module.text, block.instructions[-1].start, block.end)
        for way in (way for way in ways if way[1] != block.label and sources and not block.is_pad):
            if (target := module.blocks.get((block.function, way[1]))) and target.is_pad:
                continue
            redirects = [
                Patch(*jump.span(), (Span(*way.span()),))
                for source in sources
                for jump in syntax.TARGET.finditer(module.text, source.instructions[-1].start, source.end)
                if jump[1] == block.label
            ]
            phis = _relabelled(module, block, sources[0].label) if len(sources) == 1 else ()
            yield Edit(*redirects, *phis, variant=_variant(module, block))


def _variant(module: Module, block: Block) -> str:
    return "fork" if len(module.successors(block)) > 1 else "empty" if len(block.instructions) == 1 else ""


def start_later(module: Module) -> Iterator[Edit]:
    """Enter a function where paths meet. Not within a loop, whose values would be used before they are set."""
    rank = module.rank
    for function in module.functions:
        blocks = sorted(
            (block for block in function.blocks if block.instructions and block in rank), key=rank.__getitem__
        )
        loop_end = float("-inf")
        for block in blocks[1:]:
            sources, first = module.predecessors(block), blocks[0]
            if len(sources) > 1 and rank[block] > loop_end and first not in sources and not block.is_pad:
                yield Edit(Patch(first.instructions[-1].start, first.end, _jump(module, sources[0], block)))
            loop_end = max([loop_end, *(rank.get(source, 0) for source in sources)])
