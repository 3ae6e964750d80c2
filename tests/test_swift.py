"""Swift jobs and modules, with a real crash of Swift 6.3.1's type checker."""

import json
import subprocess

import pytest
import test_builds
from support import deice, needs
from test_builds import assert_outlives, capture, steps, write

project = test_builds.project
pytestmark = needs("swiftc")
SETTING = """public protocol Setting { associatedtype Value: CaseIterable }
public func valueType<S: Setting>(_: S.Type) -> S.Value.Type { S.Value.self }
"""
CRASH = "@inlinable public func f(s: any Setting.Type) {\n  _ = Array(valueType(s).allCases)\n}\n"
FILES = {"A Setting.swift": SETTING, "Bad One.swift": CRASH, "Other.swift": "let other = 1\n"}


@pytest.fixture(autouse=True)
def _no_backtracer(monkeypatch):
    monkeypatch.setenv("SWIFT_BACKTRACE", "enable=no")


def swiftc(project, *arguments):
    return subprocess.run(["swiftc", *arguments], cwd=project, capture_output=True, text=True)


def place(found):
    return found["origin"]["file"], found["origin"]["line"]


@pytest.mark.parametrize(
    "mode",
    [
        "-c -enable-batch-mode -driver-filelist-threshold 1 -driver-force-response-files",
        "-c -wmo -O",
        "-emit-module -experimental-emit-module-separately",
    ],
    ids=["batch", "whole module", "emit-module"],
)
def test_each_kind_of_job(project, mode):
    write(project, FILES)
    found, _ = capture(project, "--", "swiftc", "-module-name", "Kit", *mode.split(), *FILES)
    assert (place(found), found["stage"]) == (("Bad One.swift", 2), "swift-frontend")
    assert_outlives(project)


def test_a_dependency_is_merged_in(project):
    write(
        project,
        {"kit/Setting.swift": SETTING, "kit/Other.swift": "public let a = 1\n", "use.swift": f"import Kit\n{CRASH}"},
    )
    swiftc(
        project,
        "-emit-module",
        "-module-name",
        "Kit",
        *map(str, (project / "kit").iterdir()),
        "-o",
        "kit/Kit.swiftmodule",
    )
    found, _ = capture(project, "--", "swiftc", "-c", "-I", "kit", "use.swift")
    assert len(steps(project)) == 2
    reduced = json.loads(deice("reduce", "--json", found["case"]).stdout)["reduced"]
    assert len(reduced["files"]) == 1 and reduced["tokens"] <= 60
    assert_outlives(project)


def test_a_c_module_comes_with_its_headers(project):
    """The front end is called by its bare name, which says nothing of where the toolchain is."""
    modules = f'module CKit {{ header "{project}/include/k.h" }}'
    use = f"import CKit\nlet answer = ANSWER\n{SETTING}{CRASH}"
    write(project, {"maps/module.modulemap": modules, "include/k.h": "#define ANSWER 42\n", "use.swift": use})
    _, log = capture(project, "--", "swift-frontend", "-typecheck", "-I", project / "maps", "use.swift")
    assert "still names" not in log
    assert_outlives(project)


def test_a_path_that_stays_outside_the_case_is_named(project):
    write(project, {"use.swift": SETTING + CRASH, "list.yml": ""})
    _, log = capture(
        project, "--", "swift-frontend", "-typecheck", "use.swift", "-blocklist-file", project / "list.yml"
    )
    assert f"The case still names {project}/list.yml" in log


def test_a_log_whose_command_is_not_quoted(project):
    write(project, FILES)
    write(project, {"log": swiftc(project, "-c", "-module-name", "Kit", *(project / name for name in FILES)).stderr})
    found, _ = capture(project, "--from", "log")
    assert place(found) == ("Bad One.swift", 2)
    assert_outlives(project)


@pytest.mark.parametrize("command", ["swift-frontend -frontend -interpret", "swiftc --driver-mode=swift"])
def test_a_logged_script_is_compiled_but_never_run(project, command):
    ran = (
        f'@_silgen_name("creat") func creat(_: UnsafePointer<CChar>, _: Int32) -> Int32\n_ = creat("{project}/x", 0)\n'
    )
    write(project, {"a.swift": ran, "log": f"{command} a.swift\nUnhandled coercion:\nStack dump:\n"})
    assert deice("capture", "--from", "log", cwd=project).returncode != 0
    assert not (project / "x").exists()
