"""The C++ outline: what a sweep keeps, what each rewrite proposes, and the final layout."""

import subprocess

import pytest
from support import needs

from deice.languages import language_of
from deice.outline import Source
from deice.outline.language import TOKEN
from deice.reduction.state import State

CPP = language_of("a.cpp")
PASSES = {source.propose.__name__: source for source in CPP.passes}


def swept(text):
    outline = CPP.outline(Source({"a.cpp": text.encode()}))
    return State(CPP, outline, [], {node for node in outline.nodes if node.entry})


def words(data):
    return b" ".join(TOKEN.findall(data))


@needs("g++")
@pytest.mark.parametrize(
    "text",
    [
        "struct R { int *begin(); int *end(); int spare(); }; void f(R r) { for (int x : r) {} }",
        "namespace n { struct A {}; void g(A); void spare(A); } void f(n::A a) { g(a); }",
        "namespace n { inline namespace v1 { int g(); int spare(); } } int f() { return n::g(); }",
        "namespace n { struct A; bool operator==(A &, A &); int spare(); } using n::operator==;"
        "struct B {}; bool operator==(B, B); bool f(B b) { return b == b; }",
        "template <bool> struct I; template <int N, class> struct spare;"
        "template <int N> struct spare<N, I<N >= 1>> {}; void f() {}",
        "namespace n { int g(int); int spare(); } int f(int n) { return n::g(n); }",
        "int g(); int spare(); void f(int x) { if (x) ::g(); }",
        "namespace n { int x, y; int spare(); } int f() { using namespace n; return x; }",
        "namespace n { template <class T> T g(T); int spare(); } namespace m { using n::g; int g(); }"
        "int f() { return m::g(1); }",
        "struct spare; int get(spare *); struct A { int get(); }; int f(A a) { return a.get(); }",
        "#include <spare/b.h>\n#include <array>\n"
        "static int g() { return spare::x; } std::array<int, 1> f() { return {}; }",
        "struct A { A operator+(A); A spare(); }; A f(A a) { return a + a; }",
        "struct P { int a, b; static int spare; }; P f() { return {1, 2}; }",
        "struct B { int x; int spare(); }; template <class T> struct D : T { int g() { return this->x; } };"
        "int f() { return D<B>().g(); }",
        "struct spare; struct A; template <class T> struct S; template <> struct S<spare> {};"
        "template <> struct S<A> {}; S<A> f() { return {}; }",
        "class A { friend struct B; int x; int spare(); public: A(); }; struct B { int g(A a) { return a.x; } };"
        "int f() { return B().g({}); }",
        "template <class T> class A { friend T; int x; int spare(); public: A(); };"
        "struct B { int g(A<B> a) { return a.x; } }; int f() { return B().g({}); }",
        'const char *s = R"x(" } )x"; int spare; const char *f() { return s; }',
    ],
)
def test_a_sweep_keeps_what_is_used_without_being_named(text):
    result = swept(text).files["a.cpp"]
    assert b"spare" not in result
    check = subprocess.run(["g++", "-std=c++20", "-fsyntax-only", "-xc++", "-"], input=result, capture_output=True)
    assert check.returncode == 0, (result, check.stderr)


