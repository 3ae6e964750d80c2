"""Compilers from conda-forge. rattler does the work, with the mirrors and proxies of the user's own settings."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deice.model import Progress, Untestable

if TYPE_CHECKING:
    import rattler

SHOWN_BYTES = 5_000_000


@dataclass(frozen=True)
class Conda:
    package: str
    programs: str = "bin"

    async def releases(self, downloads: Path) -> set[str]:
        import rattler

        with _errors():
            _, gateway, channel = _settings(downloads)
            found = await gateway.query([channel], [rattler.Subdir.current()], [self._name()], recursive=False)
        return {str(record.version) for records in found for record in records if not record.version.is_dev}

    async def install(self, version: str, folder: Path, downloads: Path, progress: Progress) -> None:
        """rattler checks each package against the hash in the index. No package's own scripts are run."""
        import rattler

        with _errors():
            config, gateway, channel = _settings(downloads)
            machine = rattler.VirtualPackage.detect()
            records = await rattler.solve([channel], [f"{self._name()} =={version}"], gateway, virtual_packages=machine)
            size = sum(record.size or 0 for record in records)
            progress.note(f"{len(records)} packages, {size / 1e6:.0f} MB, less what the cache holds")
            await rattler.install(
                records,
                folder,
                downloads / "conda",
                execute_link_scripts=False,
                show_progress=False,
                config=config,
                reporter=_reporter(progress),
            )

    def _name(self) -> str:
        import rattler

        return self.package.format(platform=rattler.Subdir.current())


def _settings(downloads: Path) -> tuple["rattler.Config", "rattler.Gateway", "rattler.Channel"]:
    import rattler

    config = rattler.Config.load_from_default_locations("pixi")
    alias = os.environ.get("CONDA_CHANNEL_ALIAS")
    channel = rattler.Channel("conda-forge", rattler.ChannelConfig(alias) if alias else config.channel_config)
    return config, rattler.Gateway.from_config(config, downloads / "index"), channel


def _reporter(progress: Progress) -> Any:
    class Reporter:
        def on_download_start(self, cache_entry: int) -> int:
            return 0

        def on_download_progress(self, download_idx: int, done: int, total: int | None) -> None:
            if done == total and done > SHOWN_BYTES:
                progress.note(f"Downloaded {done / 1e6:.0f} MB")

    return Reporter()


@contextmanager
def _errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # rattler's errors have no base class of their own.
        raise Untestable("conda-forge: " + " ".join(str(error).split())[:400]) from error
