"""The search over versions and commits. Scripts stand in for the compilers, except where headers matter."""

import os
import subprocess
from pathlib import Path

import pytest
from blaming import OTHER_CRASH, PASS, REJECT, SEGFAULT, Machine, ptxas_text
from msgspec.structs import replace
from small_bugs import GATHER, GATHER_COMMAND
from support import deice, needs, script

from deice.journey.blame import Commits, blame, lab
from deice.model import BadInput, Versions
from deice.store import CaseFolder

IF_LARGE = "grep -q large k.ptx && {{ {}; }}; exit 0".format


@pytest.fixture
def machine(tmp_path, monkeypatch):
    return Machine(tmp_path, monkeypatch)


def reduced_case(machine, version="12.5", rate=1.0):
    """A case whose original holds the word `large`, and whose small file does not."""
    case = machine.captured("k.ptx", "// large\n", f"ptxas-{version}")
    with CaseFolder.open(Path(case)) as folder:
        small = folder.reduced().with_files({"k.ptx": b"// small\n"})
        folder.save(reduced=replace(small, check=replace(small.check, rate=rate)))
    return case


def test_each_version_gets_one_of_four_verdicts(machine):
    behaviours = {"11.8": REJECT, "12.3": PASS, "12.4": PASS, "12.5": SEGFAULT, "12.6": SEGFAULT, "13.1": OTHER_CRASH}
    for version, behaviour in behaviours.items():
        machine.ptxas(version, behaviour)
    found = blame(reduced_case(machine))
    assert found.versions == Versions(("12.5", "12.6"), ("12.3", "12.4"), ("13.1",), ("11.8",))
    assert found.blame.conclusion.startswith("A regression: 12.4 is good and 12.5 is bad.")
    assert [reason.split(":")[0] for reason in found.blame.not_tried] == ["11.8"]
    assert found.workarounds == ("add -O0", f"use ptxas 12.4 ({machine.bin}/ptxas-12.4)")


def test_a_version_is_good_only_if_it_builds_the_original(machine):
    behaviours = {"12.4": IF_LARGE(REJECT), "12.5": SEGFAULT, "12.6": IF_LARGE(SEGFAULT), "12.8": PASS}
    for version, behaviour in behaviours.items():
        machine.ptxas(version, behaviour)
    found = blame(reduced_case(machine))
    assert found.versions == Versions(("12.5", "12.6"), ("12.8",), (), ("12.4",))
    assert "Already fixed: 12.6 is bad and 12.8 is good" in found.blame.conclusion
    assert found.workarounds[-1].startswith("use ptxas 12.8")


def test_a_version_that_fails_only_on_the_small_file_is_good_but_is_no_fix(machine):
    machine.ptxas("12.5", SEGFAULT)
    for version in ("12.3", "12.4", "12.6"):
        machine.ptxas(version, f"grep -q large k.ptx || {SEGFAULT}")
    found = blame(reduced_case(machine))
    assert found.versions == Versions(("12.5",), ("12.3", "12.4", "12.6"))
    assert "The small file fails with 12.6 too" in found.blame.conclusion
    assert "A regression: 12.4 is good" in found.blame.conclusion and "fixed" not in found.blame.conclusion
    assert found.workarounds[-1] == f"use ptxas 12.6 ({machine.bin}/ptxas-12.6), which fails only on the small file"


def test_a_lower_level_is_offered_if_and_only_if_it_builds_the_original(machine):
    machine.ptxas(
        "12.5", f'case "$*" in *-O2*) {IF_LARGE(SEGFAULT)};; *-O1*) grep -q large k.ptx && exit;; esac; {SEGFAULT}'
    )
    assert blame(reduced_case(machine)).workarounds == ("add -O1",)


def test_a_lucky_pass_of_an_intermittent_failure_is_not_good(machine):
    one_in_eight = (
        f'echo >> {machine.folder}/runs; [ $(( $(grep -c "" {machine.folder}/runs) % 8 )) = 0 ] && {SEGFAULT}; exit 0'
    )
    for version, behaviour in {"12.5": SEGFAULT, "12.6": one_in_eight, "12.8": PASS}.items():
        machine.ptxas(version, behaviour)
    assert blame(reduced_case(machine, rate=0.3)).versions == Versions(("12.5", "12.6"), ("12.8",))


def test_a_version_that_never_ends_is_untestable(machine, monkeypatch):
    monkeypatch.setattr(lab, "SMALL_SECONDS", 3)
    machine.ptxas("12.5", SEGFAULT)
    machine.ptxas("12.6", IF_LARGE(REJECT).replace("exit 0", "sleep 600"))
    assert blame(reduced_case(machine)).versions == Versions(("12.5",), untestable=("12.6",))


@needs("g++-11", "g++-12")
def test_a_version_that_rejects_another_s_headers_is_tried_on_the_sources(machine):
    machine.add("g++-11", "g++-12")
    Path("lib").mkdir()
    Path("lib/old.h").write_text("#if __GNUC__ > 11\nbool b = __is_layout_compatible(int, NUMBER);\n#endif\n")
    found = machine.blamed("mesh.cpp", f"#include <old.h>\n{GATHER}", *GATHER_COMMAND, "-Ilib", "-DNUMBER=int")
    assert [version[:2] for version in found.versions.good] == ["11"]
    assert found.workarounds[-1].endswith("g++-11)")


