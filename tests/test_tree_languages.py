"""Swift's and Rust's outlines and rewrites. The real compiler judges each rewritten program."""

import subprocess

import pytest
from support import CASES, needs

from deice.languages import language_of
from deice.outline import Source
from deice.outline.language import TOKEN
from deice.reduction.state import State

CHECK = {
    "a.swift": ["swift-frontend", "-frontend", "-typecheck"],
    "a.rs": ["rustc", "--edition=2021", "--crate-type=lib", "--emit=metadata"],
}
# A pass, a program, and one of the programs that the pass makes of it.
SWIFT = [
    ("stub body", "func f(_ x: Int) -> Int { x + 1 }", "func f(_ x: Int) -> Int { fatalError() }"),
    ("drop item", "struct S: Equatable, Sendable {}", "struct S: Sendable {}"),
    ("drop part", "@discardableResult func f() -> Int { 1 }", "func f() -> Int { 1 }"),
    ("drop node", "import Swift\nlet a = 1", "let a = 1"),
    (
        "drop with users",
        "protocol P { func g() }\nstruct S: P { func g() {} }\nfunc f(p: P) { p.g() }",
        "protocol P {}\nstruct S: P {}\nfunc f(p: P) {}",
    ),
    (
        "drop with users",
        "func g() -> Int { 1 }\nfunc f() -> Int { return g() }",
        "func f() -> Int { fatalError() }",
    ),
    (
        "drop generic parameter",
        "struct S<A, B> { var b: B }\nvar s: S<Int, Int>?",
        "struct S<A> { var b: Int }\nvar s: S<Int>?",
    ),
    (
        "drop parameter",
        "func f(a: Int = 0, b: Int) {}\nf(b: 1)\nf(a: 2, b: 3)",
        "func f(b: Int) {}\nf(b: 1)\nf(b: 3)",
    ),
    ("merge extension", "struct S {}\nextension S: Error { func f() {} }", "struct S: Error { func f() {} }"),
    (
        "drop generic parameter",
        "func f<T>() -> T { fatalError() }\nlet a: UInt8 = f()",
        "func f() -> UInt8 { fatalError() }\nlet a: UInt8 = f()",
    ),
    ("drop assigned variable", "func f() {\n let a: Int\n a = abs(1)\n}", "func f() { abs(1) }"),
    ("inline alias", "typealias T = [Int]\nvar t: T?", "var t: [Int]?"),
    (
        "drop stored property",
        "class C { let a: Int\n init(a: Int) { self.a = a } }\n_ = C(a: 1)",
        "class C { init() {} }\n_ = C()",
    ),
    ("drop effect", "func f() async {}\nfunc g() async { await f() }", "func f() {}\nfunc g() { f() }"),
    ("drop label", "func f(of x: Int) {}\nf(of: 1)", "func f(_: Int) {}\nf(1)"),
    ("unwrap declaration", "enum E { static func f() {} }\nE.f()", "func f() {}\nf()"),
    ("hoist", "let a = [1].map { $0 }", "let a = [1]"),
]
RUST = [
    ("stub body", "fn f(x: u8) -> u8 { x + 1 }", "fn f(x: u8) -> u8 { loop {} }"),
    ("drop parameter", "fn f(a: u8, b: u8) {}\nfn g() { f(1, 2) }", "fn f(a: u8) {}\nfn g() { f(1) }"),
    (
        "drop field",
        "struct S { a: u8, b: u8 }\nfn f() -> S { S { a: 1, b: 2 } }",
        "struct S { b: u8 }\nfn f() -> S { S { b: 2 } }",
    ),
    (
        "drop parameter",
        "fn f(a: u8) { g(a) }\nfn g(a: u8) { f(a) }",
        "fn f() { g() }\nfn g() { f() }",
    ),
    (
        "drop generic parameter",
        "struct S<const N: usize>([u8; N]);\nfn f<const N: usize>(_: S<N>) {}\nfn g() { f(S::<1>([0])) }",
        "struct S([u8; 1]);\nfn f(_: S) {}\nfn g() { f(S([0])) }",
    ),
    (
        "flatten modules",
        "use std::fmt;\nmod a { use std::fmt; pub struct S; pub mod b { use super::S; pub(crate) fn f(_: S) {} } }\n"
        "fn g() { a::b::f(crate::a::S) }",
        "use std::fmt;\npub struct S; pub fn f(_: S) {}\nfn g() { f(S) }",
    ),
    ("make unit", "struct S {}\nfn f() -> S { S {} }", "struct S;\nfn f() -> S { S }"),
    ("move to main", "struct S;\nimpl S { fn f(&self) { let a = 1; } }", "struct S;\nfn main() { let a = 1; }"),
    ("unwrap declaration", "mod m { pub fn f() {} }\nfn g() { m::f() }", "pub fn f() {}\nfn g() { f() }"),
    (
        "merge impls",
        "struct S;\nimpl S { fn f() {} }\nimpl S { fn g() {} }",
        "struct S;\nimpl S { fn f() {} fn g() {} }",
    ),
]
REWRITES = [pytest.param("a.swift", *row, marks=needs("swift-frontend")) for row in SWIFT] + [
    pytest.param("a.rs", *row, marks=needs("rustc")) for row in RUST
]


