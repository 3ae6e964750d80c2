"""C, C++, and the dialects that share their syntax."""

from deice.languages import generic
from deice.languages.cpp.outline import CppOutline
from deice.outline import Language, Pass
from deice.outline.language import drop_node, stub_body

LANGUAGE = Language(
    name="c++",
    suffixes=".c .i .h .cc .cpp .cxx .c++ .cp .C .ii .hpp .hh .hxx .inc .tcc .cppm .cu .cuh .cup .hip .cl".split(),
    outline=CppOutline,
    passes=(
        Pass(drop_node, 0.5),
        Pass(stub_body, 0.8),
        Pass(generic.drop_tokens, 0.05, max_bytes=5_000, last_resort=True),
    ),
)