@pytest.mark.parametrize(
    ("rewrite", "before", "after"),
    [
        ("drop_statement", "void f() { int a = 1; g(a); h(); }", "void f() { h(); }"),
        ("unwrap_statement", "void f() { if (a) { g(); } else h(); }", "void f() { g(); }"),
        ("drop_parameter", "void g(int, char); void f() { g(1, 2); }", "void g(char); void f() { g(2); }"),
        (
            "drop_template_parameter",
            "template <class T> struct A { T x; }; int f(A<long> a) { return a.x; }",
            "struct A { long x; }; int f(A a) { return a.x; }",
        ),
        (
            "drop_template_parameter",
            "template <class T> struct A; template <class T, class... R> void g(A<T>, R...); A<long> f() { g(f()); }",
            "template <class T> struct A; template <class T> void g(A<T>); A<long> f() { g(f()); }",
        ),
        (
            "inline_using",
            "namespace n { int x; } using n::x; int f() { return x; }",
            "namespace n { int x; } int f() { return n::x; }",
        ),
        (
            "name_return_type",
            "struct A {}; auto g() { return A{}; } void f() { g(); }",
            "struct A {}; A g(); void f() { g(); }",
        ),
        (
            "merge_classes",
            "struct A { int x; }; struct B { long x; }; void f(A, B) {}",
            "struct A { long x; }; void f(A, A) {}",
        ),
        ("drop_parameter", "struct A { A(int); }; void f() { A a(1); }", "struct A { A(); }; void f() { A a; }"),
        (
            "drop_parameter",
            "struct A { A(int); }; struct B { A a; B() : a(1) {} }; void f(B) {}",
            "struct A { A(); }; struct B { A a; B() : a() {} }; void f(B) {}",
        ),
        (
            "name_return_type",
            "auto g() { struct A {}; return A{}; } void f() { g(); }",
            "struct A {}; A g(); void f() { g(); }",
        ),
        ("unwrap_class", "struct W { int *p; }; int f(W w) { return *w.p; }", "int f(int *w) { return *w; }"),
        ("declare_with_class", "struct A {}; A *a; void f() { a; }", "struct A {} *a; void f() { a; }"),
        ("drop_clause", "void f() {\n#pragma omp task if(g(1)) untied\n; }", "void f() { #pragma omp task untied ; }"),
        ("make_call_a_variable", "int g(); int f() { return g(); }", "int g; int f() { return g; }"),
        ("make_int", "struct A {}; void f(A a) {}", "void f(int a) {}"),
        ("hoist_type", "template <class> struct V; void f(V<char> a) {}", "void f(char a) {}"),
        ("inline_alias", "template <class T> using P = T *; void f(P<int>) {}", "void f(int *) {}"),
        (
            "look_through_class",
            "template <class T> struct I { using type = T *; }; void f(I<int>::type) {}",
            "void f(int *) {}",
        ),
        ("hoist_operand", "int f(int a) { return g(a) * 3; }", "int f(int a) { return g(a); }"),
        ("make_constant", "int f(int a) { return g(a); }", "int f(int a) { return 0; }"),
        ("flatten_namespace", "namespace n { int x; } int f() { return n::x; }", "int x; int f() { return x; }"),
        (
            "merge_base",
            "struct B { int x; }; struct D : B {}; int f(D d) { return d.x; }",
            "struct D { int x; }; int f(D d) { return d.x; }",
        ),
        ("inline_variable", "int f() { int a = g(); return a; }", "int f() { return g(); }"),
        (
            "inline_function",
            "static int g(int a) { return a + 1; } int f() { return g(2); }",
            "int f() { return 2 + 1; }",
        ),
    ],
)
def test_a_rewrite_repairs_its_uses(rewrite, before, after):
    state = swept(before)
    edits, keep = PASSES[rewrite].propose(state.outline), state.sweep.live if PASSES[rewrite].moves else ()
    proposed = [words(state.patched(edit.patches, keep).files["a.cpp"]) for edit in edits]
    assert words(after.encode()) in proposed


def test_layout():
    text = b"""struct A{ struct {int x;}
    *inner; };template < int... I> void f( V< int> v ,int n){for(;n;--n)g( sizeof...(I), [] {  });
    #pragma omp task
    if (n) { h({1,2}); } else {}}"""
    assert CPP.layout(text).decode().splitlines() == [
        "struct A {",
        "  struct {",
        "    int x;",
        "  } *inner;",
        "};",
        "template <int... I> void f(V<int> v, int n) {",
        "  for(; n; --n) g(sizeof...(I), [] {});",
        "#pragma omp task",
        "  if (n) {",
        "    h({1, 2});",
        "  } else {}",
        "}",
    ]
