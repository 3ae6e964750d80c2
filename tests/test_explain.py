"""`deice explain`, on logs as people paste them. Those that no compiler here can make are written in its form."""
# ruff: noqa: E501  (a log's lines are kept whole)

import itertools
import json
import subprocess

import pytest
from support import deice, needs

from deice.journey.explain import explain, group_by_bug
from deice.logs import scan
from deice.model import Origin

SWIFT = """\
Resolving https://example.org/acme/Geometry at 2.4.0
swift-frontend: /src/swift/lib/AST/Decl.cpp:77: void swift::Decl::check(): Assertion `isValid() && "bad decl"' failed.
Stack dump:
0.\tProgram arguments: /usr/bin/swift-frontend -frontend -c -primary-file /app/.build/checkouts/Geometry/Big Circle.swift
1.\tSwift version 6.0
2.\tWhile evaluating request TypeCheckSourceFileRequest(source_file "/app/.build/checkouts/Geometry/Big Circle.swift")
3.\tWhile type-checking 'area()' (at /app/.build/checkouts/Geometry/Big Circle.swift:14:5)
 #0 0x0000555500001000 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) (/usr/bin/swift-frontend+0x1000)
 #1 0x0000555500002000 swift::Decl::check() (/usr/bin/swift-frontend+0x2000)
"""
GCC = """\
mesh.c: In function 'blend':
mesh.c:9:1: error: unrecognizable insn:
    9 | }
      | ^
(insn 7 6 8 2 (set (reg:SF 90) (fma:SF (reg:SF 91) (reg:SF 92) (reg:SF 93))) -1 (nil))
during RTL pass: vregs
mesh.c:9:1: internal compiler error: in extract_insn, at recog.cc:2800
0x61a2ce extract_insn(rtx_insn*)
make: *** [Makefile:3: mesh.o] Error 1
"""
MSVC = """\
C:\\app\\view.cpp(12,3): fatal  error C1001: Internal compiler error. [C:\\app\\app.vcxproj]
(compiler file 'D:\\src\\CxxFE\\sl\\p1\\c\\types.cpp', line 80)
"""
RUST = """\
thread 'rustc' panicked at compiler/rustc_lint/src/casts.rs:8:5:
called `Option::unwrap()` on a `None` value
error: the compiler unexpectedly panicked. this is a bug.
query stack during panic:
#0 [lint_mod] linting module `net`
error: could not compile `tiny-net` (lib)
"""
KILLED = "clang: error: unable to execute command: Killed\nclang: error: clang frontend command failed due to signal\n"


@pytest.fixture
def read(tmp_path):
    def read(log):
        (tmp_path / "log").write_bytes(log if isinstance(log, bytes) else log.encode())
        return explain([tmp_path / "log"])

    return read


def prefixed(prefix):
    return lambda log: "".join(prefix + line for line in log.splitlines(keepends=True))


PASTES = {
    "crlf": lambda log: log.replace("\n", "\r\n"),
    "cr": lambda log: log.replace("\n", "\r"),
    "bom": lambda log: "\ufeff" + log,
    "utf-16": lambda log: log.encode("utf-16"),
    "spaces": lambda log: log.replace(" ", " \xa0").replace("\n", "  \n  "),
    "colour": lambda log: "\x1b[1m" + log.replace("error:", "\x1b[0;31merror:\x1b[0m").replace("\n", "\x1b[K\n"),
    "fence": lambda log: f"It broke:\n```text\n{log}```\n",
    "json": lambda log: json.dumps({"stderr": f"\n{log}\n\n"}),
    "actions": prefixed("2031-05-06T07:08:09.1234567Z "),
    "gh": prefixed("linux\tRun make\t2031-05-06T07:08:09.1234567Z "),
    "jenkins": prefixed("[07:08:09] "),
    "docker": prefixed("#12 88.31 "),
    "msbuild": prefixed("3>"),
    "visual studio": prefixed("07:08:09:010\t3>"),
    "project": lambda log: log.replace("\n", " [C:\\app\\app.csproj]\n"),
    "quoted": prefixed("> "),
    "nix": prefixed("mesh> "),
    "bitbake": prefixed("| "),
}


