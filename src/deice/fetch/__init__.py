"""From `name@version` to an installed compiler, in a cache that can be listed and cleared."""

import asyncio
import fcntl
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from deice.fetch import conda, swiftly, wheels
from deice.fetch.source import Source, version_key
from deice.model import BadInput, Progress

__all__ = ["SOURCES", "cached", "clear", "folder_for", "install", "releases", "source_named", "version_key"]

_NVCC = ("nvidia-cuda-nvcc", "nvidia-nvvm", "nvidia-cuda-crt")
SOURCES: dict[str, Source] = {
    "ptxas": wheels.Wheels(("nvidia-cuda-nvcc-cu12", "nvidia-cuda-nvcc"), "lib/*/site-packages/nvidia/*/bin"),
    "nvcc": wheels.Wheels(
        _NVCC[:1], "lib/*/site-packages/nvidia/*/bin", _NVCC[1:], ("nvidia-cuda-runtime", "nvidia-cuda-cccl")
    ),
    "jaxlib": wheels.Wheels(("jaxlib",), "bin", not_newer=("jax",), dependencies=True),
    "gcc": conda.Conda("gxx_impl_{platform}"),
    "clang": conda.Conda("clangxx"),
    "llvm": conda.Conda("llvm-tools"),
    "rust": conda.Conda("rust"),
    "glslang": conda.Conda("glslang"),
    "spirv-tools": conda.Conda("spirv-tools"),
    "swift": swiftly.Swiftly(),
}
_COMPLETE = ".complete"


@dataclass(frozen=True)
class Fetched:
    name: str
    version: str
    folder: Path

    def program(self, name: str) -> Path | None:
        """The program of this name, which may carry a target's prefix."""
        folder = SOURCES[self.name].programs
        return next(
            (path for stem in (name, f"*-linux-gnu-{name}") for path in self.folder.glob(f"{folder}/{stem}")), None
        )


def cache_folder() -> Path:
    return platformdirs.user_cache_path("deice") / "toolchains"


def source_named(name: str) -> Source:
    if name not in SOURCES:
        raise BadInput(f"{name!r} cannot be fetched; these can: {', '.join(SOURCES)}")
    return SOURCES[name]


def folder_for(name: str, version: str) -> Path:
    source_named(name)
    if not re.fullmatch(r"\w[\w.+-]{0,80}", version, re.A):
        raise BadInput(f"{version!r} is not a version: write, for example, ptxas@12.8.61")
    return cache_folder() / f"{name}@{version}"


def cached(name: str = "*") -> list[Fetched]:
    """What is installed whole, the oldest version of each name first."""
    folders = (mark.parent for mark in cache_folder().glob(f"{name}@*/{_COMPLETE}"))
    found = [Fetched(name, version, folder) for folder in folders for name, _, version in [folder.name.partition("@")]]
    return sorted((one for one in found if one.name in SOURCES), key=lambda one: (one.name, version_key(one.version)))


async def releases(name: str) -> list[str]:
    """The versions that can be installed, the oldest first. Raises `Untestable` if the index cannot be read."""
    return sorted(sorted(await source_named(name).releases(cache_folder() / "downloads")), key=version_key)


async def install(name: str, version: str, progress: Progress) -> Fetched:
    """Install one version unless the cache holds it. Raises `Untestable` if it cannot be had.

    An installation counts only once it is marked complete. One that was cut short is begun again,
    from the packages that it had downloaded whole.
    """
    folder = folder_for(name, version)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.parent / f".{folder.name}.lock", "w") as lock:
        while not _is_locked_by_us(lock.fileno()):  # A thread that waited could not be interrupted.
            await asyncio.sleep(0.2)
        if not (folder / _COMPLETE).exists():
            progress.step(f"Fetching {name}@{version}")
            shutil.rmtree(folder, ignore_errors=True)
            await SOURCES[name].install(version, folder, cache_folder() / "downloads", progress)
            (folder / _COMPLETE).touch()
    return Fetched(name, version, folder)


def _is_locked_by_us(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def size_of(folder: Path) -> int:
    """Bytes on disk, with files that are linked to each other counted once."""
    files = (os.lstat(os.path.join(parent, name)) for parent, _, names in os.walk(folder) for name in names)
    return sum({file.st_ino: file.st_size for file in files}.values())


def clear() -> int:
    """Empty the cache, and return the bytes that it held."""
    size = size_of(cache_folder())
    for one in cached():
        (one.folder / _COMPLETE).unlink()
    shutil.rmtree(cache_folder(), ignore_errors=True)
    return size
