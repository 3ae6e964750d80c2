import asyncio
import json
import subprocess

from support import deice, needs

from deice.model import Case, Check, Failure, Step, Trial, Verdict
from deice.oracles.stuck import impatient, read_hang
from deice.process import run

# clang 16 never leaves InstCombine on this.
SPINS = "int f(int x) { int a = x == 1 ? 1 : 0xffffff, b = x == 0 ? a : 0; return b > 1; }\n"


def dump(*frames):
    return "".join(f"{n}  libLLVM.so 0x00007f4320e7185e {frame}() + 5\n" for n, frame in enumerate(frames))


def test_samples_within_one_pass_are_one_hang_and_another_pass_is_not():
    outer = "llvm::ModuleInlinerWrapperPass::run"
    known = read_hang(dump("llvm::ConstantInt::get", "llvm::InstCombinePass::run", outer), "clang", None)
    assert (known.kind, known.pass_) == ("hang", "InstCombinePass")
    assert read_hang(dump("llvm::Value::getName", "llvm::InstCombinePass::run", outer), "clang", known) == known
    assert read_hang(dump("llvm::GVNPass::run", outer), "clang", known) != known
    assert read_hang("", "clang", known) != known


def test_outside_a_pass_the_frame_must_be_on_the_stack():
    known = Failure("clang", "hang", True, "does not finish", ("clang::Sema::Deduce",))
    assert read_hang(dump("llvm::APInt::sext", "clang::Sema::Deduce", "clang::ParseAST"), "clang", known) == known
    assert read_hang(dump("clang::Lexer::Lex", "clang::ParseAST"), "clang", known) != known


def test_the_wait_shortens_as_the_input_shrinks():
    waits = []

    async def oracle(case):  # It takes a second for each 1000 bytes to reach the loop.
        waits.append(case.check.seconds)
        return Trial(Verdict.SAME if case.check.seconds >= len(case.files["a"]) / 1000 else Verdict.DIFFERENT)

    failure = Failure("clang", "hang", True, pass_="GVNPass")
    case = Case({"a": bytes(3000)}, (Step(("cc",)),), Check("hang", seconds=60), failure)
    test = impatient(oracle, case)
    assert asyncio.run(test(case)).same and 3 <= waits[-1] < 6
    for _ in range(2):
        assert asyncio.run(test(case.with_files({"a": bytes(50)}))).same
    assert waits[-1] < 0.2


def test_patience_ends_a_spin_and_a_deadlock_but_not_a_series_of_short_jobs():
    def stopped(text):
        return asyncio.run(run(["sh", "-c", text], patience=0.5)).stopped

    assert stopped("while :; do :; done") == stopped("sleep 100; true") == "patience"
    assert stopped("for i in 1 2 3 4 5 6; do sleep 0.15; done") is None


@needs("clang-16")
def test_a_real_hang_is_named_and_replayed(tmp_path):
    (tmp_path / "a.c").write_text(f"int other(void) {{ return 1; }}\n{SPINS}")
    command = ["clang-16", "-O2", "-c", "a.c"]
    captured = deice("capture", "--json", "--hang", 0.5, "--out", "case", "--", *command, cwd=tmp_path)
    assert json.loads(captured.stdout)["failure"]["pass"] == "InstCombinePass"
    assert subprocess.run(["sh", "case/repro.sh"], cwd=tmp_path, capture_output=True).returncode == 0
    (tmp_path / "case/reduced/a.i").write_text("int f;")
    assert deice("replay", "case", cwd=tmp_path).returncode == 1
