"""nvcc as stages."""

import asyncio
import json
import subprocess

from support import deice, needs

from deice.journey.stages import run_stages
from deice.model import Case, Check, Step
from deice.toolchains import Call
from deice.toolchains.nvcc import NVCC
from deice.toolchains.nvcc.text import merged

STUB_BUG = """template <int N> struct Name { constexpr Name(const char (&)[N]) : text{} {} char text[N]; };
template <Name> struct Curve {};
template <class Op> __global__ void map(Op) {}
"""
LAUNCH = 'void f() { map<<<BLOCKS, 1>>>(Curve<"a">{}); }\n'


def case_of(text, *options):
    return Case({"k.cu": text.encode()}, (Step(("nvcc", *options, "-c", "k.cu")),), Check("crash"))


async def collected(items):
    return [item async for item in items]


@needs("nvcc")
def test_the_stages_build_what_nvcc_would(tmp_path):
    case = case_of("__global__ void k(int *p) { *p = 1; }\n")
    (tmp_path / "k.cu").write_bytes(case.files["k.cu"])
    ran = asyncio.run(collected(run_stages(asyncio.run(NVCC.stages(case)), tmp_path)))
    writers = {name: stage.name for stage, finished, written in ran if finished.status == 0 for name in written}
    assert (writers["k.ptx"], writers["k.cudafe1.cpp"], writers["k.o"]) == ("cicc", "cudafe++", "host-compiler")


@needs("nvcc")
def test_a_rejected_stub_is_blamed_on_its_writer_and_frozen_with_one_architecture(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/curve.cuh").write_text(STUB_BUG)
    (tmp_path / "k.cu").write_text(f'#include <set>\n#include "curve.cuh"\n{LAUNCH}')
    (tmp_path / "options.rsp").write_text("-Iinclude -DBLOCKS=4")
    targets = ["-gencode", "arch=compute_80,code=sm_80", "--generate-code=arch=compute_90,code=sm_90"]
    command = ["nvcc", "-std=c++20", *targets, "--options-file", "options.rsp", "-c", "k.cu"]
    result = deice("capture", "--json", "--out", "case", "--match", "no matching func", "--", *command, cwd=tmp_path)
    findings = json.loads(result.stdout)
    assert (findings["stage"], findings["written_by"]) == ("host-compiler", "cicc")
    assert (tmp_path / "case/reduced/k.cu").read_text() == f"#include <set>\n{STUB_BUG}{LAUNCH.replace('BLOCKS', '4')}"
    assert "compute_90" not in (tmp_path / "case/repro.sh").read_text()
    assert subprocess.run([tmp_path / "case/repro.sh"], capture_output=True).returncode == 0


@needs("nvcc")
def test_the_cheap_forms_accept_a_launch_and_stop_early(tmp_path):
    case = case_of(
        "template <class T> __global__ void k(T *p) { *p = threadIdx.x; }\nvoid f(int *p) { k<<<1, 1>>>(p); }\n"
    )
    (tmp_path / "k.cu").write_bytes(case.files["k.cu"])
    light = list(NVCC.cheapen(case))[:3]
    for cheap in light:
        subprocess.run(cheap.steps[-1].argv, cwd=tmp_path, check=True)
    assert [asyncio.run(NVCC.stages(cheap))[-1].name for cheap in light] == ["cicc", "ptxas", "host-compiler"]


@needs("nvcc")
def test_host_and_device_text_are_offered_apart_and_together(tmp_path):
    (tmp_path / "k.cpp").write_text("#ifdef __CUDA_ARCH__\nint device;\n#else\nint host;\n#endif\n")
    forms = asyncio.run(collected(NVCC.freeze(Call(["nvcc", "-x", "cu", "-c", "k.cpp"], tmp_path))))
    both = b"\n".join([*merged([b"int device;"], [b"int host;"]), b""])
    assert [form.files["k.cu"] for form in forms[:3]] == [b"int device;\n", b"int host;\n", both]


@needs("nvcc")
def test_a_failure_of_ptxas_goes_down_to_ptx():
    (child,) = asyncio.run(collected(NVCC.lower(case_of('__global__ void k() { asm("no.such.thing;"); }\n'))))
    assert b"no.such.thing" in child.files["k.ptx"]
    assert child.steps[0].argv[0].endswith("/ptxas")


def test_a_hint_runs_the_stages_of_the_scripts_call_and_gives_every_error(tmp_path):
    argv = ["nvcc", "-Xcompiler", "-fsyntax-only,-Wfatal-errors", "-c", "-o", "/elsewhere/k.o", "k.cup"]
    assert NVCC.hint(Call(argv, tmp_path)).argv == ("nvcc", "-Xcompiler", "-fsyntax-only,-w", "k.cup", "-c", "-w")
