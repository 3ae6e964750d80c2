"""Real compiler bugs in a few lines, for the tests of reports and of known bugs."""

from msgspec.structs import replace
from support import deice, script

from deice.journey.script import repro_script
from deice.model import Case, Check, Failure, Findings, Reduced, Step
from deice.store import CaseFolder, Command

# g++ 12's vectoriser; g++ 11 compiles it.
GATHER = """struct Spring { int first, second; };
void pack_springs(int *__restrict rows, Spring *springs, int *slot_of, int count) {
  for (int i = 0; i < count; i++) {
    rows[4 * i] = springs[i].first;
    rows[4 * i + 1] = springs[i].second;
    rows[4 * i + 2] = slot_of[springs[i].first];
    rows[4 * i + 3] = slot_of[springs[i].second];
  }
}
"""
GATHER_COMMAND = ["g++-12", "-O3", "-c"]
# clang 13's M68k back end; clang 16 and later compile it.
MASK = "int low_bit_mask(int value) { return (value & 1) ? -1 : 0; }\n"
MASK_FLAGS = ["--target=m68k-linux-gnu", "-O2", "-c"]
# gcc 11 and 12 take this for a rotation. It should print "[4] $x".
ROTATE = """int printf(const char *, ...);
__attribute__((noinline)) unsigned char mix(unsigned char x, unsigned y) { return (x << y) | (x >> (-y & 7)); }
volatile unsigned count = 19;
int main(void) { printf("[%d] $x\\n", mix(152, count)); }
"""


def captured(folder, name, source, command, *options, **keywords):
    """A case that counts as reduced, since it is small already."""
    (folder / name).write_text(source)
    case = folder / f"case-{name}"
    result = deice("capture", "--out", case, *options, "--", *command, name, cwd=folder, **keywords)
    assert result.returncode == 0, result.stderr
    with CaseFolder.open(case) as stored:
        files = tuple(f"reduced/{name}" for name in stored.reduced().files)
        stored.save(findings=replace(stored.findings, reduced=Reduced(files, len(source.split()), True)))
    return case


def staged(folder, name, source, behaviour="kill -SEGV $$"):
    """A case of a bare segfault in `folder`/tool, a script that stands in for a compiler."""
    step, failure = Step((str(script(folder / "tool", behaviour)), name)), Failure("unknown", "signal", True, "SIGSEGV")
    case = Case({name: source.encode()}, (step,), Check("crash"), failure)
    findings = Findings(failure=failure)
    return CaseFolder.create(folder / f"case-{name}", case, Command(step.argv), findings, {}, repro_script(case)).path
