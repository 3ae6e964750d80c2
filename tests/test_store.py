import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deice.model import BadInput, Case, Check, Failure, Findings, Step
from deice.store import CaseFolder, Command
from deice.store import folder as folder_module

FAILURE = Failure("gcc", "ice", True, "in f, at a.cc:1", ("f",), "vect")


def make(path, files, argv=("cc",)):
    case = Case(files, (Step(argv),), Check("crash"), FAILURE)
    CaseFolder.create(path, case, Command(argv), Findings(failure=FAILURE), {}, {})
    return case


@given(
    st.dictionaries(st.text("ab é'\"-", min_size=1, max_size=5), st.binary(max_size=20), min_size=1, max_size=3),
    st.lists(st.text(max_size=8), min_size=1, max_size=3),
)
def test_a_stored_case_round_trips(tmp_path_factory, files, argv):
    path = tmp_path_factory.mktemp("case")
    case = make(path, files, tuple(argv))
    with CaseFolder.open(path) as folder:
        assert folder.original() == folder.reduced() == case


def test_a_change_that_was_cut_short_is_finished_on_opening(tmp_path, monkeypatch):
    case = make(tmp_path, {"a.c": b"long", "b.h": b"header"})
    smaller = msgspec.structs.replace(case, files={"a.c": b"x"}, steps=(Step(("cc", "-O2")),))
    with CaseFolder.open(tmp_path) as folder, monkeypatch.context() as patch:
        patch.setattr(folder_module, "_finish_pending", lambda path: None)
        folder.save(reduced=smaller)
    assert (tmp_path / "reduced/a.c").read_bytes() == b"long"
    with CaseFolder.open(tmp_path) as folder:
        assert (folder.reduced(), folder.original()) == (smaller, case)
    assert not (tmp_path / "reduced/b.h").exists()


def test_two_runs_cannot_hold_one_case(tmp_path):
    make(tmp_path, {"a.c": b""})
    with CaseFolder.open(tmp_path), pytest.raises(BadInput, match="another deice"), CaseFolder.open(tmp_path):
        pass


@pytest.mark.parametrize("name", ["../outside", "/etc/hostname"])
def test_no_path_in_a_case_reaches_outside_it(tmp_path, name):
    make(tmp_path, {"a.c": b""})
    record = tmp_path / "case.toml"
    record.write_text(record.read_text().replace('"a.c"', f'"{name}"'))
    with CaseFolder.open(tmp_path) as folder, pytest.raises(BadInput, match="outside"):
        folder.reduced()


def test_a_link_in_a_case_is_not_followed_out(tmp_path):
    make(tmp_path / "case", {"a.c": b""})
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "case/reduced/a.c").unlink()
    (tmp_path / "case/reduced/a.c").symlink_to(tmp_path / "secret")
    with CaseFolder.open(tmp_path / "case") as folder, pytest.raises(BadInput, match="link"):
        folder.reduced()


@pytest.mark.parametrize(("text", "reason"), [("format = 2", "format 2"), ("format = 1", "damaged"), ("[", "damaged")])
def test_a_bad_case_file_names_its_fault(tmp_path, text, reason):
    (tmp_path / "case.toml").write_text(text)
    with pytest.raises(BadInput, match=reason), CaseFolder.open(tmp_path):
        pass
