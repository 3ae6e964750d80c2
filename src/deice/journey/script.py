"""`repro.sh`: a case's steps and its check, as a script that needs no deice."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from deice.logs import evidence_patterns
from deice.model import Case, Files, Step
from deice.model.case import PROGRAM
from deice.oracles.odds import runs_for
from deice.store.privacy import Privacy
from deice.toolchains.programs import reference_of

PROGRAM_SECONDS = 60

_START = """#!/bin/sh
# Exits 0 if the failure shows, and 1 if it does not.
{comments}
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) && work=$(mktemp -d) || exit 125
trap 'rm -rf "$work"' EXIT
mkdir "$work/files" && cp -R "$here/reduced/." "$work/files" && cd "$work/files" || exit 125
ulimit -c 0
export LC_ALL=C TMPDIR="$work"

"""
_RUN = """{{
  {steps}
}} >"$work/log" 2>&1
status=$?
cat "$work/log"

{checks}
"""
_COMPARE = """run() {{
  timeout {seconds} ./{program} </dev/null
  echo "exit status $?"
}}
{reference} || exit 1
run >"$work/expected"
rm {program}
{steps} || exit 1
run >"$work/actual"
diff "$work/expected" "$work/actual"
[ $? -eq 1 ]
"""
_REPEAT = """once() (
{body})

for attempt in $(seq {runs}); do
  once >"$work/attempt" 2>&1 && cat "$work/attempt" && echo "It showed on run $attempt." && exit 0
done
cat "$work/attempt"
exit 1
"""
_PYTHON_GREP = (
    'import re, sys; sys.exit(not re.search(sys.argv[1], sys.stdin.buffer.read().decode(errors="replace"), re.M))'
)


def command_line(step: Step) -> str:
    """The step for a shell, with nothing private in it."""
    quote = Privacy().shell_word
    variables = [f"{name}={value}" for name, value in step.env.items()]
    words = " ".join(map(quote, [*(["env", *variables] if variables else []), *step.argv]))
    return f"{words} <{quote(step.stdin)}" if step.stdin else words


def _chain(steps: Sequence[Step], prefix: str = "") -> str:
    return " &&\n  ".join(prefix + command_line(step) for step in steps)


def _checks(case: Case) -> list[str]:
    assert case.failure
    quote = Privacy().shell_word
    if case.check.kind == "hang":
        return ['[ "$status" -eq 124 ]']
    if case.check.kind == "match":  # The pattern is in Python's syntax, which grep does not read.
        return [f'python3 -c {quote(_PYTHON_GREP)} {quote(case.check.pattern)} <"$work/log" || exit 1']
    checks = ['[ "$status" -ne 0 ] || exit 1']
    if case.failure.kind == "signal":
        checks.append(
            '[ "$status" -gt 128 ] || grep -Eq "internal compiler error|Stack dump|signal" "$work/log" || exit 1'
        )
    patterns = evidence_patterns(case.failure)
    if case.failure.kind == "signal" and case.check.rate < 1 and len(case.failure.frames) > 1:
        patterns = ["|".join(evidence_patterns(replace(case.failure, frames=case.failure.frames[:2], pass_=None)))]
    return checks + [f'grep -Eq -e {quote(text)} "$work/log" || exit 1' for text in patterns]


def _one_run(case: Case) -> str:
    if case.check.kind == "wrong-result":
        reference = _chain(reference_of(case))
        return _COMPARE.format(seconds=PROGRAM_SECONDS, program=PROGRAM, reference=reference, steps=_chain(case.steps))
    prefix = f"timeout {math.ceil(case.check.seconds)} " if case.check.kind == "hang" else ""
    return _RUN.format(steps=_chain([*case.steps, *case.check.verify], prefix), checks="\n".join(_checks(case)))


def repro_script(case: Case) -> Files:
    """The script, as a file to store beside `case.toml`."""
    assert case.failure
    about, body = [case.failure.summary(), *([case.compiler.banner] if case.compiler else [])], _one_run(case)
    if (rate := case.check.rate) < 1:
        about.append(f"It shows on about {rate:.0%} of runs, so this tries up to {runs_for(rate)} times.")
        body = _REPEAT.format(body=body, runs=runs_for(rate))
    comments = "\n".join(f"# {line}" for line in Privacy().text("\n".join(about)).splitlines())
    return {"repro.sh": (_START.format(comments=comments) + body).encode(errors="surrogateescape")}
