"""LLVM IR and MIR as languages: edits keep a module valid, and real bugs shrink."""

import asyncio
import json
import random
import subprocess

import pytest
from support import CASES, deice, needs, script

from deice.languages import language_of
from deice.languages.llvm import forms, syntax
from deice.model import Trial, Verdict
from deice.outline import Source
from deice.reduction import Judge, Ledger, Search
from deice.reduction.state import State

PROGRAM = r"""
struct Sink { virtual int put(int, const char*); ~Sink(); };
static int table[4] = {1, 2, 3, 5};
__attribute__((noinline)) static int twice(int x, int unused) { return x + table[x & 3]++; }
int drain(Sink* sink, int* values, int count) {
  Sink local; int total = 0;
  for (int i = 0; i < count; i++) switch (values[i]) {
    case 1: case 5: total += sink->put(values[i], "a, ) %1 ; b"); break;
    case 2: try { local.put(twice(total, i), ""); } catch (...) { total--; } break;
    case 9: return table[count & 3];
    default: total *= 3;
  }
  return total;
}
"""
# These are valid by construction. The other passes may ask for too much, which costs one test.
ALWAYS_VALID = {
    "drop function", "take one branch", "return early", "merge blocks", "start later", "drop effect", "make argument",
    "make zero", "drop parameter", "return nothing", "drop attribute", "drop initialiser", "keep window",
    "return value", "make null", "make any zero", "drop argument",
}  # fmt: skip


def editable(name, data):
    language = language_of(name)
    outline = language.outline(Source(list(language.normal_forms({name: data}))[-1]))
    return language, State(language, outline, [], {node for node in outline.nodes if node.entry})


@needs("clang-14", "clang-22", "llvm-as-14", "llvm-as-22")
@pytest.mark.parametrize(("version", "level"), [(14, "-O0"), (14, "-O2"), (22, "-O1")])
def test_edits_keep_a_module_valid(version, level):
    command = [f"clang-{version}", "-xc++", level, "-S", "-emit-llvm", "-o", "-", "-"]
    text = subprocess.run(command, input=PROGRAM.encode(), capture_output=True, check=True).stdout
    language, state = editable("a.ll", text)
    tried = 0
    for source in (source for source in language.passes if source.name in ALWAYS_VALID):
        edits = list(source.propose(state.outline))
        for edit in random.Random(1).sample(edits, min(len(edits), 4)):
            candidate = state.patched(edit.patches).files["a.ll"]
            said = subprocess.run([f"llvm-as-{version}", "-o", "/dev/null"], input=candidate, capture_output=True)
            assert said.returncode == 0, (source.name, said.stderr.decode()[:300])
            tried += 1
    assert tried > 25


def test_a_lost_value_becomes_zero_and_a_phi_follows_its_edges():
    before = b"""define i32 @f(i1 %c, ) {
a:
  store ptr %gone, ptr @g
  br i1 %c, label %b, label %b
b:
  %p = phi i32 [ %lost, %a ], [ 7, %dead ]
  ret i32 %p
}
"""
    after = forms.mend(before)
    assert b"@f(i1 %c) {" in after
    assert b"store ptr null, ptr @g" in after
    assert b"phi i32 [ 0, %a ], [ 0, %a ]\n" in after


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (b"call void @llvm.dbg.value(metadata i32 %x, metadata !1)", b"i32"),
        (b"%r = fadd fast <2 x float> <float 1.0, float 2.0>, %x", b"<2 x float>"),
        (b"call void @f(%T* byval(%T) align 4 %x)", b"%T*"),
        (b"call void null(i64 %x)", b"i64"),
        (b"store i32 (i8*, ...)* %x, i32 (i8*, ...)** @p", b"i32 (i8*, ...)*"),
        (b"%r = load i8, ptr addrspace(1) %x", b"ptr addrspace(1)"),
        (b"%r = extractvalue { float, i32 } %x, 0", b"{ float, i32 }"),
    ],
)
def test_the_type_of_an_operand(line, expected):
    start, end = syntax.type_of_operand(line, 0, line.index(b"%x"), frozenset([b"%T"]))
    assert line[start:end] == expected


