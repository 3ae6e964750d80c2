"""GLSL, read as C: its own keywords stand in for the ones of C that play the same part."""

import re
from collections.abc import Iterator
from dataclasses import replace

from deice.languages import cpp
from deice.languages.cpp.declarations import Decl
from deice.languages.cpp.index import CppIndex
from deice.languages.cpp.tokens import Tokens, is_word
from deice.outline import Edit, Pass, Source

_STORAGE = frozenset(
    """uniform buffer shared in out inout attribute varying rayPayloadEXT rayPayloadInEXT hitAttributeEXT
    callableDataEXT callableDataInEXT shaderRecordEXT taskPayloadSharedEXT""".split()
)
_QUALIFIERS = frozenset(
    """readonly writeonly coherent highp mediump lowp flat smooth noperspective centroid sample patch invariant precise
    perprimitiveEXT nonuniformEXT""".split()
)
_BUILT_IN_TYPE = re.compile(r"[bdiu]?vec[234]|d?mat[234](?:x[234])?|uint|int|float|bool|double")


class GlslOutline(CppIndex):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        for node in self.nodes:
            node.entry &= node.name == "main"

    def read_tokens(self, source: Source) -> Tokens:
        """An interface block is an anonymous struct: without an instance name, its members are global."""
        tokens = Tokens(source)
        words = tokens.words
        for index, word in enumerate(words):
            if word == "layout":
                words[index] = "__attribute__"
            elif word in _STORAGE or (word in _QUALIFIERS and is_word(words[index + 1])):
                words[index] = "extern"
            elif words[index - 1] == "extern" and is_word(word) and words[index + 1] == "{":
                words[index] = "struct"
        return tokens

    def constructions(self, struct: Decl) -> list[int]:
        """The opening bracket of each call of a struct's constructor."""
        return [index + 1 for index in self.mentions(struct) if self.words[index + 1] == "("]


def drop_member(outline: GlslOutline) -> Iterator[Edit]:
    """Remove a struct's member together with its argument in every construction."""
    tokens = outline.tokens
    for struct in outline.decls("class"):
        members = outline.members(struct)
        calls = [tokens.items(opener) for opener in outline.constructions(struct)] if struct.path else []
        if len(members) > 1 and calls and all(len(arguments) == len(members) for arguments in calls):
            for index, member in enumerate(members):
                yield Edit(outline.cut(member), *(tokens.cut_item(arguments, index) for arguments in calls))


def drop_layout_item(outline: GlslOutline) -> Iterator[Edit]:
    for index, word in enumerate(outline.words):
        if word == "__attribute__" and len(items := outline.tokens.items(index + 1)) > 1:
            yield from (Edit(outline.tokens.cut_item(items, position)) for position in range(len(items)))


def make_zero(outline: GlslOutline) -> Iterator[Edit]:
    """GLSL converts no number to a vector or a truth value, so C's `0` will not do."""
    tokens, words = outline.tokens, outline.words
    for index, word in enumerate(words):
        if _BUILT_IN_TYPE.fullmatch(word) and words[index + 1] == "(":
            yield Edit(tokens.put(index + 2, tokens.closer(index + 1), b"0"), variant="constructor")
        elif word in ("if", "while") and words[index + 1] == "(":
            yield Edit(tokens.put(index + 2, tokens.closer(index + 1), b"true"), variant="condition")
    for variable in outline.decls("variable", "parameter"):
        if variable.type and words[variable.type[0]] == "bool" and (mentions := outline.mentions(variable)):
            yield Edit(*(tokens.put(index, index + 1, b" true") for index in mentions), variant="truth")


LANGUAGE = replace(
    cpp.LANGUAGE,
    name="glsl",
    suffixes=".glsl .vert .frag .comp .geom .tesc .tese .mesh .task .rgen .rint .rahit .rchit .rmiss .rcall".split(),
    outline=GlslOutline,
    passes=(*cpp.LANGUAGE.passes, Pass(drop_member, 0.6), Pass(drop_layout_item, 0.7), Pass(make_zero, 0.5)),
)
