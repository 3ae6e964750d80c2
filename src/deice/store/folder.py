"""The case folder: the only state that deice keeps about a failure."""

import fcntl
import os
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import tomli_w
from msgspec.structs import replace

from deice.model import BadInput, Case, Check, Compiler, Files, Findings, Step
from deice.store.files import inside, read_files, write_files
from deice.store.privacy import Privacy

FORMAT = 1
DRAFT, PENDING, OBSOLETE = ".draft", ".pending", ".obsolete"


class Command(msgspec.Struct, frozen=True):
    """What the user ran, and the variables that matter to it."""

    argv: tuple[str, ...]
    env: dict[str, str] = {}


class _Inputs(msgspec.Struct, frozen=True):
    files: tuple[str, ...]
    steps: tuple[Step, ...]


class _Record(msgspec.Struct, frozen=True):
    format: int
    command: Command
    check: Check
    original: _Inputs
    reduced: _Inputs
    findings: Findings
    toolchain: Compiler | None = None


def _for_toml(value: Any, privacy: Privacy, key: str = "") -> Any:
    """Leave out secrets, and nulls too: TOML has none, and a missing key stands for one."""
    if key == "argv":
        return privacy.arguments_without_secrets(value)
    if key == "env":
        return {name: privacy.without_secrets(f"{name}={text}").partition("=")[2] for name, text in value.items()}
    if isinstance(value, dict):
        return {name: _for_toml(item, privacy, name) for name, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_for_toml(item, privacy) for item in value]
    return privacy.without_secrets(value) if isinstance(value, str) else value


def _prefixed(prefix: str, files: Files) -> Files:
    return {f"{prefix}/{name}": data for name, data in files.items()}


class CaseFolder:
    """An open case folder.

    A change is written whole beside the case, renamed to mark it complete, and then moved into place.
    Opening a folder finishes a move that was cut short, so a case never holds half of a change.
    """

    def __init__(self, path: Path, record: _Record) -> None:
        self.path = path
        self._record = record

    @staticmethod
    def holds_case(path: Path) -> bool:
        return (path / "case.toml").is_file() or (path / PENDING / "case.toml").is_file()

    @staticmethod
    def refuse_if_used(path: Path) -> None:
        if CaseFolder.holds_case(path):
            raise BadInput(f"{path} already holds a case: go on with `deice reduce {path}`, or choose another --out")
        if path.exists() and (not path.is_dir() or any(entry.name != DRAFT for entry in path.iterdir())):
            raise BadInput(f"{path} already holds something else: choose another --out")

    @classmethod
    def create(
        cls, path: Path, case: Case, command: Command, findings: Findings, originals: Files, extras: Files
    ) -> "CaseFolder":
        """Store a new case. `originals` go beside its inputs in `original/`, and `extras` beside `case.toml`."""
        cls.refuse_if_used(path)
        path.mkdir(parents=True, exist_ok=True)
        inputs = _Inputs(tuple(case.files), case.steps)
        record = _Record(FORMAT, command, case.check, inputs, inputs, findings, case.compiler)
        folder = cls(path, record)
        files = {**_prefixed("original", {**originals, **case.files}), **_prefixed("reduced", case.files), **extras}
        folder._commit(record, files)
        return folder

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator["CaseFolder"]:
        """Open a stored case, and keep other runs of deice out of it meanwhile."""
        if not cls.holds_case(path):
            raise BadInput(f"{path} is not a case folder: it has no case.toml")
        lock = os.open(path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BadInput(f"another deice is working on {path}") from None
            _finish_pending(path)
            yield cls(path, _read_record(path / "case.toml"))
        finally:
            os.close(lock)

    @property
    def command(self) -> Command:
        return self._record.command

    @property
    def findings(self) -> Findings:
        return replace(self._record.findings, case=str(self.path))

    def original(self) -> Case:
        return self._case("original", self._record.original)

    def reduced(self) -> Case:
        return self._case("reduced", self._record.reduced)

    def save(
        self, *, reduced: Case | None = None, findings: Findings | None = None, extras: Files | None = None
    ) -> None:
        """Store any of a smaller case, new findings, and files beside `case.toml`, as one change."""
        record, files = self._record, dict(extras or {})
        if findings:
            record = replace(record, findings=findings)
        if reduced:
            record = replace(record, reduced=_Inputs(tuple(reduced.files), reduced.steps), check=reduced.check)
            files.update(_prefixed("reduced", reduced.files))
            files[OBSOLETE] = msgspec.json.encode(set(self._record.reduced.files) - set(reduced.files))
        self._commit(record, files)

    def _case(self, name: str, inputs: _Inputs) -> Case:
        files = read_files(self.path / name, inputs.files)
        return Case(files, inputs.steps, self._record.check, self._record.findings.failure, self._record.toolchain)

    def _commit(self, record: _Record, files: Files) -> None:
        record = replace(record, findings=replace(record.findings, case=None))
        text = tomli_w.dumps(_for_toml(msgspec.to_builtins(record), Privacy()))
        draft = self.path / DRAFT
        shutil.rmtree(draft, ignore_errors=True)
        try:
            draft.mkdir()
            write_files(draft, {**files, "case.toml": text.encode()})
            draft.rename(self.path / PENDING)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        _finish_pending(self.path)
        self._record = record


def _read_record(path: Path) -> _Record:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if table.get("format") != FORMAT:
            raise BadInput(f"{path} has format {table.get('format')}, and this deice reads format {FORMAT}")
        record = msgspec.convert(table, _Record)
    except (ValueError, msgspec.ValidationError) as error:
        raise BadInput(f"{path} is damaged: {error}") from error
    for inputs in (record.original, record.reduced):
        if not (inputs.files and inputs.steps and all(step.argv for step in inputs.steps)):
            raise BadInput(f"{path} is damaged: it lists no files or no steps")
    return record


def _finish_pending(path: Path) -> None:
    pending = path / PENDING
    if not pending.is_dir():
        return
    for source in sorted(pending.rglob("*"), reverse=True):  # So that the inputs land before `case.toml`.
        if source.is_file() and source != pending / OBSOLETE:
            target = path / source.relative_to(pending)
            if not (source.parent.resolve().is_relative_to(path.resolve()) and _stays_inside(target, path)):
                raise BadInput(f"{target} is behind a link that reaches outside the case")
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
    if (pending / OBSOLETE).is_file():
        for name in msgspec.json.decode((pending / OBSOLETE).read_bytes(), type=list[str]):
            if _stays_inside(file := inside(path / "reduced", name), path):
                file.unlink(missing_ok=True)
    shutil.rmtree(pending)


def _stays_inside(file: Path, folder: Path) -> bool:
    return file.parent.resolve().is_relative_to(folder.resolve())
