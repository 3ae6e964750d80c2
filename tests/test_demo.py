"""The whole journey, on the bundled examples."""

import json
import os
import shutil
import subprocess

import pytest
from support import deice, needs

TOOLS = "sh as mktemp dirname rm mkdir cp cat grep env python3".split()


def demo_with_only(folder, *compilers):
    (folder / "bin").mkdir()
    for name in (*compilers, *TOOLS):
        (folder / "bin" / name).symlink_to(shutil.which(name))
    return deice("demo", "--json", "--out", "case", cwd=folder, env=os.environ | {"PATH": str(folder / "bin")})


@needs("g++-12")
def test_a_real_bug_is_reduced_to_a_valid_file_that_shows_it_anywhere(tmp_path):
    result = demo_with_only(tmp_path, "gcc-12", "g++-12")
    findings = json.loads(result.stdout)
    assert "real bug" in result.stderr and "gimplify_var_or_parm_decl" in findings["failure"]["message"]
    assert findings["reduced"]["valid"] and findings["reduced"]["tokens"] < 250
    assert (findings["stage"], findings["flags"]) == ("cc1plus", ["-std=gnu++20"])
    moved = (tmp_path / "case").rename(tmp_path / "moved case")
    assert subprocess.run([moved / "repro.sh"], capture_output=True, cwd="/").returncode == 0


@pytest.mark.parametrize("compiler", [pytest.param(name, marks=needs(name)) for name in ("clang-22", "gcc-12")])
def test_a_staged_failure_is_called_one(tmp_path, compiler):
    result = demo_with_only(tmp_path, compiler)
    assert "staged" in result.stderr and json.loads(result.stdout)["reduced"]["tokens"] < 20


def test_no_compiler(tmp_path):
    result = demo_with_only(tmp_path)
    assert result.returncode == 2 and "needs gcc or clang" in result.stderr
