"""What is known about a case: the object that `--json` prints."""

from typing import Literal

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


class Blame(msgspec.Struct, frozen=True):
    """The detail behind `pass`, `versions` and `workarounds`."""

    parts: tuple[str, ...] | None = None  # `flags`, with -O levels and pipelines opened up.
    function: str | None = None  # What the guilty pass was working on.
    confirmed: bool | None = None  # Whether the failure goes away with that pass alone turned off.
    diff: str | None = None  # A file in the case: the IR before and after the guilty pass.
    conclusion: str | None = None  # What follows from the versions that were tried.
    not_tried: tuple[str, ...] = ()  # Why versions are untestable, or could not be fetched.
    commit: str | None = None  # What `--git` found.


class Variation(msgspec.Struct, frozen=True):
    """Where an intermittent failure's runs part: in the failing stage itself, or in an earlier `stage`."""

    stage: str
    where: Literal["before", "inside"]
    diff: str  # The file in the case that compares a passing run with a failing one.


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
    written_by: str | None = None  # The earlier stage that wrote what `stage` failed on.
    blame: Blame | None = None
    children: tuple[str, ...] | None = None  # Folders, within the case, of the same failure at lower levels.
    variation: Variation | None = None
