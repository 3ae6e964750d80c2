"""What is known about a case: the object that `--json` prints."""

import msgspec

from deice.model.failure import Failure


class Origin(msgspec.Struct, frozen=True):
    file: str | None = None
    line: int | None = None
    package: str | None = None
    version: str | None = None


class Rate(msgspec.Struct, frozen=True):
    failures: int
    runs: int


class Reduced(msgspec.Struct, frozen=True):
    """`valid` says that a front end or a verifier accepts the files; it is None if none could judge."""

    files: tuple[str, ...]
    tokens: int
    valid: bool | None = None


class Versions(msgspec.Struct, frozen=True):
    bad: tuple[str, ...] = ()
    good: tuple[str, ...] = ()
    different: tuple[str, ...] = ()
    untestable: tuple[str, ...] = ()


class Findings(msgspec.Struct, frozen=True):
    """A field is None until its step has run, or when it could not be found out."""

    case: str | None = None
    failure: Failure | None = None
    origin: Origin | None = None
    rate: Rate | None = None
    reduced: Reduced | None = None
    stage: str | None = None
    flags: tuple[str, ...] | None = None
    pass_: str | None = msgspec.field(default=None, name="pass")
    versions: Versions | None = None
    workarounds: tuple[str, ...] | None = None
