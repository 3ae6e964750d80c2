"""Comments out at the start, and a readable layout at the end."""

import re
from collections.abc import Iterator

from deice.languages.cpp.declarations import is_name
from deice.languages.cpp.tokens import COMMENT, LINE_MARKER, NUMBER, STRING, Tokens
from deice.model import Files
from deice.outline import Edit, Outline, Patch, Source

_TRIVIA = re.compile(rf"{STRING}|\w{{2,}}+(?<!u8)(?<!R)|{NUMBER}|(?P<trivia>{COMMENT}|^{LINE_MARKER})".encode(), re.M)
_HAS_TRIVIA = re.compile(rb"^# \d|^[^\"\n]*/[/*]|\t|\r", re.M)
_TIGHT_AFTER = frozenset(["(", "[", "::", ".", "~", "!"])
_TIGHT_BEFORE = frozenset([")", "]", ",", ";"])
_GOES_ON_AFTER_BLOCK = frozenset([";", ",", ")", "(", "}", "else", "catch", ".", ">"])


def normal_forms(files: Files) -> Iterator[Files]:
    """Without comments, tabs and line markers, the places in error messages are places in the file."""
    if not any(_HAS_TRIVIA.search(data) for data in files.values()):
        return
    plain = {
        name: _TRIVIA.sub(_blank, data).replace(b"\t", b" ").replace(b"\r\n", b"\n") for name, data in files.items()
    }
    yield plain
    # Compilers forgive more in a system header, so the next best is to call the whole file one.
    if any(re.search(rb"^# \d", data, re.M) for data in files.values()):
        yield {name: b'# 2 "%s" 3\n' % name.encode() + data for name, data in plain.items()}


def _blank(match: re.Match[bytes]) -> bytes:
    return b" " if match["trivia"] else match[0]


def drop_comment(outline: Outline) -> Iterator[Edit]:
    for start, end in outline.source.spans.values():
        if _HAS_TRIVIA.search(outline.text, start, end):
            yield from (
                Edit(Patch(*match.span())) for match in _TRIVIA.finditer(outline.text, start, end) if match["trivia"]
            )


def _is_spaced(tokens: Tokens, index: int) -> bool:
    """The author's spacing, mended where edits have joined tokens that were apart."""
    before, word = tokens.words[index - 1 : index + 1]
    is_angle = before == "<" and (not tokens.is_spaced(index - 1) or tokens.words[index - 2] == "template")
    opens_arguments = is_angle and word != "::"
    if before in _TIGHT_AFTER or word in _TIGHT_BEFORE or opens_arguments or before + word in ("{}", "<>"):
        return False
    is_balanced = before in ("=", ":", "?") and tokens.is_spaced(index - 1)
    follows_head = before == ")" and word.isidentifier()
    return before in (",", ";") or follows_head or is_balanced or tokens.is_spaced(index) or _opens_block(tokens, index)


def _opens_block(tokens: Tokens, index: int) -> bool:
    """Whether this is a brace around statements or members, which get lines of their own."""
    words, closer = tokens.words, tokens.closer(index)
    if words[index] != "{":
        return False
    holds_bodies = words[closer - 1] == "}" and words[index - 1] not in ("=", ",", "{", "(")
    return ";" in words[index:closer] or (holds_bodies and words[closer + 1] not in (")", ","))


def _ends_line(words: list[str], index: int) -> bool:
    if words[index] != "}":
        return words[index] == ";"
    name = index + 1 + (words[index + 1] == "*")
    has_declarator = is_name(words[name]) and words[name + 1] in (";", ",", "[")
    return words[index + 1] not in _GOES_ON_AFTER_BLOCK and not has_declarator


def layout(data: bytes) -> bytes:
    """One declaration or statement a line, indented by depth."""
    if any(match["trivia"] for match in _TRIVIA.finditer(data)):
        return data  # The failure needs these comments, and so probably this layout.
    tokens = Tokens(Source({"": data}))
    words, lines = tokens.words, [""]
    closers: list[int] = []  # Of the blocks that are open.
    parens = [0]  # How many are open within each of those.
    for index in range(*tokens.files[0]):
        word = words[index]
        if index in closers[-1:]:
            lines.append("")
            del closers[-1], parens[-1]
        if word.startswith("#"):
            lines += [word.rstrip(), ""]
            continue
        lines[-1] += (" " * _is_spaced(tokens, index) if lines[-1] else "  " * len(closers)) + word
        parens[-1] += (word == "(") - (word == ")")
        if _opens_block(tokens, index):
            closers.append(tokens.closer(index))
            parens.append(0)
            lines.append("")
        elif not parens[-1] and _ends_line(words, index):
            lines.append("")
    return "".join(f"{line}\n" for line in lines if line).encode("latin-1")
