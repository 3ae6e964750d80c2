"""The rewrites for programs that are run."""

import re

import pytest

from deice.languages import language_of
from deice.languages.cpp import flow
from deice.outline import Source
from deice.reduction.state import State

C = language_of("p.c")


def edited(rewrite, text):
    """Every result, without the spaces that part nothing."""
    outline = C.outline(Source({"p.c": text.encode()}))
    state = State(C, outline, [], {node for node in outline.nodes if node.entry})
    results = (state.patched(edit.patches).files["p.c"].decode() for edit in rewrite(state.outline))
    return [re.sub(r"\s", "", result) for result in results]


@pytest.mark.parametrize(
    ("rewrite", "before", "after"),
    [
        (
            flow.print_earlier_value,
            'int printf(char *, ...); int s; int main() { if (s) s ^= s + 1; printf("%x", s); }',
            'int printf(char *, ...); int s; int main() { if (s) printf("%d\\n", (int)(s + 1)); }',
        ),
        (
            flow.run_loop_once,
            "int s; int main() { if (s) for (int i = s - 1; i < 9; i++) { s += i * 2; s++; } }",
            "int s; int main() { if (s) { s += (s - 1) * 2; s++; } }",
        ),
        (
            flow.run_loop_once,
            "int i; int main() { for (i = 2; i < 9; i++) i *= 2; }",
            "int i; int main() { i = 2; i *= 2; }",
        ),
        (
            flow.inline_only_call,
            "int f(int *p) { int n = p[0]; return n + 1; } int main() { int s = 1; s = 2 * f(&s); }",
            "int main() { int s = 1; int n = (&s)[0]; s = 2 * (n + 1); }",
        ),
        (
            flow.inline_only_call,
            "int s; int f(int n) { s = n; return 0; } int main() { f(3); return s; }",
            "int s; int main() { s = 3; return s; }",
        ),
        (
            flow.forward_store,
            "int main() { int a[2], n = 1; a[1] = n + 2; return a[1] * 3; }",
            "int main() { int a[2], n = 1; return (n + 2) * 3; }",
        ),
        (
            flow.simplify_array,
            "int f(int *); int main() { int a[2] = {7, 8}; return a[1] + f(a); }",
            "int f(int *); int main() { int a = 7; return a + f(&a); }",
        ),
        (
            flow.cancel_address,
            "int main() { struct { int b; } a = {1}; return (&a)->b; }",
            "int main() { struct { int b; } a = {1}; return a.b; }",
        ),
    ],
)
def test_a_rewrite_and_that_it_leaves_a_library_alone(rewrite, before, after):
    assert edited(rewrite, before) == [re.sub(r"\s", "", after)]
    assert not edited(rewrite, before.replace("main", "start"))


def test_a_function_with_an_early_return_is_not_inlined():
    assert not edited(flow.inline_only_call, "int f(int n) { if (n) return 1; return 2; } int main() { f(3); }")