@pytest.mark.parametrize("paste", PASTES)
@pytest.mark.parametrize("log", [SWIFT, GCC, MSVC, RUST, KILLED], ids=["swift", "gcc", "msvc", "rust", "killed"])
def test_pasting_changes_no_answer(read, log, paste):
    (clean,), (pasted,) = read(log), read(PASTES[paste](log))
    assert (pasted.failure, pasted.origin, pasted.phase) == (clean.failure, clean.origin, clean.phase)


def test_a_crash_in_a_dependency(read):
    (found,) = read(SWIFT)
    assert found.origin == Origin("/app/.build/checkouts/Geometry/Big Circle.swift", 14, "Geometry", "2.4.0")
    assert (found.phase, found.upstream.name, found.next_step) == ("type-checking", "Swift", "deice run -- swift build")


@pytest.mark.parametrize(
    "log, toolchain, kind",
    [
        (GCC, "gcc", "ice"),
        (MSVC, "msvc", "ice"),
        (RUST, "rustc", "ice"),
        (KILLED, "clang", "resource"),
        ("FAILED: [code=139] k.o\n/opt/cuda/bin/nvcc -c k.cu -o k.o", "nvcc", "signal"),
        ("FAILED: [code=1] k.o\ng++ -c k.cc\nk.cc:1:1: error: no", "gcc", "user-error"),
        ("Segmentation fault (core dumped)\nmake[2]: *** [src/k.cu.o] Error 139", "nvcc", "signal"),
        ("ERROR: /w/BUILD:1:2: Compiling a.cc failed: (Segmentation fault): clang failed: error executing command", "clang", "signal"),
        ("ERROR: /w/BUILD:1:2: Compiling a.cc failed: (Killed): gcc failed: error executing command", None, "resource"),
        ("CalledProcessError: Command '['/x/ptxas', 'a.ptx']' died with <Signals.SIGSEGV: 11>.", "ptxas", "signal"),
        ("collect2: fatal error: ld terminated with signal 9 [Killed]", None, "resource"),
        ("lto1: fatal error: bytecode stream in file 'a.o' generated with LTO version 9.0 instead of the expected 12.0", "gcc", "environment"),
        ("a.cpp(3) : fatal error C1001", "msvc", "ice"),
        ('Error\tMSB6006\t"CL.exe" exited with code -1073741819.\tApp', "msvc", "signal"),
        ("MosaicError: INTERNAL: Mosaic failed to compile TPU kernel: bad layout", "xla", "ice"),
        ("k.py:3:1: error: operand #1 does not dominate this use\nRuntimeError: PassManager::run failed", "triton", "verifier"),
        ("Internal Compiler error: bad kind\nUNREACHABLE executed at C:\\dxc\\Map.cpp:7!", "dxc", "fatal-error"),
        ("a.h(7): internal error: scan: wrong entry\n\n1 catastrophic error detected\nCompilation aborted.\nnvcc error   : 'cudafe++' died due to signal 6", "nvcc", "ice"),
        ("Assertion failed: false, file C:\\tools\\source\\opt\\dce.cpp, line 7", "spirv-opt", "assertion"),
        ("#8 0x00007ff600001000 (C:\\bin\\clang++.exe+0x1000)\n#9 0x00007ff600002000 (C:\\bin\\clang++.exe+0x2000)", "clang", "signal"),
        ("01 0000001c`00000010 00007ff8`00000020 dxcompiler!llvm_assert+0x3b\n02 0000001c`00000030 00007ff8`00000040 dxcompiler!llvm::Value::use+0x4b", "dxc", "assertion"),
        ("g++: fatal error: Killed signal terminated program cc1plus", None, "resource"),
        ("c++: internal compiler error: Getötet (program cc1plus)", "gcc", "resource"),
        ("a.c:1:1: internal compiler error: Segmentation fault\nThe bug is not reproducible, so it is likely a hardware or OS problem.", "gcc", "environment"),
        ("a.c:1:1: error: invalid operand\nduring GIMPLE pass: dom\na.c:1:1: internal compiler error: 'verify_gimple' failed", "gcc", "verifier"),
        ("a.cpp(3): fatal error C1060: compiler is out of heap space", "msvc", "resource"),
        ("nvcc error   : 'cicc' died due to signal 9 (Kill signal)", "nvcc", "resource"),
        ("nvcc error   : 'cudafe++' died with status 0xC0000005 (ACCESS_VIOLATION)", "nvcc", "signal"),
        ('k.cu(4): internal error: assertion failed at: "lower_il.c", line 7', "nvcc", "assertion"),
        ("ptxas fatal   : Unresolved extern function '_Z1fv'", None, "user-error"),
        ("/tmp/k.cudafe1.stub.c:9:3: error: no matching function for call", "nvcc", "rejects-valid"),
        ("RuntimeError: `ptxas` raised SIGSEGV", "ptxas", "signal"),
        ("F xla/a.cc:3] Non-OK-status: run()\nStatus: INTERNAL: ptxas exited with non-zero error code 139, output:", "ptxas", "signal"),
        ("F0101 10:00:00.1 5 xla/emit.cc:3] Unhandled opcode\n*** Check failure stack trace: ***\n @ 0x10 xla::Emit()", "xla", "fatal-error"),
        ("XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory allocating 8 bytes", "xla", "resource"),
        ("XlaRuntimeError: INTERNAL: libdevice not found at ./libdevice.10.bc", "xla", "environment"),
        ("RuntimeError: PassManager::run failed", "triton", "ice"),
        ("Internal compiler error: access violation. Attempted to write to address 0x10", "dxc", "ice"),
        ("error: validation errors\na.hlsl:2:3: error: Instructions should not read uninitialized value.", "dxc", "user-error"),
        ("amdllpc: /llvm/lib/IR/A.cpp:3: void f(): Assertion `x' failed.", "amdllpc", "assertion"),
        ("no such opcode\nUNREACHABLE executed at /llvm/lib/A.cpp:3!", "llvm", "fatal-error"),
        ("SIL verification failed: operand has no owner\nStack dump:", "swift", "verifier"),
        ("a.swift:1: Fatal error: nil\nStack dump:\n1.\tSwift version 6.0\n2.\tWhile running user code \"a.swift\"", "swift", "user-error"),
        ("$ spirv-opt -O a.spv -o b.spv\nSegmentation fault (core dumped)", "spirv-opt", "signal"),
        ("#0  0x00007f00 in clang::Sema::f (this=0x0) at Sema.cpp:3\n#1  0x00007f10 in clang::Sema::g () at Sema.cpp:9", "clang", "signal"),
        ("gcc -o t t.c\n./t\nSegmentation fault (core dumped)", "unknown", "user-error"),
        ("t: t.c:3: main: Assertion `n > 0' failed.", "unknown", "user-error"),
        ("thread 'main' panicked at src/main.rs:2:5:\nboom", None, "user-error"),
        ("a.c:(.text+0x5): undefined reference to `f'\ncollect2: error: ld returned 1 exit status", None, "user-error"),
        ("clang miscompiles this loop at -O2.", "clang", "wrong-code"),
    ],
)  # fmt: skip
def test_verdicts(read, log, toolchain, kind):
    (found,) = read(log)
    assert found.failure.kind == kind and toolchain in (None, found.failure.toolchain)
    assert found.failure.compiler_bug == (kind not in ("user-error", "resource", "environment"))
    assert bool(found.upstream) == found.failure.compiler_bug


