"""`repro.sh`: a case's steps and its check, as a script that needs no deice."""

import shlex

from deice.logs import evidence_patterns
from deice.model import Case, Files, Step

_TEMPLATE = """#!/bin/sh
# Exits 0 if the failure shows, and 1 if it does not.
{comments}
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) && work=$(mktemp -d) || exit 125
trap 'rm -rf "$work"' EXIT
mkdir "$work/files" && cp -R "$here/reduced/." "$work/files" && cd "$work/files" || exit 125
ulimit -c 0
export LC_ALL=C TMPDIR="$work"

{{
  {steps}
}} >"$work/log" 2>&1
status=$?
cat "$work/log"

{checks}
"""


def command_line(step: Step) -> str:
    variables = [f"{name}={value}" for name, value in step.env.items()]
    words = shlex.join([*(["env", *variables] if variables else []), *step.argv])
    return f"{words} <{shlex.quote(step.stdin or '/dev/null')}" if step.stdin else words


def _checks(case: Case) -> list[str]:
    assert case.failure
    if case.check.kind == "match":  # The pattern is in Python's syntax, which grep does not read.
        return [f'python3 -c {shlex.quote(_PYTHON_GREP)} {shlex.quote(case.check.pattern)} <"$work/log" || exit 1']
    checks = ['[ "$status" -ne 0 ] || exit 1']
    if case.failure.kind == "signal":
        checks.append(
            '[ "$status" -gt 128 ] || grep -Eq "internal compiler error|Stack dump|signal" "$work/log" || exit 1'
        )
    return checks + [
        f'grep -Eq -e {shlex.quote(text)} "$work/log" || exit 1' for text in evidence_patterns(case.failure)
    ]


_PYTHON_GREP = (
    'import re, sys; sys.exit(not re.search(sys.argv[1], sys.stdin.buffer.read().decode(errors="replace"), re.M))'
)


def repro_script(case: Case) -> Files:
    """The script, as a file to store beside `case.toml`."""
    assert case.failure
    about = [case.failure.summary(), *([case.compiler.banner] if case.compiler else [])]
    text = _TEMPLATE.format(
        comments="\n".join(f"# {line}" for text in about for line in text.splitlines()),
        steps=" &&\n  ".join(map(command_line, (*case.steps, *case.check.verify))),
        checks="\n".join(_checks(case)),
    )
    return {"repro.sh": text.encode()}
