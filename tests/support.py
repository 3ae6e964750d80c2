"""What many tests need: real compilers, the real program, and the benchmark's cases."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CASES = Path(__file__).parent.parent / "benchmarks" / "cases"
DEICE = [sys.executable, "-m", "deice"]


def needs(*programs):
    """Skip a test whose compiler is missing. In CI nothing skips, so it fails instead."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing) and not os.environ.get("CI"), reason=f"needs {', '.join(missing)}")


def deice(*arguments, cwd=None, **options):
    """Run the program as a user would. No run may end in a traceback."""
    command = [*DEICE, *map(str, arguments)]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace", timeout=600, **options)
    assert "Traceback (most recent call last)" not in result.stderr, result.stderr
    return result


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path