def swift(folder, name, commit, crashes, assertions=True):
    (tools := folder / name / "usr/bin").mkdir(parents=True)
    banner = f"Swift version 5.3-dev (LLVM 1, Swift {commit})" + "\nBuild config: +assertions" * assertions
    crash = 'echo "swift-frontend: Types.cpp:9: void f(): Assertion \\`isCanonical\' failed." >&2; kill -ABRT $$'
    (tools / "swiftc").symlink_to("swift-frontend")
    return script(
        tools / "swift-frontend", f'[ "$1" = --version ] && {{ echo "{banner}"; exit; }}\n{crash if crashes else PASS}'
    )


def test_builds_of_one_version_are_told_apart_and_a_fork_s_bug_goes_upstream(machine):
    fork = swift(machine.folder, "swift-tensorflow-RELEASE-0.11", "61684f6", True)
    release = swift(machine.folder, "swift-5.3-DEVELOPMENT-SNAPSHOT-2020-08-31-a", "d24649a", False)
    trunk = swift(machine.folder, "swift-DEVELOPMENT-SNAPSHOT-2020-08-31-a", "f89dbd3", True)
    silent = swift(machine.folder, "swift-5.3-RELEASE", "0000000", False, assertions=False)
    case = machine.captured("a.swift", "let x = 1\n", fork, "-frontend", "-c")
    assert "the vendor's fork only" in blame(case, versions=str(release)).blame.conclusion
    found = blame(case, versions=f"{release},{trunk},{silent}")
    labels = [f"5.3 ({path})" for path in (fork, trunk, release, silent)]
    assert found.versions == Versions(tuple(labels[:2]), (labels[2],), (), (labels[3],))
    assert found.blame.conclusion.startswith("Upstream has it too")
    assert found.blame.conclusion.endswith("file it upstream.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--versions", "13..12"], "the older version comes first"),
        (["--versions", ","], "--versions takes"),
        (["--versions", "/no/such/ptxas"], "no such program"),
        (["--versions", "gcc@12.1.0"], "not a version of ptxas"),
        (["--versions", "ptxas@-x y"], "is not a version"),
        (["--git", "."], "go together"),
        (["--git", ".", "--good", "a", "--bad", "b", "--build", "true"], "not a git repository"),
    ],
)
def test_bad_options_get_one_error_and_lose_no_findings(machine, options, message):
    machine.ptxas("12.5", SEGFAULT)
    machine.ptxas("12.6", PASS)
    blame(case := reduced_case(machine))
    before = Path(case, "case.toml").read_text()
    result = deice("blame", case, *options)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr
    assert Path(case, "case.toml").read_text() == before


def git(*arguments):
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.org"
    return subprocess.check_output(["git", "-C", "repo", *identity, *arguments], text=True).strip()


@pytest.fixture
def history(machine):
    """A tag for each commit of a compiler, and a case that the bad ones show."""
    behaviours = [PASS, PASS, None, PASS, SEGFAULT, OTHER_CRASH, SEGFAULT, None, SEGFAULT, PASS, PASS]
    Path("repo").mkdir()
    git("init", "-q")
    for number, behaviour in enumerate(behaviours):
        script(Path("repo/source"), f"# {number}\n" + ptxas_text("12.5", behaviour or "BROKEN"))
        git("add", ".")
        git("commit", "-qm", f"Change {number}")
        git("tag", f"c{number}")
    Path("repo/source").write_text("work in progress")
    machine.ptxas("12.5", SEGFAULT)
    build = f"echo >> {machine.folder}/builds; ! grep -q BROKEN source && mkdir out && cp source out/ptxas"
    case = reduced_case(machine)
    return lambda good, bad: blame(case, commits=Commits("repo", good, bad, build)).blame.commit


@needs("git")
def test_commits_are_searched_past_broken_and_different_ones_and_built_once(history, monkeypatch):
    introduced, fixed = git("rev-parse", "c4"), git("rev-parse", "c9")
    with monkeypatch.context() as hook:
        hook.setenv("GIT_DIR", os.path.abspath("repo/.git"))
        hook.setenv("GIT_WORK_TREE", os.path.abspath("repo"))
        assert history("c0", "c8") == f"introduced by {introduced} (Change 4)"
    builds = Path("builds").read_text()
    assert history("c0", "c8") == f"introduced by {introduced} (Change 4)"
    assert Path("builds").read_text() == builds
    assert history("c10", "c4") == f"fixed by {fixed} (Change 9)"
    assert (git("status", "--short"), git("describe", "--tags")) == ("M source", "c10")
    assert Path("repo/source").read_text() == "work in progress"


@needs("git")
@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ("c4", "c8", "--good c4 is not good"),
        ("c0", "c5", "finds it different"),
        ("c2", "c4", "builds no compiler"),
        ("c4", "c4", "must descend"),
        ("--all", "c4", "is not a commit"),
    ],
)
def test_both_ends_of_a_range_of_commits_are_checked(history, good, bad, message):
    with pytest.raises(BadInput, match=message):
        history(good, bad)
