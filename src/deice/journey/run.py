"""The whole journey."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from deice.journey.blame import blame
from deice.journey.capture import CRASH, capture
from deice.journey.lower import lower
from deice.journey.reduce import reduce
from deice.journey.report import report
from deice.model import Check, Findings, Options


def run(
    command: Sequence[str], out: Path | str | None = None, *, check: Check = CRASH, options: Options | None = None
) -> Findings:
    """Capture the failure of `command` as a case in `out`, and take it through the whole journey."""
    return run_after(lambda: capture(command, out, check=check, options=options), options=options)


def run_after(start: Callable[[], Findings], *, options: Options | None = None) -> Findings:
    """The whole journey, for the case that `start` captures. The time limit spans all of its steps."""
    options, started = options or Options(), time.monotonic()
    findings = start()
    for step in (reduce, lower, blame, report):
        assert findings.case
        left = options.time_limit and max(0, options.time_limit - (time.monotonic() - started))
        findings = step(findings.case, options=replace(options, time_limit=left))
    return findings