def made_by(name, kind, text):
    """What one pass makes of a program, with nothing swept."""
    language = language_of(name)
    outline = language.outline(Source({name: text.encode()}))
    (chosen,) = (each for each in language.passes if each.name == kind)
    return [State(language, outline, edit.patches, outline.nodes).files[name] for edit in chosen.propose(outline)]


def assert_valid(folder, name, data):
    (folder / name).write_bytes(data)
    subprocess.run([*CHECK[name], name], cwd=folder, check=True)


@pytest.mark.parametrize(("name", "kind", "before", "after"), REWRITES)
def test_a_rewrite(tmp_path, name, kind, before, after):
    made = {tuple(TOKEN.findall(data)): data for data in made_by(name, kind, before)}
    assert_valid(tmp_path, name, made[tuple(TOKEN.findall(after.encode()))])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.swift", "func f() -> Int {\n let a: Int\n a = 1\n print(7)\n do { return a } catch { return 0 }\n}"),
        ("a.rs", "fn f() -> u8 { let a; a = 1; drop(7); match a { 0 => 1, _ => a } }"),
    ],
)
def test_only_a_statement_that_nothing_needs_tells_of_the_failure(name, text):
    assert [b"7" in data for data in made_by(name, "drop statement", text)] == [False]


@pytest.mark.parametrize(
    ("name", "case", "root", "share"),
    [
        pytest.param("a.swift", "swift63-typed-throws-silgen", "next", 0.4, marks=needs("swift-frontend")),
        pytest.param("a.rs", "rustc195-narrow-diagnostic", "value", 0.8, marks=needs("rustc")),
    ],
)
def test_a_sweep_from_one_function_leaves_a_valid_program(tmp_path, name, case, root, share):
    paths = sorted(path for path in (CASES / case).rglob(f"*{name[1:]}") if path.stem not in ("Package", "main"))
    text = b"".join(path.read_bytes() for path in paths).replace(b"import WireSupport", b"")
    text = text.replace(b"fn main", b"fn start")
    language = language_of(name)
    outline = language.outline(Source({name: text}))
    roots = {holder for node in outline.nodes if node.name == root for holder in (node, *node.ancestors())}
    swept = State(language, outline, [], roots).files[name]
    assert f" {root}(".encode() in swept and len(swept) < share * len(text)
    assert_valid(tmp_path, name, swept)


def test_syntax_that_the_grammar_lacks_does_not_let_every_token_cut_through():
    made = made_by("a.rs", "drop tokens", "fn f(a: u8) { do yeet 1 2; }\nfn g(b: u8) {}")
    assert made and not any(b"g(b u8)" in data for data in made)


@pytest.mark.parametrize("name", CHECK)
@pytest.mark.parametrize("text", ["func walk(t:o{return walk", "impl<{ fn (", '\ufeff}}\r\n"', "(" * 2000])
def test_broken_text_trips_no_pass(name, text):
    language = language_of(name)
    outline = language.outline(Source({name: text.encode()}))
    patches = [patch for each in language.passes for edit in each.propose(outline) for patch in edit.patches]
    assert all(0 <= patch.start <= patch.end <= len(outline.text) for patch in patches)
