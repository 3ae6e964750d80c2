"""Compilers that are published as wheels. uv does the work, with the user's own index settings."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from deice.model import Progress, Untestable
from deice.process import Finished, run, scratch_folder

_NO_SOLUTION = "No solution found"


@dataclass(frozen=True)
class Wheels:
    """Each version is in one of `projects`. `alike` are installed at that version, and `not_newer` at the nearest."""

    projects: tuple[str, ...]
    programs: str
    alike: tuple[str, ...] = ()
    not_newer: tuple[str, ...] = ()
    dependencies: bool = False

    async def releases(self, downloads: Path) -> set[str]:
        """uv has no command that lists versions, so ask for the newest, then the newest before that, and so on."""
        found = set()
        for project in self.projects:
            requirement = project
            while "==" in (pinned := (await _resolve([requirement], downloads, "--no-deps")).stdout.decode()):
                found.add(version := pinned.partition("==")[2].split()[0])
                requirement = f"{project}<{version}"
        if not found:
            raise Untestable(f"the index offers no {self.projects[-1]} for this machine, or uv is set to be offline")
        return found

    async def install(self, version: str, folder: Path, downloads: Path, progress: Progress) -> None:
        unfinished = bytearray()

        def relay(data: bytes, is_error: bool) -> None:
            *lines, unfinished[:] = (unfinished + data).split(b"\n")
            for line in lines:
                if line.startswith(b"Downloading"):  # It gives the size.
                    progress.note(line.decode(errors="replace"))

        others = [*(f"{name}=={version}" for name in self.alike), *(f"{name}<={version}" for name in self.not_newer)]
        flags = [] if self.dependencies else ["--no-deps"]
        for project in self.projects:
            resolved = await _resolve([f"{project}=={version}", *others], downloads, "--generate-hashes", *flags)
            if resolved.status == 0:
                break
        _checked(resolved)
        _checked(await _uv(downloads, "venv", "--python", sys.executable, str(folder)))
        with scratch_folder({"pinned.txt": resolved.stdout}) as scratch:
            wanted = ["--python", str(folder), "--require-hashes", "--no-build", "-r", str(scratch / "pinned.txt")]
            _checked(await _uv(downloads, "pip", "install", *wanted, *flags, echo=relay))


async def _resolve(requirements: list[str], downloads: Path, *flags: str) -> Finished:
    """A requirement that no release meets is an answer. Any other failure is an error."""
    with scratch_folder({"wanted.txt": "\n".join(requirements).encode()}) as scratch:
        plain = ["--python", sys.executable, "--no-build", "--prerelease=disallow", "--no-header", "--no-annotate"]
        finished = await _uv(downloads, "pip", "compile", str(scratch / "wanted.txt"), *plain, *flags)
    return finished if _NO_SOLUTION in finished.log else _checked(finished)


async def _uv(downloads: Path, *arguments: str, echo: Callable[[bytes, bool], None] | None = None) -> Finished:
    from uv import find_uv_bin

    return await run([find_uv_bin(), "--color=never", "--cache-dir", str(downloads / "uv"), *arguments], echo=echo)


def _checked(finished: Finished) -> Finished:
    if finished.status != 0:
        raise Untestable("uv: " + " ".join(finished.stderr.decode(errors="replace").split())[-400:])
    return finished
