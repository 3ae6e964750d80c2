"""What the languages that tree-sitter parses have in common. A language fills in the tables of `TreeOutline`."""

from deice.languages.tree.outline import Item, TreeOutline
from deice.languages.tree.syntax import Items, Syntax

__all__ = ["Item", "Items", "Syntax", "TreeOutline"]
