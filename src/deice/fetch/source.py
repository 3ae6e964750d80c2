"""What a source of compilers can do."""

import re
from pathlib import Path
from typing import Protocol

from deice.model import Progress


class Source(Protocol):
    @property
    def programs(self) -> str:
        """A glob for the folder of an installation that holds its programs."""

    async def releases(self, downloads: Path) -> set[str]: ...

    async def install(self, version: str, folder: Path, downloads: Path, progress: Progress) -> None: ...


def version_key(version: str) -> tuple[int, ...]:
    """Orders versions by their leading numbers, so that 13.1 and 13.1.0 are equal."""
    match = re.search(r"\d+(?:\.\d+)*", version)
    return tuple(map(int, re.sub(r"(?:\.0+)+$", "", match[0]).split("."))) if match else ()
