"""The whole journey, on the bundled examples."""

import json
import os
import shutil
import subprocess

from support import deice, needs, script

TOOLS = "sh as mktemp dirname rm mkdir cp cat grep env python3".split()


def demo_with_only(folder, *compilers):
    (folder / "bin").mkdir(exist_ok=True)
    for name in (*compilers, *TOOLS):
        (folder / "bin" / name).symlink_to(shutil.which(name))
    return deice("demo", "--json", "--out", "case", cwd=folder, env=os.environ | {"PATH": str(folder / "bin")})


@needs("gcc-12", "g++-12")
def test_a_real_bug_is_reduced_to_a_valid_file_that_shows_it_anywhere(tmp_path):
    result = demo_with_only(tmp_path, "gcc-12")
    findings = json.loads(result.stdout)
    assert "real bug" in result.stderr and "gimplify_var_or_parm_decl" in findings["failure"]["message"]
    assert findings["reduced"]["valid"] and findings["reduced"]["tokens"] < 250
    assert (findings["stage"], findings["flags"]) == ("cc1plus", ["-std=gnu++20"])
    moved = (tmp_path / "case").rename(tmp_path / "moved case")
    assert subprocess.run([moved / "repro.sh"], capture_output=True, cwd="/").returncode == 0


@needs("clang-22")
def test_a_staged_crash_is_called_one(tmp_path):
    result = demo_with_only(tmp_path, "clang-22")
    assert "staged" in result.stderr and json.loads(result.stdout)["reduced"]["tokens"] < 20


@needs("gcc-12")
def test_a_gcc_for_c_alone_gets_a_staged_diagnostic(tmp_path):
    (tmp_path / "bin").mkdir()
    script(tmp_path / "bin/gcc", f'case "$*" in *.cpp) exit 1; esac; exec {shutil.which("gcc-12")} "$@"')
    result = demo_with_only(tmp_path)
    assert "staged" in result.stderr and json.loads(result.stdout)["reduced"]["tokens"] < 20


def test_no_compiler(tmp_path):
    result = demo_with_only(tmp_path)
    assert result.returncode == 2 and "needs gcc or clang" in result.stderr
