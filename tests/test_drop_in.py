"""`deice reduce TEST FILE...`, by the habits of creduce and cvise."""

import json
import re

import pytest
from small_bugs import GATHER
from support import deice, needs, script

TEXT = "alpha\nbeta needle\ngamma\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    script(tmp_path / "test.sh", "[ $# -eq 0 ] && grep -q needle a.txt")
    return tmp_path


def test_a_file_shrinks_in_place_and_keeps_its_mode(folder):
    (folder / "a.txt").chmod(0o640)
    assert deice("reduce", "test.sh", "a.txt", cwd=folder).returncode == 0
    assert (folder / "a.txt").read_text().split() == ["needle"]
    assert (folder / "a.txt").stat().st_mode & 0o777 == 0o640
    assert (folder / "a.txt.orig").read_text() == TEXT


def test_an_older_backup_is_never_overwritten(folder):
    (folder / "a.txt.orig").write_text("older")
    deice("reduce", "test.sh", folder / "a.txt", cwd=folder)
    assert [(folder / name).read_text() for name in ("a.txt.orig", "a.txt.orig.1")] == ["older", TEXT]


def test_the_flags_of_creduce_and_cvise(folder):
    flags = "--n 1 --tidy --timeout 20 --sllooww --remove-pass pass_clang rename-fun --log-file log --timing"
    result = deice("reduce", *flags.split(), "test.sh", "a.txt", cwd=folder)
    assert result.returncode == 0 and "ignoring --sllooww --remove-pass" in result.stderr
    assert sorted(path.name for path in folder.iterdir()) == ["a.txt", "log", "test.sh"]
    assert re.search(r"kind of edit +tests +wins +bytes +seconds\n.*own work", (folder / "log").read_text(), re.S)


def test_shell_text_and_several_files_by_path_or_base_name(folder):
    (folder / "sub").mkdir()
    (folder / "sub/b.c").write_text("int spare;\nint wanted;\n")
    commands = "grep -q needle a.txt && grep -q wanted b.c && cmp b.c sub/b.c"
    findings = json.loads(deice("reduce", "--json", "-c", commands, "a.txt", "sub/b.c", cwd=folder).stdout)
    assert findings["reduced"]["tokens"] == 3 and (folder / "sub/b.c").read_text() == "wanted;\n"


def test_a_folder(folder):
    (folder / "tree").mkdir()
    for name in ("one.txt", "two.txt"):
        (folder / "tree" / name).write_text(TEXT)
    assert deice("reduce", "-c", "grep -q needle tree/two.txt", "tree", cwd=folder).returncode == 0
    assert [(folder / "tree" / name).read_text().split() for name in ("one.txt", "two.txt")] == [[], ["needle"]]
    assert (folder / "tree.orig/one.txt").read_text() == TEXT


def test_also_interesting_inputs_are_saved(folder):
    commands = "grep -q needle a.txt || { grep -q alpha a.txt && exit 7; exit 1; }"
    deice("reduce", "--also-interesting", 7, "-c", commands, "a.txt", cwd=folder)
    saved = [path.read_text() for path in (folder / "deice-extra").glob("*/a.txt")]
    assert saved and all("alpha" in text and "needle" not in text for text in saved)


@needs("g++-12")
def test_the_script_alone_judges_though_its_compiler_gives_hints(tmp_path):
    (tmp_path / "a.cc").write_text(f"int spare(void) {{ return 1; }}\nint keep_me;\n{GATHER}")
    crashes = "g++-12 -O3 -w -S a.cc 2>&1 | grep -q 'internal compiler error'"
    script(tmp_path / "test.sh", f"grep -q 'int keep_me' a.cc && {crashes}")
    assert deice("reduce", "test.sh", "a.cc", cwd=tmp_path).returncode == 0
    text = (tmp_path / "a.cc").read_text()
    assert "int keep_me" in text and "spare" not in text


@needs("gcc")
@pytest.mark.parametrize(("flags", "is_called_directly"), [([], True), (["--no-hints"], False)])
def test_hints_can_be_turned_off(tmp_path, flags, is_called_directly):
    (tmp_path / "a.c").write_text("".join(f"int f{n}(int a) {{ return a + {n}; }}\n" for n in range(300)))
    script(tmp_path / "test.sh", f"echo >>{tmp_path}/calls; gcc -fsyntax-only a.c && grep -q f77 a.c")
    result = deice("reduce", "--stats", *flags, "test.sh", "a.c", cwd=tmp_path)
    runs = int(re.search(r"compiler or script: (\d+)", result.stderr)[1])
    assert (runs > (tmp_path / "calls").stat().st_size) == is_called_directly