def test_an_error_that_comes_and_goes_is_not_the_users(read):
    (found,) = read("We see sporadic compile errors with MSVC:\nx.h(3): error C2065: 'T' is not a member of this class")
    assert (found.failure.kind, found.failure.signature) == ("rejects-valid", None)
    assert found.next_step.startswith("deice run --runs 50 --match 'is not a member of this class' --")


def test_a_prompt_is_kept(read):
    (found,) = read("  1> import Geometry\n  2> let c = Circle()\n*** DESERIALIZATION FAILURE ***\nno such type\n")
    assert "1> import Geometry" in found.excerpt and found.next_step.startswith("deice run --from ")


def test_several_failures_in_one_log(read):
    found = read(KILLED + GCC + SWIFT + "b.c:1:2: error: expected ';'\n" + GCC + RUST + MSVC)
    assert [one.failure for one in found[:5]] == [read(log)[0].failure for log in (KILLED, GCC, SWIFT, RUST, MSVC)]
    assert [one.count for one in found] == [1, 2, 1, 1, 1, 1]
    assert (found[5].failure.kind, found[5].origin.file) == ("user-error", "b.c")


def test_no_failure_swallows_the_next(read):
    logs = [
        SWIFT, GCC, MSVC, RUST, KILLED,
        "nvcc error   : 'cicc' died due to signal 11\n",
        "F xla/a.cc:3] Check failed: n > 0 (0 vs. 0)\n",
        "fatal error: generated SPIR-V is invalid: OpStore has no type\n  OpStore %1 %2\n",
        "llc: /llvm/lib/A.cpp:3: f(): Assertion `x' failed.\nAborted\n",
        "PLEASE submit a bug report\nStack dump:\n0. Program arguments: clang -c a.c\n #0 0x10 clang::f()\n",
    ]  # fmt: skip
    alone = {log: read(log)[0].failure for log in logs}
    for first, second in itertools.permutations(logs, 2):
        assert [one.failure for one in read(first + second)] == [alone[first], alone[second]]


