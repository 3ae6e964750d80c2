"""A program as a tree of byte spans with names, edits to it as data, and the sweep."""

from deice.outline.edits import Edit, Patch, Piece, Span
from deice.outline.language import Language, Pass, count_tokens
from deice.outline.nodes import Key, Node, Outline
from deice.outline.source import Source

__all__ = ["Edit", "Key", "Language", "Node", "Outline", "Pass", "Patch", "Piece", "Source", "Span", "count_tokens"]
