"""C and C++ as tokens, with brackets and template angle brackets matched."""

import re
from array import array
from collections.abc import Iterator
from itertools import accumulate
from sys import intern

from deice.outline import Patch, Piece, Source, Span

Range = tuple[int, int]
"""Token indices: the first, and one past the last."""

COMMENT = r"//(?:\\\r?\n|[^\n])*+|/\*(?s:.*?)(?:\*/|\Z)"
LINE_MARKER = r"\#[ \t]*(?:line[ \t]+)?\d[^\n]*+"
STRING = (
    r"(?:u8|[uUL])?(?:R\"(?P<delimiter>[^\s()\\]{0,16})\((?s:.*?)(?:\)(?P=delimiter)\"|\Z)"
    r"|\"(?:\\(?s:.)|[^\"\\\n])*+\"|'(?:\\.|[^'\\\n])*+')\w*"
)
NUMBER = r"\.?\d(?:[eEpP][+-]|'\w|[\w.])*+"
# `>` always stands alone, since two of them may close two template argument lists.
_TOKEN = re.compile(
    rf"((?:\s++|\xef\xbb\xbf|{COMMENT}|{LINE_MARKER})*+"
    rf"([][(){{}},;>~?]|{STRING}|{NUMBER}|[\w$\x80-\xff]++|::|\#(?:\\\r?\n|/\*(?s:.*?)\*/|[^\n])*+\n?"
    r"|\.\.\.|->\*?|<=>|<<<|<<=?|&&|\|\||\+\+|--|[-+*/%&|^!=<]=|(?s:.)|\Z))",
    re.ASCII,
)
_CLOSER = {"(": ")", "[": "]", "{": "}"}
_ENDS_ANGLES = frozenset([";", ")", "]", "}", ""])
_BRACKETS = frozenset("()[]{}")
PADDING = 4  # Empty tokens after each file, so that looking ahead needs no bounds check.
LONGEST_ANGLES = 5000


def is_word(token: str) -> bool:
    return token.isidentifier() or ((token[:1] > "\x7f" or "$" in token) and token[0] not in "\"'#")


class Tokens:
    """A token's span begins where the one before it ends, so a cut takes the space and comments before it."""

    def __init__(self, source: Source) -> None:
        self.words: list[str] = []
        self.offsets = array("q", [0])
        self.files: list[Range] = []
        self.partner: dict[int, int] = {}  # From an opening bracket to its closing one.
        self.templates = {"static_cast", "const_cast", "reinterpret_cast", "dynamic_cast", "template"}
        self.templates |= {"__type_pack_element", "__make_integer_seq", "__builtin_common_type"}
        self._angles: dict[int, int] = {}
        for data in source.files.values():
            self._read(data.decode("latin-1"))

    def _read(self, text: str) -> None:
        first, lengths = len(self.words), array("q")
        for match in _TOKEN.finditer(text):
            self.words.append(intern(match[2]))
            lengths.append(match.end() - match.start())
        last = self.words.index("", first)
        self.words += [""] * PADDING
        lengths.extend([0] * PADDING)
        self.offsets.extend(accumulate(lengths, initial=self.offsets.pop()))
        self.files.append((first, last))
        words, stack = self.words, []
        for index in [index for index in range(first, last) if words[index] in _BRACKETS]:
            if words[index] in _CLOSER:
                stack.append(index)
            elif stack and _CLOSER[words[stack[-1]]] == words[index]:
                self.partner[stack.pop()] = index

    def closer(self, index: int, surely_template: bool = False) -> int:
        """The token that closes the bracket or template argument list at `index`; else `index` itself."""
        if self.words[index] != "<":
            return self.partner.get(index, index)
        if index not in self._angles and (surely_template or self._follows_template(index)):
            self._match_angles(index)
        return self._angles.get(index, index)

    def _follows_template(self, index: int) -> bool:
        if self.words[index - 1] in self.templates or self.words[index - 2] == "template":
            return True
        # A header that is still an `#include` line declares templates unseen.
        return self.words[index - 3 : index - 1] == ["std", "::"] and not self.is_spaced(index)

    def _match_angles(self, first: int) -> None:
        words, stack, index = self.words, [first], first + 1
        while stack and words[index] not in _ENDS_ANGLES and index - first < LONGEST_ANGLES:
            if words[index] == ">" and (words[index + 1] != "=" or self.is_spaced(index + 1)):
                self._angles[stack.pop()] = index
            elif words[index] == "<" and self._follows_template(index):
                stack.append(index)
            index = self.partner.get(index, index) + 1
        self._angles.update((opener, opener) for opener in stack)

    def launch_end(self, index: int) -> int:
        """The token after `>>>`, if a kernel's launch begins at `index`; else `index` itself."""
        end = index
        while self.words[index] == "<<<" and self.words[end] not in _ENDS_ANGLES:
            if self.words[end : end + 4] == [">", ">", ">", "("]:
                return end + 3
            end = self.partner.get(end, end) + 1
        return index

    def is_spaced(self, index: int) -> bool:
        """Whether anything stands between this token and the one before."""
        return self.offsets[index + 1] - self.offsets[index] > len(self.words[index])

    def after(self, index: int) -> int:
        """The next token at the same depth."""
        return self.closer(index) + 1

    def walk(self, first: int, last: int) -> Iterator[int]:
        """The tokens of a range that lie outside all of its brackets, opening brackets included."""
        while first < last:
            yield first
            first = self.closer(first) + 1

    def find(self, first: int, last: int, *wanted: str) -> int:
        return next((index for index in self.walk(first, last) if self.words[index] in wanted), last)

    def split(self, first: int, last: int, separator: str = ",") -> list[Range]:
        items = []
        while first < last:
            items.append((first, end := self.find(first, last, separator)))
            first = end + 1
        return items

    def items(self, opener: int) -> list[Range]:
        """The comma-separated items within a bracket."""
        return self.split(opener + 1, self.closer(opener))

    def span(self, first: int, last: int) -> Span:
        return Span(self.offsets[first], self.offsets[last])

    def put(self, first: int, last: int, *pieces: Piece) -> Patch:
        """Replace a range of tokens by the pieces, or by nothing."""
        return Patch(self.offsets[first], self.offsets[last], pieces)

    def cut_item(self, items: list[Range], index: int) -> Patch:
        """Remove one item of a list, and a comma with it."""
        if index + 1 < len(items):
            return self.put(items[index][0], items[index + 1][0])
        return self.put(items[index - 1][1] if index else items[index][0], items[index][1])