def test_a_kill_does_not_hide_a_later_crash(read):
    found = read(KILLED + "[1/9] Building\n" * 20 + "Stack dump:\n0. Program arguments: clang -c a.c\n")
    assert [one.failure.kind for one in found] == ["resource", "signal"]


def test_parallel_jobs_are_untangled(read):
    lines = zip(prefixed("1>")(GCC).splitlines(), prefixed("2>")(SWIFT).splitlines(), strict=True)
    found = read("\n".join(line for both in lines for line in both))
    assert [one.failure for one in found] == [read(GCC)[0].failure, read(SWIFT)[0].failure]


def test_signatures_join_versions_but_not_bugs(read):
    def signature(log):
        return read(log)[0].failure.signature

    assert signature(GCC) == signature(GCC.replace("recog.cc:2800", "recog.c:2100").replace("SF 9", "SF 17"))
    assert signature(GCC) != signature(GCC.replace("fma:SF", "minus:SF"))
    assert signature(GCC[GCC.index("during") :]) is None
    macos = 'Assertion failed: (isValid() && "bad decl"), function check, file Decl.cpp, line 91.'
    assert signature(SWIFT) == signature(macos)
    assert signature(RUST) != signature(RUST.replace("casts.rs", "types.rs"))
    assert signature("thread 'rustc' panicked at 'Box<dyn Any>', compiler/rustc_errors/src/lib.rs:9:9") is None
    assert signature(MSVC.replace("types.cpp", "msc1.cpp")) is None


def test_mangled_or_not(read):
    plain = (
        "Stack dump:\n #0 0x1000 clang::Sema::f(int) (/lib/x.so+0x1)\n #1 0x2000 void clang::g<int>() (/lib/x.so+0x2)"
    )
    mangled = "Stack dump:\n/x.so(_ZN5clang4Sema1fEi+0x1)[0x7f00]\n/x.so(_ZN5clang1gIiEEvv+0x2)[0x7f10]"
    assert len(group_by_bug(read(plain) + read(mangled))) == 1
    assert len(group_by_bug(read("Stack dump:") + read("Stack dump:"))) == 2


def test_a_log_cut_anywhere_is_read(read):
    for end in range(SWIFT.index(" failed.") + 8, len(SWIFT), 7):
        assert read(SWIFT[:end])[0].failure.signature == read(SWIFT)[0].failure.signature


@pytest.mark.parametrize("shift", [0, 30, 150, 700])
def test_a_large_log_keeps_a_failure_that_straddles_two_chunks(read, shift):
    filler = "[1/2] Building a.o\n"
    before = (filler * 200_000)[: 2 * scan._CHUNK - shift - 1] + "\n"
    found = read(before + SWIFT + filler * 100_000 + GCC + filler * 100_000)
    assert [one.failure for one in found] == [read(SWIFT)[0].failure, read(GCC)[0].failure]
    assert [one.count for one in found] == [1, 1]


