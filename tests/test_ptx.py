"""PTX and ptxas."""

import json
import re
import shutil

from support import CASES, deice, needs

from deice.languages import language_of
from deice.outline import Source
from deice.reduction.state import State

PTX = language_of("k.ptx")
KERNEL = b""".version 8.0
.target sm_80
.global .u32 table[2] = {1, 2};
.func unused() { ret; }
.visible .entry k(.param .u64 out, .param .u32 spare)
{
  .reg .b32 %r<4>; .reg .b64 %rd<2>; .reg .f32 %f<2>;
  ld.param.u64 %rd1, [out]; // the address; of {the result}
  mov.u32 %r1, 7;
  add.s32 %r2, %r1, 1;
dead:
  { .reg .pred p; setp.ne.b32 p, %r1, 0; @p st.global.v2.u32 [%rd1], {%r1, %r1}; }
}
"""


def swept(data):
    outline = PTX.outline(Source({"k.ptx": data}))
    return State(PTX, outline, [], {node for node in outline.nodes if node.entry})


def test_the_sweep_keeps_effects_and_what_they_read():
    text = swept(KERNEL).files["k.ptx"]
    assert all(kept in text for kept in (b"ld.param", b"mov.u32", b"setp", b".reg .pred p", b"st.global", b".target"))
    assert not any(gone in text for gone in (b"table", b"unused", b"add.s32", b"dead:", b"%f<2>"))


def test_only_an_unread_parameter_is_dropped():
    state = swept(KERNEL)
    (drop_parameter,) = (each for each in PTX.passes if each.name == "drop parameter")
    (edit,) = drop_parameter.propose(state.outline)
    assert b"k(.param .u64 out)" in state.patched(edit.patches).files["k.ptx"]


def test_debug_information_is_dropped_first():
    lines = b'.file 1 "k.cu"\n.section .debug_str\n{\n$L__info:\n.b8 1,2\n}\n'
    text = KERNEL.replace(b"sm_80", b"sm_80, debug").replace(b"  mov", b"  .loc 1 2 3\n  mov") + lines
    assert next(PTX.normal_forms({"k": text}))["k"].split() == next(PTX.normal_forms({"k": KERNEL}))["k"].split()


def test_no_pass_stumbles_over_a_file_that_is_cut_short():
    for end in range(len(KERNEL)):
        state = swept(KERNEL[:end])
        for edit in (edit for each in PTX.passes for edit in each.propose(state.outline)):
            assert all(0 <= patch.start <= patch.end <= end for patch in edit.patches)


@needs("ptxas-12.6.85")
def test_a_real_crash_is_reduced_whatever_its_line_ends(tmp_path):
    source = (CASES / "ptxas12-wgmma-segv/src/runtime.ptx").read_bytes()
    (tmp_path / "run time.ptx").write_bytes(source.replace(b"\n", b"\r\n"))
    command = [shutil.which("ptxas-12.6.85"), "-arch=sm_90a", "-O3", "run time.ptx", "-o", "out.cubin"]
    assert deice("capture", "--out", "case", "--", *command, cwd=tmp_path).returncode == 0
    findings = json.loads(deice("reduce", "case", "--json", cwd=tmp_path).stdout)
    assert (findings["stage"], findings["flags"], findings["reduced"]["valid"]) == ("ptxas", ["-arch=sm_90a"], True)
    assert len(re.findall("wgmma", (tmp_path / "case" / findings["reduced"]["files"][0]).read_text())) == 1


@needs("ptxas-12.6.85", "ptxas-12.8.61")
def test_the_benchmarks_script_leaves_at_most_85_tokens(tmp_path):
    case = CASES / "ptxas12-wgmma-segv"
    shutil.copy(case / "src/runtime.ptx", tmp_path)
    found = json.loads(deice("reduce", "--json", "--jobs", 1, case / "interesting", "runtime.ptx", cwd=tmp_path).stdout)
    assert found["reduced"]["tokens"] <= 85
