"""Reading and writing the files of a case."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from deice.model import BadInput, Files


def inside(folder: Path, name: str) -> Path:
    """The path of `name` in `folder`. Names come from case files, which may be someone else's."""
    path = PurePosixPath(name)
    if not path.parts or path.is_absolute() or ".." in path.parts:
        raise BadInput(f"the path {name!r} reaches outside its folder")
    return folder / name


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """The error of a full disk does not say which file it met."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def write_files(folder: Path, files: Files) -> None:
    for name, data in files.items():
        with _writing(path := inside(folder, name)):
            if "/" in name:
                path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            if data.startswith(b"#!"):
                path.chmod(0o755)


def read_files(folder: Path, names: Iterable[str]) -> dict[str, bytes]:
    return {name: inside(folder, name).read_bytes() for name in names}


def replace_file(path: Path, data: bytes, mode_from: Path | None = None) -> None:
    """At every instant `path` holds its old contents or all of the new ones."""
    draft = path.with_name(f".{path.name}.deice")
    with _writing(path):
        try:
            with draft.open("wb") as file:
                if mode_from:
                    shutil.copymode(mode_from, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
