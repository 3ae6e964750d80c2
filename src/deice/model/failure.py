"""What a log and an exit status say."""

from typing import Literal

import msgspec

Kind = Literal[
    "assertion", "signal", "ice", "verifier", "fatal-error", "rejects-valid", "wrong-code", "hang",
    "user-error", "resource", "environment",
]  # fmt: skip


class Failure(msgspec.Struct, frozen=True):
    """One failure of one tool. `location` is a place in the compiler's own source."""

    toolchain: str
    kind: Kind
    compiler_bug: bool
    message: str = ""
    frames: tuple[str, ...] = ()
    pass_: str | None = msgspec.field(default=None, name="pass")
    location: str | None = None
    signature: str | None = None

    def summary(self) -> str:
        """One line for a person."""
        where = self.pass_ or next(iter(self.frames), None)
        return f"{self.toolchain} {self.kind}: {self.message}" + (f" (in {where})" if where else "")


class Place(msgspec.Struct, frozen=True):
    """A place in the user's source. Lines and columns count from 1."""

    file: str
    line: int
    column: int = 1


class Diagnostic(msgspec.Struct, frozen=True):
    """An ordinary error: its place and those of its notes, and the names that it quotes."""

    message: str
    places: tuple[Place, ...] = ()
    names: tuple[str, ...] = ()


class Clues(msgspec.Struct, frozen=True):
    """What a crash says about the user's code, the most telling first."""

    places: tuple[Place, ...] = ()
    names: tuple[str, ...] = ()