def test_line_ends_and_a_byte_order_mark_change_nothing():
    text = b"; note\ndefine i32 @f(i32, i32) {\n  %3 = add i32 %0, %1 ; sum\n  br label %4\n\n4:\n  ret i32 %3\n}\n"
    clean, windows = (
        next(forms.normal_forms({"a": data})) for data in (text, b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    )
    assert clean == windows
    assert clean["a"].startswith(b"define i32 @f(i32 %v0, i32 %v1) {\nv2:\n")


@pytest.mark.parametrize("name", ["a.ll", "a.mir"])
def test_damaged_input_raises_nothing(name):
    whole = (
        b"%T = type { i32 }\n@g = global %T zeroinitializer\ndefine i32 @f(i32 %a) #0 {\ne:\n  br i1 true, label %x, "
        b"label %y\nx:\n  %p = phi i32 [ %a, %e ], [ %q, %y ]\n  br label %y\ny:\n  %q = call i32 @f(i32 %a), !dbg !1\n"
        b"  br label %x\n}\nattributes #0 = { a b }\n!1 = !DILocation(line: 1, scope: !{!1})\n---\nname: f\nbody: |\n"
        b"  bb.0:\n    successors: %bb.1\n    %0:gr32 = MOV32r0 implicit-def $eflags\n  bb.1:\n    RET 0, %0\n...\n"
    )
    chance, edits = random.Random(1), 0
    for _ in range(150):
        start = chance.randrange(len(whole))
        language, state = editable(name, whole[:start] + whole[start + chance.choice([1, 5, 20, 999]) :])
        for edit in (edit for source in language.passes for edit in source.propose(state.outline)):
            edits += isinstance(state.patched(edit.patches).files[name], bytes)
    assert edits > 300


def reduced(text, is_interesting):
    """The result of the search against a predicate, and how many candidates it asked about."""
    asked = set()

    async def test(files, with_errors=False):
        asked.add(files["a.ll"])
        return Trial(Verdict.SAME if is_interesting(files["a.ll"]) else Verdict.PASS)

    search = Search({"a.ll": text}, language_of("a.ll"), Judge(test, test, lambda files: None), Ledger())
    return asyncio.run(search.run())["a.ll"], len(asked)


def test_one_instruction_among_many_blocks_is_found_by_halving():
    blocks = (
        b"b%d:\n  %%x%d = %s i32 %%x%d, %%a\n  store i32 %%x%d, ptr %%p\n  br i1 %%c, label %%b%d, label %%end\n"
        % (index, index, b"udiv" if index == 137 else b"add", index - 1, index, index + 1)
        for index in range(1, 200)
    )
    head = b"define void @f(i32 %x0, i32 %a, ptr %p, i1 %c) {\nentry:\n  br label %b1\n"
    result, tests = reduced(
        head + b"".join(blocks) + b"b200:\n  ret void\nend:\n  ret void\n}\n", lambda text: b"udiv" in text
    )
    assert result == b"define void @f() {\n  %x137 = udiv i32 0, 0\n  ret void\n}\n"
    assert tests < 45


def test_a_block_named_cleanup_is_no_clause_of_a_landing_pad():
    text = (
        b"define void @f() {\ne:\n  br label %cleanup\ncleanup:\n  %p = landingpad i32\n     cleanup\n  ret void\n}\n"
    )
    assert next(forms.normal_forms({"a": text}))["a"] == text.replace(b"\n     cleanup", b" cleanup")


@needs("clang-16", "llc-19")
def test_a_bug_that_needs_its_debug_records_keeps_them(tmp_path):
    case = CASES / "llc19-amdgpu-gisel-dbgvalue"
    subprocess.run([case / "prepare", tmp_path], check=True)
    found = json.loads(deice("reduce", "--json", case / "interesting", "render.ll", cwd=tmp_path).stdout)
    assert found["reduced"]["tokens"] < 400
    assert subprocess.run([case / "interesting"], cwd=tmp_path).returncode == 0


@needs("llvm-as-14", "llvm-dis-14", "opt-14")
def test_bitcode_shrinks_in_place(tmp_path):
    text = b"define i32 @keep(i32 %a) {\n %b = udiv i32 %a, %a\n ret i32 %b\n}\ndefine void @other() {\n ret void\n}\n"
    subprocess.run(["llvm-as-14", "-o", tmp_path / "a.bc"], input=text, check=True)
    test = script(tmp_path / "test.sh", "llvm-dis-14 a.bc -o - | grep -q udiv")
    assert deice("reduce", test, "a.bc", cwd=tmp_path).returncode == 0
    result = subprocess.run(["llvm-dis-14", "a.bc", "-o", "-"], cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"udiv" in result
    assert b"@other" not in result
