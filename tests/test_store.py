import os
import tempfile
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deice.model import BadInput, Case, Check, Failure, Findings, Step
from deice.store import CaseFolder, Command
from deice.store import folder as folder_module

FAILURE = Failure("gcc", "ice", True, "in f, at a.cc:1", ("f",), "vect")
WORDS = st.binary(max_size=8).map(lambda word: os.fsdecode(word.replace(b"\0", b"")))
NAMES = st.lists(st.sampled_from([*"ab é'\"-\n\\", "\udce9"]), min_size=1, max_size=5).map("".join)


def make(path, files, argv=("cc",), env=None):
    case = Case(files, (Step(argv, env or {}),), Check("crash"), FAILURE)
    CaseFolder.create(path, case, Command(argv), Findings(failure=FAILURE), {}, {})
    return case


@settings(max_examples=30)
@given(
    st.dictionaries(NAMES, st.binary(max_size=20), min_size=1, max_size=3),
    st.lists(WORDS, min_size=1, max_size=3),
    st.dictionaries(NAMES, WORDS, max_size=2),
)
def test_a_stored_case_round_trips(files, argv, env):
    with tempfile.TemporaryDirectory() as name:
        case = make(Path(name), files, tuple(argv), env)
        with CaseFolder.open(Path(name)) as folder:
            assert folder.original() == folder.reduced() == case
            folder.save(reduced=case.with_files({case.main: b""}))
        assert os.listdir(Path(name, "reduced")) == [case.main]


@pytest.mark.parametrize("saves_again", [False, True])
def test_a_change_that_was_cut_short_is_finished_by_the_next_use(tmp_path, monkeypatch, saves_again):
    case = make(tmp_path, {"a.c": b"long", "b.h": b"header"})
    smaller = msgspec.structs.replace(case, files={"a.c": b"x"}, steps=(Step(("cc", "-O2")),))
    with CaseFolder.open(tmp_path) as folder:
        with monkeypatch.context() as patch:
            patch.setattr(folder_module, "_finish_pending", lambda path: None)
            folder.save(reduced=smaller)
        assert (tmp_path / "reduced/a.c").read_bytes() == b"long"
        if saves_again:
            folder.save(extras={"note": b""})
    with CaseFolder.open(tmp_path) as folder:
        assert (folder.reduced(), folder.original()) == (smaller, case)
    assert not (tmp_path / "reduced/b.h").exists()


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("format = 1", "format = 2", "has format 2"),
        ("format = 1", "[", "damaged"),
        ("[command]", "[other]", "damaged.*command"),
        ("[findings.failure]", "[findings.other]", "no failure"),
        ('"cc",', "", "no command"),
        ('"a.c",', "", "no files"),
        ('"cc"', r'"c\u0000"', "NUL"),
        ('kind = "crash"', 'kind = "match"\npattern = "("', "damaged: missing"),
        ('kind = "crash"', 'kind = "crash"\nrate = 0.0', "rate"),
        ('kind = "crash"', 'kind = "hang"\nseconds = nan', "seconds"),
        ('"a.c"', '"../outside"', "outside"),
        ('"a.c"', '"/outside"', "outside"),
        ('"a.c"', '"//outside"', "outside"),
        ("[findings.failure]", '[findings]\nchildren = ["../other"]\n[findings.failure]', "outside"),
        ("[findings.failure]", '[findings.blame]\ndiff = "/outside"\n[findings.failure]', "outside"),
        ("[findings.failure]", '[findings.reduced]\ntokens = 1\nfiles = ["../a"]\n[findings.failure]', "outside"),
    ],
)
def test_a_bad_case_file_names_its_fault(tmp_path, old, new, reason):
    make(tmp_path, {"a.c": b""})
    record = tmp_path / "case.toml"
    record.write_text(record.read_text().replace(old, new))
    with pytest.raises(BadInput, match=reason), CaseFolder.open(tmp_path):
        pass


def test_a_case_file_from_windows_is_read(tmp_path):
    case = make(tmp_path, {"a.c": b""})
    record = tmp_path / "case.toml"
    record.write_bytes(b"\xef\xbb\xbf" + record.read_bytes().replace(b"\n", b"\r\n"))
    with CaseFolder.open(tmp_path) as folder:
        assert folder.reduced() == case
