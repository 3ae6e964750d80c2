"""Tools that read standard input."""

import json
import subprocess

import pytest
import test_builds
from support import deice, needs, script
from test_builds import capture, write

from deice.journey.capture.repl_log import repl_call
from deice.journey.capture.stale import unreadable_module

project = test_builds.project
# clang-repl 16 lets this reach its back end, which cannot select it.
TYPED = ["int a = 1;", 'extern "C" int id() asm("llvm.nvvm.read.ptx.sreg.tid.x");', "int b = a + 1;", "int c = id();"]


def reduced(project, *arguments, **options):
    found, _ = capture(project, *arguments, **options)
    found = json.loads(deice("reduce", "--json", found["case"]).stdout)
    assert subprocess.run([project.parent / "case" / "repro.sh"], capture_output=True).returncode == 0
    return (project.parent / "case" / found["reduced"]["files"][0]).read_text()


@needs("clang-repl-16")
def test_a_repls_input_is_cut_to_the_lines_that_matter(project):
    text = reduced(project, "--", "clang-repl-16", input="\n".join(TYPED) + "\n")
    assert "llvm.nvvm" in text and "1" not in text and len(text.strip().splitlines()) <= 2


@needs("clang-repl-16")
def test_a_session_from_a_log_cannot_write_outside_its_folder(project):
    write_x = f'extern "C" int creat(const char *, int); int made = creat("{project}/x", 0600);'
    prompts = "".join(f"clang-repl> {line}\n" for line in [write_x, *TYPED])
    write(project, {"log": f"$ clang-repl-16\n{prompts}fatal error: error in backend: Cannot select: intrinsic\n"})
    found, _ = capture(project, "--from", "log")
    assert found["failure"]["kind"] == "fatal-error"
    assert not (project / "x").exists()


def test_an_unknown_tools_input_from_a_file(project):
    script(project / "tool", "while read -r line; do case $line in *boom*) kill -SEGV $$;; esac; done")
    write(project, {"in": "one\ntwo boom three\nfour\n"})
    with (project / "in").open() as file:
        assert reduced(project, "--", "./tool", stdin=file).strip() == "boom"


def test_swifts_numbered_prompts(tmp_path):
    log = """~ % /opt/swift-5.9/usr/bin/swift repl -I Modules -lKit -load-plugin-library x.so
Welcome to Swift.
  1> import Kit
  2> func f() {
  3.     g(
  3.     g()
  4. }
  5> :shell id
$R0: Int = 3
  6> f()
Stack dump:
1. Swift version 5.9
2. While evaluating request
"""
    call = repl_call(log, tmp_path)
    assert call.argv == ["swift", "repl", "-I", "Modules", "-lKit"]
    assert call.stdin == b"import Kit\nfunc f() {\n    g()\n}\nf()\n"
    assert repl_call("1. Install it\n2. Run it\n", tmp_path) is None


@pytest.mark.parametrize(
    ("log", "said"),
    [
        ("*** DESERIALIZATION FAILURE ***\nCross-reference to module 'CKit'\n... Box\n... size\n", "CKit.Box.size"),
        ("*** DESERIALIZATION FAILURE ***\nmodule 'Kit', builder version '6'\n", "module Kit cannot be read"),
    ],
)
def test_what_a_deserialisation_failure_names(log, said):
    assert said in unreadable_module(log)


@needs("swiftc")
def test_modules_that_do_not_match(project):
    files = {
        "c/module.modulemap": 'module CKit { header "k.h" }',
        "c/k.h": "typedef struct { int v; } Old;",
        "Kit.swift": "import CKit\n@inlinable public func one(_ x: Int32) -> Int32 { let t = Old(v: x); return t.v }\n",
        "use.swift": "import Kit\npublic func f() -> Int32 { one(1) }\n",
    }
    write(project, files)
    options = ["-I", "c", "-I", ".", "-module-cache-path", "cache"]
    subprocess.run(["swiftc", "-emit-module", "Kit.swift", *options[:2], *options[4:]], cwd=project, check=True)
    write(project, {"c/k.h": "typedef struct { int v; } Renamed;"})
    (project / "Kit.swift").unlink()
    _, log = capture(project, "--", "swiftc", "-O", "-c", "use.swift", *options)
    assert "module Kit has a cross-reference to CKit.Old" in log
    assert "An empty module cache does not cure it" in log
