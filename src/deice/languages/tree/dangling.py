"""Leave out, without a test, the edits that would leave a name with no declaration."""

import functools
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from deice.languages.tree.outline import TreeOutline
from deice.languages.tree.syntax import Syntax
from deice.outline import Edit, Span
from deice.outline.edits import Patches

MOST_BYTES = 20_000  # In a larger file edits go in batches, and errors name the wrong ones.


class _Bindings:
    def __init__(self, outline: TreeOutline) -> None:
        self.outline = outline
        self.binders = [syntax for syntax in outline.all if syntax.type in outline.names and outline.binds(syntax)]
        self.by_name: dict[str, list[Syntax]] = defaultdict(list)
        for binder in self.binders:
            self.by_name[outline.spelling(binder)].append(binder)

    def dangles(self, edit: Edit) -> bool:
        patches = Patches(edit.patches)
        copies = [piece for patch in edit.patches for piece in patch.pieces if isinstance(piece, Span)]
        written = b" ".join(piece for patch in edit.patches for piece in patch.pieces if isinstance(piece, bytes))

        def stays(syntax: Syntax) -> bool:
            return not patches.covers(*syntax.span) or any(start <= syntax.start < end for start, end in copies)

        for patch in edit.patches:
            low, high = (bisect_left(self.binders, at, key=lambda binder: binder.start) for at in patch[:2])
            for binder in self.binders[low:high]:
                name = self.outline.spelling(binder)
                if name.encode() not in written.split() and not stays(binder):
                    rivals = list(filter(stays, self.by_name[name]))
                    uses = (use for use in self.outline.mentions[name] if stays(use) and use not in rivals)
                    if any(self._needs(use, binder) and not any(_sees(use, other) for other in rivals) for use in uses):
                        return True
        return False

    def _needs(self, use: Syntax, binder: Syntax) -> bool:
        """Whether a name surely means a declaration of these files. A label or a member of some value may not."""
        text = self.outline.text
        before = text[max(0, use.start - 80) : use.start].rstrip()
        if before.endswith((b".", b"::")):
            owner = self.outline.words_in(Span(max(0, use.start - 80), use.start))[-1:]
            is_own = any(word in ("self", "Self") or word in self.outline.types for word in owner)
            return is_own and before.rstrip(b".:")[-1:].isalnum() and _scope(binder).type not in self.outline.functions
        return _sees(use, binder) and not (text.startswith(b":", use.end) and not text.startswith(b"::", use.end))


def _scope(binder: Syntax) -> Syntax:
    """The function in which a parameter or a local variable lives, or else the file."""
    holders = [holder for holder in binder.ancestors() if holder is not binder.parent or binder.field != "name"]
    return next(
        (holder for holder in holders if holder.get("parameters", "function_body")), holders[-1] if holders else binder
    )


def _sees(use: Syntax, binder: Syntax) -> bool:
    scope = _scope(binder)
    return scope.parent is None or scope.holds(use)


@functools.lru_cache(maxsize=1)
def _bindings(outline: TreeOutline) -> _Bindings:
    return _Bindings(outline)


def without_dangling(propose: Callable[[Any], Iterator[Edit]]) -> Callable[[Any], Iterator[Edit]]:
    @functools.wraps(propose)
    def filtered(outline: TreeOutline) -> Iterator[Edit]:
        is_small = len(outline.text) <= MOST_BYTES
        return (edit for edit in propose(outline) if not (is_small and _bindings(outline).dangles(edit)))

    return filtered
