"""Comments out at the start, and a readable layout at the end."""

import re
from collections.abc import Iterator

from deice.languages.cpp import words as w
from deice.languages.cpp.statements import starts_operand
from deice.languages.cpp.tokens import COMMENT, LINE_MARKER, NUMBER, STRING, Tokens, is_word
from deice.model import Files
from deice.outline import Edit, Outline, Patch, Source

_TRIVIA = re.compile(rf"{STRING}|\w{{2,}}+(?<!u8)(?<!R)|{NUMBER}|(?P<trivia>{COMMENT}|^{LINE_MARKER})".encode(), re.M)
_HAS_TRIVIA = re.compile(rb"^# \d|^[^\"\n]*/[/*]|\t|\r", re.M)
_TIGHT_AFTER = frozenset(["(", "[", "::", ".", "~", "!"])
_TIGHT_BEFORE = frozenset([")", "]", ",", ";", ".", "...", "["])
_SPACED_BEFORE_PAREN = frozenset(["if", "for", "while", "switch", "catch", "requires", *w.PREFIX_WORDS]) - {"sizeof"}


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


def _is_spaced(words: list[str], index: int, angles: set[int]) -> bool:
    before, word = words[index - 1], words[index]
    is_operand = not starts_operand(words, index) or (before == ">" and index - 1 in angles)
    if before == "operator" or (words[index - 2] == "operator" and not is_word(word)):
        return is_word(word)
    if before == ">" and index - 1 not in angles and word in (">", "="):
        return False
    if index in angles:
        return before == "template" and word == "<"
    if (
        (word in _TIGHT_BEFORE and (word != "[" or is_operand))
        or before in _TIGHT_AFTER
        or (before == "<" and index - 1 in angles)
    ):
        return False
    if word == "(":
        return before in _SPACED_BEFORE_PAREN or not (is_operand or before in ("*", "&", "sizeof"))
    if word == "->" or before == "->":
        return words[index - 1 - (before == "->")] in ("const", "noexcept")
    if word in ("::", "++", "--") or word == "}":
        return (not is_operand and before not in ("{",)) or before in w.KEYWORDS if word != "}" else False
    if before in ("*", "&", "&&", "-", "+", "++", "--"):
        return (before[0] == word[0] and before[0] != "*") or not (
            starts_operand(words, index - 1) or _follows_type(words, index - 1, angles)
        )
    return before != "{"


def _follows_type(words: list[str], index: int, angles: set[int]) -> bool:
    before = words[index - 1]
    starts_line = words[index - 2] in (";", "{", "}", "const", "") and is_word(before)
    return words[index] in ("*", "&", "&&") and (before in w.KEYWORDS or index - 1 in angles or starts_line)


def layout(data: bytes) -> bytes:
    """One declaration or statement a line, indented by depth."""
    if any(match["trivia"] for match in _TRIVIA.finditer(data)):
        return data  # The failure needs these comments, and so probably this layout.
    tokens = Tokens(Source({"": data}))
    words, (_, count) = tokens.words, tokens.files[0]
    tokens.templates.update(
        words[index - 1] for index in range(count) if words[index] == "<" and _is_tight(tokens, data, index)
    )
    angles = {
        end
        for index in range(count)
        if words[index] == "<" and tokens.closer(index) > index
        for end in (index, tokens.closer(index))
    }
    lines, line, blocks, parens = [], "", list[int](), [0]
    for index, word in enumerate(words[:count]):
        if blocks and index == blocks[-1]:
            lines += [line] if line else []
            line = ""
            blocks.pop()
            parens.pop()
        if word.startswith("#"):
            lines += [*([line] if line else []), word.rstrip()]
            line = ""
            continue
        line += (" " * _is_spaced(words, index, angles) if line else "  " * len(blocks)) + word
        parens[-1] += (word == "(") - (word == ")")
        opens_block = (word == "{" and ";" in words[index : tokens.closer(index)]) or (
            word == "{" and words[tokens.closer(index) - 1] == "}" and words[index - 1] not in ("=", ",", "{", "(")
        )
        if opens_block:
            blocks.append(tokens.closer(index))
            parens.append(0)
        ends_block = word == "}" and words[index + 1] not in (";", ",", ")", "(", "}", "else", "catch", ".", ">")
        if opens_block or (not parens[-1] and (word == ";" or ends_block)):
            lines.append(line)
            line = ""
    return "".join(f"{text}\n" for text in [*lines, line] if text).encode("latin-1")


def _is_tight(tokens: Tokens, data: bytes, index: int) -> bool:
    return data[tokens.offsets[index] : tokens.offsets[index] + 1] == b"<" and is_word(tokens.words[index - 1])
