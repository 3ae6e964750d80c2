"""What the tests of blame share: a machine with only the compilers that they name, and stand-ins for others."""

import os
import shutil

from support import script

from deice.journey.blame import blame
from deice.journey.capture import CRASH, capture

_TOOLS = "sh", "env", "as", "ld", "grep", "cat", "git", "cp", "sleep", "make", "mkdir"
SEGFAULT, PASS = "kill -SEGV $$", "exit 0"
REJECT = "echo 'ptxas fatal   : Unsupported .version 8.0; current version is 7.8' >&2; exit 255"
OTHER_CRASH = "echo 'ptxas fatal   : (C7907) Internal compiler error.' >&2; exit 255"


class Machine:
    def __init__(self, folder, monkeypatch):
        self.folder, self.bin, self._path = folder, folder / "bin", os.environ["PATH"]
        self.bin.mkdir()
        self.add(*filter(shutil.which, _TOOLS))
        for name in [name for name in os.environ if name.startswith(("UV_", "PIXI_", "CONDA_", "SWIFTLY_", "XDG_"))]:
            monkeypatch.delenv(name)
        for name, value in {"PATH": self.bin, "HOME": folder / "home", "RUSTUP_HOME": folder / "home"}.items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.chdir(folder)

    def add(self, *programs):
        for program in programs:
            (self.bin / program).symlink_to(shutil.which(program, path=self._path))

    def ptxas(self, version, behaviour):
        return script(self.bin / f"ptxas-{version}", ptxas_text(version, behaviour))

    def captured(self, name, source, *command, check=CRASH):
        (self.folder / name).write_text(source)
        return capture([*map(str, command), name], self.folder / "case", check=check).case

    def blamed(self, name, source, *command, check=CRASH, **options):
        return blame(self.captured(name, source, *command, check=check), **options)


def ptxas_text(version, behaviour):
    """Like the real one, it has no fault at -O0."""
    banner = f"Cuda compilation tools, release {version}, V{version}"
    return f'case "$*" in --version) echo "{banner}"; exit;; *-O0*) exit;; esac\n{behaviour}'
