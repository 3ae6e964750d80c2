"""An outline over a syntax tree. Names are bare words, so what the grammar cannot parse still keeps its needs alive."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from deice.languages.tree.syntax import Items, Syntax, count_faults, parse
from deice.model import Files
from deice.outline import Key, Node, Outline, Source, Span

WORD = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*")
_CLOSER = {"(": ")", "[": "]", "<": ">"}


class Item(Node):
    """A declaration, a statement or a body. `own` is its syntax, less that of its children."""

    def __init__(self, kind: str, syntax: Syntax) -> None:
        super().__init__(kind, syntax.start, syntax.end)
        self.syntax = syntax
        self.own: list[Syntax] = []


def _holder_of(block: Syntax) -> Syntax:
    return next((holder for holder in block.ancestors() if holder.type != "function_body"), block)


class TreeOutline(Outline):
    grammar: ClassVar[str]
    comments: ClassVar[Collection[str]]
    names: ClassVar[Collection[str]]
    functions: ClassVar[Collection[str]]
    type_declarations: ClassVar[Collection[str]]
    aliases: ClassVar[Collection[str]]
    blocks: ClassVar[Collection[str]]  # Their named children are statements.
    optional: ClassVar[Collection[str]]  # May go whole.
    fixed_lists: ClassVar[Collection[str]]  # An item cannot go from these alone.
    bounds: ClassVar[Collection[str]]  # The types that they hold are protocols or traits.
    # Lists that are not in brackets: the token before the first item (if any), and those that end the last.
    bare_lists: ClassVar[Mapping[str, tuple[str, Sequence[str]]]]
    plain_types: ClassVar[Sequence[bytes]]
    diverging: ClassVar[bytes]  # An expression that never returns.

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.roots = [self.parse(data, source.spans[name].start) for name, data in source.files.items()]
        self.all = [syntax for root in self.roots for syntax in root.walk()]
        self.types = {name: syntax for syntax in self.all if (name := self.declared_type(syntax))}
        self.items: list[Item] = []
        for root in self.roots:
            self._add_below(root, None)

    @classmethod
    def parse(cls, data: bytes, offset: int = 0) -> Syntax:
        return parse(cls.grammar, cls.masked(data), offset)

    @classmethod
    def count_faults(cls, data: bytes) -> int:
        return count_faults(cls.grammar, cls.masked(data))

    @classmethod
    def masked(cls, data: bytes) -> bytes:
        """The text, at the same offsets, without what the grammar does not know."""
        return data

    @classmethod
    def without_comments(cls, files: Files) -> Iterator[Files]:
        def stripped(data: bytes) -> bytes:
            parts, position = [], 0
            for syntax in cls.parse(data).walk():
                if syntax.type in cls.comments and syntax.start >= position:
                    parts += [
                        data[position : syntax.start],
                        b"\n" if b"\n" in data[syntax.start : syntax.end] else b" ",
                    ]
                    position = syntax.end
            return b"".join(parts) + data[position:]

        if (plain := {name: stripped(data) for name, data in files.items()}) != files:
            yield plain

    def _add_below(self, syntax: Syntax, parent: Item | None) -> None:
        for child in syntax.children:
            item = self.item_for(child, parent) if child.is_named else None
            if item:
                item.droppable &= not self._is_result(child)
                item.own.append(child)
                self.add(item, parent)
                self.items.append(item)
            elif parent:
                parent.own.append(child)
            self._add_below(child, item or parent)

    @property
    def plain_values(self) -> Sequence[bytes]:
        raise NotImplementedError

    def item_for(self, syntax: Syntax, parent: Item | None) -> Item | None:
        """The node for this syntax, if it is one that is kept or dropped whole."""
        raise NotImplementedError

    def statements_of(self, block: Syntax) -> list[Syntax]:
        return [child for child in block.children if child.is_named] if block.type in self.blocks else []

    def gives_a_value(self, block: Syntax) -> bool:
        """Whether a block may have to end in a value or a jump."""
        holder = _holder_of(block)
        return bool(holder.get("->")) if holder.type in self.functions else not holder.type.startswith(("for", "while"))

    def _is_result(self, statement: Syntax) -> bool:
        """Whether a statement is the one that gives its function's result, so that it can only be replaced."""
        block = statement.parent
        if not block or self.statements_of(block)[-1:] != [statement]:
            return False
        holder = _holder_of(block)
        if holder.type in ("do_statement", "catch_block", "switch_entry"):
            return self._is_result(holder if holder.type == "do_statement" else holder.parent or holder)
        return holder.type in ("guard_statement", "computed_property", "computed_getter") or bool(holder.get("->"))

    def is_type(self, syntax: Syntax) -> bool:
        raise NotImplementedError

    def is_expression(self, syntax: Syntax) -> bool:
        raise NotImplementedError

    def binds(self, name: Syntax) -> bool:
        """Whether a name is declared here, not used."""
        raise NotImplementedError

    def is_optional_clause(self, syntax: Syntax, token: str) -> bool:
        """Whether a token may go with what follows it."""
        return token in ("->", "=") and syntax.type not in (*self.aliases, "assignment", "assignment_expression")

    def bases_of(self, declaration: Syntax) -> list[str]:
        """What a type inherits from or conforms to."""
        raise NotImplementedError

    def arguments_after(self, name: Syntax) -> Syntax | None:
        """The bracketed arguments of the call that this name makes, if it makes one."""
        raise NotImplementedError

    def parameters_of(self, function: Syntax) -> Items | None:
        return self.items_in(function.get("parameters") or function)

    def called_as(self, function: Syntax) -> str:
        return self.name_of(function)

    def argument_for(self, parameters: Items, index: int, arguments: Items) -> int | None:
        """Which argument a parameter gets. A receiver comes first and has none, so count from the end."""
        position = len(arguments.items) - len(parameters.items) + index
        return position if position >= 0 else None

    def declared_type(self, syntax: Syntax) -> str | None:
        return self.name_of(syntax) if syntax.type in self.type_declarations or syntax.type in self.aliases else None

    def find_uses(self, node: Node) -> list[tuple[int, Key]]:
        """A declaration uses its own name too, which keeps its extensions, overloads and witnesses with it."""
        edges = [node.start, *(edge for child in node.children for edge in (child.start, child.end)), node.end]
        matches = (
            match for gap in zip(edges[::2], edges[1::2], strict=True) for match in WORD.finditer(self.text, *gap)
        )
        return [(match.start(), key) for match in matches for key in self.keys_of(match)]

    def keys_of(self, word: re.Match[bytes]) -> Sequence[Key]:
        return [word[0].decode(errors="replace")]

    def spelling(self, syntax: Syntax | Span | None) -> str:
        return self.text[syntax.start : syntax.end].decode(errors="replace") if syntax else ""

    def words_in(self, syntax: Syntax | Span | None) -> list[str]:
        words = WORD.findall(self.text, syntax.start, syntax.end) if syntax else []
        return [word.decode(errors="replace") for word in words]

    def name_of(self, syntax: Syntax) -> str:
        return self.spelling(syntax.get("name")).strip("`").removeprefix("r#")

    def focused(self) -> Iterator[Syntax]:
        """The syntax that is worth fine edits."""
        return (syntax for node in self.focus if isinstance(node, Item) for syntax in node.own)

    @cached_property
    def mentions(self) -> dict[str, list[Syntax]]:
        found = defaultdict(list)
        for syntax in self.all:
            if syntax.type in self.names:
                found[self.spelling(syntax)].append(syntax)
        return found

    def items_in(self, syntax: Syntax) -> Items | None:
        """The list that some syntax holds directly."""
        children = [child for child in syntax.children if child.type not in self.comments]
        types = [child.type for child in children]
        if syntax.type in self.bare_lists:
            opener, closers = self.bare_lists[syntax.type]
        elif opener := next((kind for kind in types if kind in _CLOSER and _CLOSER[kind] in types), ""):
            closers = [_CLOSER[opener]]
        else:
            return None
        if opener and opener not in types:
            return None
        first = types.index(opener) + 1 if opener else 0
        last = next((index for index in range(first, len(types)) if types[index] in closers), len(types))
        if first == last:
            return Items([])
        is_kept = opener in ("(", "[", "{", "")
        whole = (
            None
            if is_kept
            else Span(children[first - 1].start, children[min(last - (opener != "<"), len(types) - 1)].end)
        )
        if whole and (before := syntax.parent and syntax.parent.get("::")) and before.end == whole.start:
            whole = Span(before.start, whole.end)  # Rust's `::<T>`.
        return Items.among(children[first:last], (",", "+", "&") if syntax.type in self.bare_lists else (",",), whole)
