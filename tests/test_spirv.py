"""SPIR-V as a language, and spirv-opt as a toolchain."""

import json
import random
import re
import subprocess

import pytest
from support import CASES, deice, needs, script

from deice.languages.spirv import LANGUAGE
from deice.languages.spirv.encoding import Assembly, Words
from deice.outline import Source
from deice.reduction.state import State

CASE = CASES / "spirv-opt-unroll-segv"
pytestmark = needs("glslangValidator", "spirv-opt", "spirv-val", "spirv-dis", "spirv-as")
ALWAYS_VALID = {
    "make entry point", "empty function", "drop parameters", "skip construct", "take one branch", "run loop once",
    "return early", "merge blocks", "merge loop blocks", "drop effect", "make constant",
    "make variable", "drop members",
}  # fmt: skip


def through(data, *command):
    return subprocess.run([*command, "-", "-o", "-"], input=data, capture_output=True, check=True).stdout


@pytest.fixture(scope="module")
def shader(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shader")
    subprocess.run([CASE / "prepare", folder], check=True)
    return (folder / "clouds.spv").read_bytes()


def state_of(data):
    return State(LANGUAGE, LANGUAGE.outline(Source({"a": data})), [], set())


def test_words_name_the_ids_that_the_disassembler_shows(shader):
    text = through(shader, "spirv-dis", "--raw-id")
    words = [[int.from_bytes(shader[a:b], "little") for a, b in op.ids] for op in Words().read(shader, 0, len(shader))]
    assert words == [[int(text[a + 1 : b]) for a, b in op.ids] for op in Assembly().read(text, 0, len(text))]


@pytest.mark.parametrize("form", ["words", "phis", "text"])
def test_edits_keep_a_module_valid(shader, form):
    data = through(shader, "spirv-opt", "--ssa-rewrite") if form == "phis" else shader
    state = state_of(through(data, "spirv-dis") if form == "text" else data)
    tried = 0
    for source in (source for source in LANGUAGE.passes if source.name in ALWAYS_VALID):
        edits = list(source.propose(state.outline))
        for edit in random.Random(1).sample(edits, min(len(edits), 5)):
            candidate = state.patched(edit.patches).files["a"]
            candidate = through(candidate, "spirv-as", "--target-env", "spv1.0") if form == "text" else candidate
            said = subprocess.run(["spirv-val", "-"], input=candidate, capture_output=True)
            assert said.returncode == 0, (source.name, said.stderr.decode())
            tried += 1
    assert tried > 35


def test_debug_information_is_dropped_first_and_else_loses_its_source(tmp_path):
    (tmp_path / "a.frag").write_text("#version 450\n// secret\nvoid main() { float x = 1.0; }\n")
    subprocess.run(["glslangValidator", "-V", "-gVS", "a.frag", "-o", "a.spv"], cwd=tmp_path, check=True)
    stripped = next(LANGUAGE.normal_forms({"a": (tmp_path / "a.spv").read_bytes()}))["a"]
    assert b"OpExtInst " not in through(stripped, "spirv-dis")
    test = script(tmp_path / "test.sh", "spirv-val a.spv && spirv-dis a.spv | grep -q DebugDeclare")
    assert deice("reduce", test, "a.spv", cwd=tmp_path).returncode == 0
    assert b"secret" not in (tmp_path / "a.spv").read_bytes()


def test_damaged_words_raise_nothing(tmp_path):
    (tmp_path / "a.frag").write_text(
        "#version 450\nlayout(location=0) out float c;\nstruct S { float a, b; };\n"
        "float f(S s) { while (s.a < 1) if (c > 0) s.a++; return s.b; }\nvoid main() { c = f(S(c, 1)); }\n"
    )
    subprocess.run(["glslangValidator", "-V", "a.frag", "-o", "a.spv"], cwd=tmp_path, check=True, capture_output=True)
    whole, chance, edits = (tmp_path / "a.spv").read_bytes(), random.Random(1), 0
    for _ in range(120):
        data = bytearray(whole[: chance.choice([len(whole), len(whole), chance.randrange(len(whole))])])
        for _ in range(3 if data else 0):
            data[chance.randrange(len(data)) // 2 * 2] = chance.randrange(64)
        state = state_of(bytes(data))
        proposed = [edit for source in LANGUAGE.passes for edit in source.propose(state.outline)]
        edits += sum(state.patched(edit.patches).order[0] >= 0 for edit in proposed[::8])
    assert edits > 100


def test_a_crash_is_reduced_to_a_valid_module(shader, tmp_path):
    (tmp_path / "clouds.spv").write_bytes(shader)
    passes = ["--ssa-rewrite", "--merge-blocks", "--loop-unroll-partial=2", "--ccp", "--merge-return"]
    (tmp_path / "passes").write_text("\n".join(["# The usual ones", *passes]))
    deice("capture", "--out", "case", "--", "spirv-opt", "-Oconfig=passes", "clouds.spv", "-o", "out.spv", cwd=tmp_path)
    found = json.loads(deice("reduce", "--json", "case", cwd=tmp_path).stdout)
    assert found["stage"] == "spirv-opt"
    assert found["flags"] == ["--ssa-rewrite", "--loop-unroll-partial=2", "--ccp"]
    assert found["reduced"]["tokens"] <= 313
    assert subprocess.run(["spirv-val", tmp_path / "case/reduced/clouds.spv"]).returncode == 0


def test_invalid_output_is_noticed_though_the_tool_exits_0(shader, tmp_path):
    (tmp_path / "clouds.spv").write_bytes(shader)
    command = ["spirv-opt", "--ssa-rewrite", "--loop-unroll-partial=2", "clouds.spv", "-o", "out.spv"]
    assert subprocess.run(command, cwd=tmp_path).returncode == 0
    deice("capture", "--out", "case", "--", *command, cwd=tmp_path)
    found = json.loads(deice("reduce", "--json", "case", cwd=tmp_path).stdout)
    assert found["failure"]["kind"] == "verifier"
    assert found["failure"]["signature"]
    assert found["reduced"]["valid"]
    assert subprocess.run([tmp_path / "case/repro.sh"], capture_output=True).returncode == 0


def test_an_invalid_input_is_not_a_compiler_bug(shader, tmp_path):
    (tmp_path / "cut.spv").write_bytes(shader[:4000])
    assert deice("capture", "--", "spirv-opt", "-O", "cut.spv", "-o", "out.spv", cwd=tmp_path).returncode == 1


def test_text_is_reduced_whatever_its_line_ends(shader, tmp_path):
    (tmp_path / "a.spvasm").write_bytes(through(shader, "spirv-dis").replace(b"\n", b"\r\n"))
    check = "spirv-as --target-env spv1.0 a.spvasm -o a.spv && spirv-val a.spv && grep -q OpLoopMerge a.spvasm"
    test = script(tmp_path / "test.sh", check)
    assert deice("reduce", test, "a.spvasm", cwd=tmp_path).returncode == 0
    result = (tmp_path / "a.spvasm").read_text()
    assert len(re.findall("OpLoopMerge", result)) == 1
    assert len(result.splitlines()) < 30
