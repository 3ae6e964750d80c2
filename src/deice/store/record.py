"""`case.toml`: its contents, and the checks on one that someone else wrote."""

import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from deice.model import BadInput, Check, Compiler, Findings, Step
from deice.store.files import inside
from deice.store.privacy import Privacy

FORMAT = 1
# TOML is UTF-8, but a path or an argument need not be. Each stray byte is written as a private-use character.
_ESCAPED = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_UNESCAPED = {written: stray for stray, written in _ESCAPED.items()}


class Command(msgspec.Struct, frozen=True):
    """What the user ran, and the variables that matter to it."""

    argv: tuple[str, ...]
    env: dict[str, str] = {}
    call: Step | None = None  # The compiler process that failed, as the build started it.


class Inputs(msgspec.Struct, frozen=True):
    files: tuple[str, ...]
    steps: tuple[Step, ...]


class Record(msgspec.Struct, frozen=True):
    format: int
    command: Command
    check: Check
    original: Inputs
    reduced: Inputs
    findings: Findings
    toolchain: Compiler | None = None


def encoded(record: Record) -> bytes:
    return tomli_w.dumps(_for_toml(msgspec.to_builtins(record), Privacy())).translate(_ESCAPED).encode()


def _for_toml(value: Any, privacy: Privacy, key: str = "") -> Any:
    """Leave out secrets, and nulls too: TOML has none, and a missing key stands for one."""
    if key == "argv":
        return privacy.arguments_without_secrets(value)
    if key == "env":
        return {name: privacy.without_secrets(f"{name}={text}").partition("=")[2] for name, text in value.items()}
    if key == "files":  # They must go on naming what is in the folder.
        return value
    if isinstance(value, dict):
        return {name: _for_toml(item, privacy, name) for name, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_for_toml(item, privacy) for item in value]
    return privacy.without_secrets(value) if isinstance(value, str) else value


def read_record(path: Path) -> Record:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig").translate(_UNESCAPED))
        if table.get("format") != FORMAT:
            raise BadInput(f"{path} has format {table.get('format')}, and this deice reads format {FORMAT}")
        record = msgspec.convert(table, Record)
        _check(record)
    except (ValueError, RecursionError, re.error, msgspec.ValidationError) as error:
        raise BadInput(f"{path} is damaged: {error}") from error
    return record


def _check(record: Record) -> None:
    check, findings, forms = record.check, record.findings, (record.original, record.reduced)
    steps = [*check.reference, *check.verify, *(step for form in forms for step in form.steps)]
    words = [word for step in steps for word in (*step.argv, *step.server, *step.env, *step.env.values())]
    paths = [
        *(name for form in forms for name in form.files),
        *(findings.reduced.files if findings.reduced else ()),
        *(findings.children or ()),
        *(step.stdin for step in steps if step.stdin),
        *(each.diff for each in (findings.blame, findings.variation) if each and each.diff),
    ]
    faults = {
        "it lists no files or no steps": not all(form.files and form.steps for form in forms),
        "a step has no command": not all(step.argv for step in steps),
        "it records no failure": findings.failure is None,
        "a name or an argument holds a NUL character": "\0" in "".join(words + paths),
        "a variable's name holds `=`": any("=" in name for step in steps for name in step.env),
        "check.rate is not between 0 and 1": not 0 < check.rate <= 1,
        "check.seconds is not a time": not 0 <= check.seconds < float("inf"),
    }
    for fault, is_found in faults.items():
        if is_found:
            raise ValueError(fault)
    re.compile(check.pattern)
    for name in paths:
        inside(Path(), name)
