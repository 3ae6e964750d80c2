"""Reading and writing the files of a case."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from deice.model import BadInput, Files


def inside(folder: Path, name: str) -> Path:
    """The path of `name` in `folder`. Names come from case files, which may be someone else's."""
    parts = PurePosixPath(name).parts
    if not parts or parts[0] == "/" or ".." in parts:
        raise BadInput(f"the path {name!r} reaches outside its folder")
    return folder / name


def write_files(folder: Path, files: Files) -> None:
    for name, data in files.items():
        path = inside(folder, name)
        if "/" in name:
            path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        if data.startswith(b"#!"):
            path.chmod(0o755)


def read_files(folder: Path, names: Iterable[str]) -> dict[str, bytes]:
    files = {}
    for name in names:
        path = inside(folder, name)
        if not path.resolve().is_relative_to(folder.parent.resolve() / folder.name):
            raise BadInput(f"{path} is a link that reaches outside its folder")
        files[name] = path.read_bytes()
    return files


def replace_file(path: Path, data: bytes, mode_from: Path | None = None) -> None:
    """At every instant `path` holds its old contents or all of the new ones."""
    draft = path.with_name(f".{path.name}.deice")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if mode_from:
            shutil.copymode(mode_from, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