@pytest.mark.parametrize("shift", range(0, 300, 60))
def test_a_new_failure_is_found_after_thousands_of_repeats(read, shift):
    found = read((GCC + " " * shift) * 8000 + "[1/2] Building a.o\n" * 10_000 + SWIFT + "[1/2] Building a.o\n" * 10_000)
    assert [one.failure.toolchain for one in found] == ["gcc", "swift"]
    assert "too full" in found[0].notes[-1]


def test_a_logs_words_stay_out_of_the_next_command(read):
    (found,) = read("$ llc -O2 a.ll;reboot $(id)\nLLVM ERROR: no luck")
    assert found.next_step == "deice run -- YOUR_BUILD_COMMAND"


@needs("clang-16")
def test_a_real_crash_through_standard_input(tmp_path):
    (tmp_path / "a.c").write_text("int x;\n#pragma clang __debug llvm_fatal_error\n")
    command = ["clang-16", "-fcolor-diagnostics", "-fno-crash-diagnostics", "-c", "a.c"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    result = deice("explain", "-", input=log)
    assert result.returncode == 0 and result.stdout.startswith("Compiler bug in clang")
    assert "a.c:2" in result.stdout and "llvm-project/issues" in result.stdout


def test_the_command_groups_logs_and_sets_its_status(tmp_path):
    logs = {"a": GCC, "b": GCC.replace("2800", "2811"), "killed": KILLED, "empty": ""}
    for name, log in logs.items():
        (tmp_path / name).write_text(log)
    (tmp_path / "packed").write_bytes(b"\x1f\x8b\x08\0")
    result = deice("explain", *logs, cwd=tmp_path)
    assert result.returncode == 0 and result.stdout.count("Compiler bug in gcc") == 1
    assert "a, b" in result.stdout and "No failure found in empty." in result.stdout
    result = deice("explain", "--json", "killed", cwd=tmp_path)
    (found,) = json.loads(result.stdout)
    assert (result.returncode, found["log"], found["kind"], found["signature"]) == (1, "killed", "resource", None)
    assert [deice("explain", name, cwd=tmp_path).returncode for name in ("empty", "missing", "packed")] == [1, 2, 2]


def test_ninjas_word_of_a_death_counts_only_if_the_compiler_is_silent(read):
    spoken, silent = "FAILED: [code=134] a.o\nswiftc -c a.swift\n" + SWIFT, "FAILED: [code=139] b.o\ngcc -c b.c\n"
    assert [one.failure.toolchain for one in read(spoken + silent)] == ["swift", "gcc"]
    assert [one.failure.toolchain for one in read(silent + spoken)] == ["gcc", "swift"]


def test_an_assertion_is_one_bug_when_wrapped_or_in_a_debugger_and_unsigned_when_cut(read):
    whole = 'opt: /llvm/lib/Loop.cpp:9: void f(): Assertion `isNested(L) && "flat"\' failed.\n'
    frame = '#5 0x7f00 in __assert_fail (assertion=0x55 "isNested(L) && \\"flat\\"",\n file=0x56 "/llvm/lib/Loop.cpp", line=9,'
    signatures = [read(log)[0].failure.signature for log in (whole, whole.replace("sNes", "sN\nes"), frame)]
    assert signatures[0] and len(set(signatures)) == 1
    assert read(whole.partition("Nested")[0])[0].failure.signature is None
    assert read("a.c:1:1: internal compiler error: in gimp")[0].failure.signature is None


def test_xlas_own_stack_trace_gives_frames(read):
    log = (
        "INTERNAL: RET_CHECK failure (xla/a.cc:3) IsDense(shape)\n*** Begin stack trace ***\n\ttsl::CurrentStackTrace()\n"
        "\txla::status_macros::MakeError(int)\n\txla::cpu::Emitter::HandleSort(xla::Hlo*)\n*** End stack trace ***\n"
    )
    assert read(log)[0].failure.frames == ("xla::cpu::Emitter::HandleSort",)
