"""Where a failure came from: the file, the line, and the package or vendored dependency that holds the file."""

import json
import os
import re
import tempfile
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from deice.model import Origin, Place
from deice.toolchains.toolchain import is_system

Package = tuple[str | None, str | None]
"""A name and a version."""

_VENDOR_FOLDER = re.compile(
    r"(?i)_?(?:vendor(?:ed|s)?|(?:third|3rd)[-_]?party|extern(?:als?)?|ext|deps|contrib|subprojects|node_modules)"
)
_VERSIONED_NAME = re.compile(r"(.+?)(?:[-_]v?(\d+(?:\.\d+)+[\w.+-]*?))?(?:-src)?")


def origin_of(source: str, places: Sequence[Place], cwd: Path) -> Origin:
    """The first place that a crash names in the user's files, or else the main input. Both are relative to `cwd`."""
    for place in places:
        path = Path(os.path.abspath(cwd / place.file))
        if place.file == source or (os.path.isfile(path) and not is_system(path)):
            return _origin(place.file, place.line, cwd)
    return _origin(source, None, cwd)


def _origin(name: str, line: int | None, cwd: Path) -> Origin:
    path, top = Path(os.path.abspath(cwd / name)), Path.cwd()
    if not os.path.isfile(path):
        return Origin(name, line)
    # pip builds in a temporary folder, whose name would tell nobody anything.
    homes = [top, cwd] if cwd.is_relative_to(tempfile.gettempdir()) else [top]
    shown = str(next((path.relative_to(home) for home in homes if path.is_relative_to(home)), path))
    last = Path(os.path.commonpath([path.parent, top]))
    folders = [folder for folder in path.parents if folder.is_relative_to(last)]
    for folder in folders:
        package, version = _package_at(folder, any(_is_project(above) for above in folders if above in folder.parents))
        if package:
            return Origin(shown, line, package, version)
    return Origin(shown, line)


def _is_project(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("Makefile", *_PROJECTS, *_PACKAGES))


def _package_at(folder: Path, is_nested: bool) -> Package:
    """A project that is not a package counts only if it lies within another."""
    is_vendored = bool(_VENDOR_FOLDER.fullmatch(folder.parent.name))
    readers = _PACKAGES | (_PROJECTS if is_nested or is_vendored else {})
    found = [_read(folder / name, reader) for name, reader in readers.items()]
    if folder.parent.name in ("site-packages", "dist-packages"):
        found += [_read(path, _metadata) for path in folder.parent.glob(f"{folder.name}-*.dist-info/METADATA")]
    in_name = _VERSIONED_NAME.fullmatch(folder.name)
    if is_vendored and in_name:
        found.append((in_name[1], in_name[2]))
    found += [_read(folder / name, _version_file) for name in ("VERSION", "VERSION.txt", "version.txt")]
    return next((name for name, _ in found if name), None), next((version for _, version in found if version), None)


def _read(path: Path, reader: Callable[[str, Path], tuple[object, object]]) -> Package:
    try:
        name, version = reader(path.read_text(encoding="utf-8-sig", errors="replace"), path.parent)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):  # It is missing, or not what its name says.
        return None, None
    return name if isinstance(name, str) else None, version if isinstance(version, str) else None


def _matching(name: str, version: str) -> Callable[[str, Path], Package]:
    def read(text: str, folder: Path) -> Package:
        first, second = (re.search(pattern, text, re.M) for pattern in (name, version))
        return first[1] if first else None, second[1] if second else None

    return read


def _cargo(text: str, folder: Path) -> tuple[object, object]:
    package = tomllib.loads(text)["package"]
    version = package.get("version")
    for above in (folder, *folder.parents):
        if isinstance(version, dict) and (above / "Cargo.toml").is_file():
            workspace = tomllib.loads((above / "Cargo.toml").read_text()).get("workspace", {})
            version = workspace.get("package", {}).get("version", version)
    return package["name"], version


def _swift(text: str, folder: Path) -> tuple[object, object]:
    name, _ = _matching(r'\bPackage\s*\(\s*name\s*:\s*"([^"]+)"', "(?!)")(text, folder)
    state = folder.parent.parent / "workspace-state.json"
    if folder.parent.name == "checkouts" and state.is_file():
        for dependency in json.loads(state.read_bytes())["object"]["dependencies"]:
            if dependency["subpath"] == folder.name:
                checkout = dependency["state"]["checkoutState"]
                return name or folder.name, checkout.get("version") or checkout["revision"][:12]
    return name or folder.name, None


def _table(table: dict[str, Any]) -> tuple[object, object]:
    return table["name"], table.get("version")


_metadata = _matching(r"^Name: (\S+)", r"^Version: (\S+)")
_version_file = _matching("(?!)", r"\A\s*v?(\d[\w.+-]*)\s*$")
_PACKAGES: dict[str, Callable[[str, Path], tuple[object, object]]] = {
    "Cargo.toml": _cargo,
    "Package.swift": _swift,
    "PKG-INFO": _metadata,
    "pyproject.toml": lambda text, _: _table(tomllib.loads(text)["project"]),
    "setup.cfg": _matching(r"^name\s*=\s*(\S+)", r"^version\s*=\s*(\d\S*)"),
    "setup.py": _matching(r"""\bsetup\((?s:.*?)\bname\s*=\s*["']([^"']+)""", r"""\bversion\s*=\s*["']([^"']+)"""),
}
_PROJECTS: dict[str, Callable[[str, Path], tuple[object, object]]] = {
    "CMakeLists.txt": _matching(
        r'(?i)^\s*project\s*\(\s*"?([\w.+-]+)', r'(?i)^\s*project\s*\([^)]*VERSION\s+"?([\d.]+)'
    ),
    "meson.build": _matching(r"^project\s*\(\s*'([^']+)", r"^project\s*\([^)]*\bversion\s*:\s*'([^']+)"),
    "configure.ac": _matching(r"^AC_INIT\(\[?([^],]+)", r"^AC_INIT\([^,]*,\s*\[?(\d[^],)]*)"),
    "vcpkg.json": lambda text, _: _table(json.loads(text)),
    "package.json": lambda text, _: _table(json.loads(text)),
}
