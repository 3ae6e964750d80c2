"""Swift, which no package index holds: it is installed through the user's own swiftly."""

import os
import re
from pathlib import Path

from deice.model import Progress, Untestable
from deice.process import run


class Swiftly:
    programs = "usr/bin"

    async def releases(self, downloads: Path) -> set[str]:
        return set(re.findall(r"^Swift (\d+(?:\.\d+)+)", await _swiftly("list-available"), re.M))

    async def install(self, version: str, folder: Path, downloads: Path, progress: Progress) -> None:
        """swiftly checks the signature and keeps the toolchain. The cache only links to it."""
        await _swiftly("install", "--assume-yes", version, progress=progress)
        found = (await _swiftly("run", "sh", "-c", "command -v swift-frontend", f"+{version}")).split("\n")[0]
        folder.mkdir()
        (folder / "usr").symlink_to(Path(found).parent.parent)


def swift_folders() -> list[Path]:
    """The folders of programs where swiftly, the installers and unpacked tarballs put toolchains."""
    home = Path.home()
    data = Path(os.environ.get("XDG_DATA_HOME") or home / ".local/share")
    swiftly = os.environ.get("SWIFTLY_TOOLCHAINS_DIR") or Path(
        os.environ.get("SWIFTLY_HOME_DIR") or data / "swiftly", "toolchains"
    )
    stores = [Path(swiftly), home / "Library/Developer/Toolchains", Path("/Library/Developer/Toolchains")]
    unpacked = [
        folder for parent in (home, Path("/opt"), Path("/usr/local")) for folder in parent.glob("swift*/usr/bin")
    ]
    return sorted([*unpacked, *(folder for store in stores for folder in store.glob("*/usr/bin"))])


async def _swiftly(*arguments: str, progress: Progress | None = None) -> str:
    finished = await run(["swiftly", *arguments], echo=progress.output if progress else None)
    if finished.status != 0:
        raise Untestable(f"swiftly: {finished.log.strip()[-400:]}")
    return finished.stdout.decode(errors="replace")
