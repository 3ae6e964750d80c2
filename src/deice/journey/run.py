"""The whole journey."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from deice.journey.capture import CRASH, capture
from deice.journey.lower import lower
from deice.journey.reduce import reduce
from deice.model import Check, Findings, Options


def run(
    command: Sequence[str], out: Path | str | None = None, *, check: Check = CRASH, options: Options | None = None
) -> Findings:
    """Capture the failure of `command` as a case in `out`, and reduce it."""
    options, started = options or Options(), time.monotonic()

    def remaining() -> Options:
        limit = options.time_limit
        return replace(options, time_limit=None if limit is None else max(0, limit - (time.monotonic() - started)))

    findings = capture(command, out, check=check, options=options)
    assert findings.case
    reduce(findings.case, options=remaining())
    return lower(findings.case, options=remaining())
